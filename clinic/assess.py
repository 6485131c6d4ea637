"""Runs one assessment on a node, from its start command to its result."""

import secrets
from collections.abc import Callable
from typing import Any

from clinic.client import Client, check_present, new_command
from edge.errors import InputError
from edge.mqtt.broker import Broker
from edge.mqtt.messages import Reply, Result, Status, TrialNews


class Assessment:
    def __init__(self, broker: Broker, node: str, **start: Any) -> None:
        """`start` holds the fields of the start command, such as `subject` and `side`."""
        self.id = secrets.token_hex(8)
        self._start = new_command("start", assessment=self.id, **start)
        self._asked_again = ""
        self._client = Client(broker, node, ["status", "reply", "trial", "result"])

    def stop(self) -> None:
        """Ends it early. `run` still returns a result, of the trials so far."""
        self._client.send("stop", new_command("stop", assessment=self.id))

    def run(self, on_trial: Callable[[TrialNews], None] = lambda _: None) -> Result:
        with self._client as client:
            client.await_node()
            client.ask("start", self._start)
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

    def _follow(self, status: Status) -> None:
        try:
            check_present(status)
        except InputError as error:
            raise InputError(
                f"{error}; it keeps the finished trials of assessment {self.id}, and publishes "
                "their result when it is back"
            ) from None
        if status.progress is None or status.progress.assessment != self.id:
            # The result went out while this client was cut off, or the node could not store it.
            self._client.send("resend", resend := new_command("resend", assessment=self.id))
            self._asked_again = resend.id
