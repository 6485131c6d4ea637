"""Runs one assessment on a node, from its start command to its result."""

import secrets
from collections.abc import Callable
from typing import Any

from clinic.client import ANSWER_S, Client, new_command
from edge.errors import InputError
from edge.mqtt.link import Broker
from edge.mqtt.messages import Reply, Result, Start, Status, TrialNews


def _check_present(status: Status) -> None:
    if status.state in ("lost", "stopped"):
        raise InputError(f"node {status.node} is {status.state}")


class Assessment:
    def __init__(self, broker: Broker, node: str, **start: Any) -> None:
        """`start` holds the fields of the start command, such as `subject` and `side`."""
        self.id = secrets.token_hex(8)
        self._start = new_command(self.id, Start, **start)
        self._asked_again = ""
        self._client = Client(broker, node, ["status", "reply", "trial", "result"])

    def stop(self) -> None:
        """Ends it early. `run` still returns a result, of the trials so far."""
        self._client.send("stop", new_command(self.id))

    def run(self, on_trial: Callable[[TrialNews], None] = lambda _: None) -> Result:
        with self._client as client:
            self._await_node()
            client.send("start", self._start)
            self._await_start()
            for _, _, payload in client.news():
                match payload:
                    case Result(assessment=self.id):
                        return payload
                    case TrialNews(assessment=self.id):
                        on_trial(payload)
                    case Reply(ok=False) if payload.id == self._asked_again:
                        raise InputError(
                            f"node {client.node} gave up assessment {self.id}; see its `status`"
                        )
                    case Status():
                        self._follow(payload)
        raise AssertionError("the news never ends")

    def _await_node(self) -> None:
        for _, _, payload in self._client.news(ANSWER_S):
            if isinstance(payload, Status):
                return _check_present(payload)
        raise InputError(f"the broker has not heard of a node named {self._client.node}")

    def _await_start(self) -> None:
        for _, _, payload in self._client.news(ANSWER_S):
            if isinstance(payload, Reply) and payload.id == self._start.id:
                if not payload.ok:
                    raise InputError(f"node {self._client.node} refused: {payload.error}")
                return
        raise InputError(f"node {self._client.node} does not answer")

    def _follow(self, status: Status) -> None:
        try:
            _check_present(status)
        except InputError as error:
            raise InputError(
                f"{error}; it keeps the finished trials of assessment {self.id}, and publishes "
                "their result when it is back"
            ) from None
        if status.progress is None or status.progress.assessment != self.id:
            # The result went out while this client was cut off, or the node could not store it.
            self._client.send("resend", resend := new_command(self.id))
            self._asked_again = resend.id
