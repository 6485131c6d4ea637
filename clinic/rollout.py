"""Updates nodes one after another, and stops at the first that fails."""

from collections.abc import Callable, Sequence

from clinic.client import Client, new_command
from edge.errors import InputError
from edge.mqtt.broker import Broker
from edge.mqtt.messages import Status, UpdateStatus

# Longer than flashing, or three failed starts, take.
SILENCE_S = 600.0
UNANSWERED_S = 60.0


def _update(client: Client, release: int | None, say: Callable[[str], None]) -> UpdateStatus:
    client.await_node()
    client.ask("update", command := new_command("update", release=release))
    said, wait_s = "", UNANSWERED_S
    while True:
        statuses = (payload for _, _, payload in client.news(wait_s) if isinstance(payload, Status))
        update = next(
            (s.update for s in statuses if s.update and s.update.request == command.id), None
        )
        if update is None:
            raise InputError(f"node {client.node} says no more of its update; see its `status`")
        if update.state != said:
            said, wait_s = update.state, SILENCE_S
            say(f"{client.node}: {update.state}")
        if update.state in ("refused", "rolled_back"):
            raise InputError(f"node {client.node}: {update.state}: {update.reason}")
        if update.state in ("committed", "up_to_date"):
            return update


def roll_out(
    broker: Broker, nodes: Sequence[str], release: int | None, say: Callable[[str], None]
) -> dict[str, UpdateStatus]:
    outcomes = {}
    for at, node in enumerate(nodes, 1):
        try:
            with Client(broker, node, ["status", "reply"]) as client:
                outcomes[node] = _update(client, release, say)
        except InputError as error:
            spared = f"; left as they were: {', '.join(nodes[at:])}" * (at < len(nodes))
            raise InputError(f"{error}{spared}") from None
    return outcomes
