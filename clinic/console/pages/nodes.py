"""Each node's health, and its engineer's commands."""

from nicegui import ui

from clinic.console import parts
from clinic.console.parts import Clinic, Link
from edge.mqtt.messages import Reply, Status

_COMMANDS = {
    "doctor": ("Check", None),
    "tare": ("Tare", "Is nothing touching the force sensors?"),
    "home": ("Home the arm", "Is the arm held in its home pose?"),
    "update": ("Update", "Install the newest releases? The node restarts once it is idle."),
}
_NEEDS = {"tare": "isometric", "home": "reach"}


def _backlog(status: Status) -> str:
    if status.backlog is None:
        return ""
    return "no recorder heard" if status.unarchived is None else f"{status.unarchived} results"


def _summary(name: str, s: Status) -> list[object]:
    health = "" if s.problems is None else f"{len(s.problems)} problems" if s.problems else "sound"
    versions = [s.versions.software, s.versions.model or "none"] if s.versions else ["", ""]
    return [
        Link(name, f"/node/{name}"),
        s.state,
        health.replace("1 problems", "1 problem"),
        *versions,
        _backlog(s),
    ]


def nodes_page(clinic: Clinic) -> None:
    def follow() -> None:
        parts.say(
            offline, clinic.hub.problem and f"The broker cannot be reached: {clinic.hub.problem}"
        )
        if (rows := [_summary(*item) for item in clinic.hub.statuses().items()]) != shown[0]:
            shown[0] = rows
            with listing.clear():
                parts.table(
                    ["Node", "State", "Health", "Software", "Model", "Not yet archived"], rows
                )

    parts.frame("Nodes")
    offline = parts.banner(kind="bad")
    shown: list[object] = [None]
    with parts.panel("Nodes"):
        listing = ui.element()
    follow()
    ui.timer(1, follow)


def _health(s: Status) -> None:
    for problem in s.problems or ():
        parts.banner(problem.replace("`", ""), "bad")
    update = (
        s.update
        and f"{s.update.state.replace('_', ' ')}{f': {s.update.reason}' * bool(s.update.reason)}"
    )
    facts = {
        "State": s.state,
        "Rig": s.rig,
        "Software": s.versions and s.versions.software,
        "Model": s.versions and (s.versions.model or "none"),
        "Last update": update,
        "Not yet archived": _backlog(s),
        "Free disk": s.disk_free_bytes and f"{s.disk_free_bytes / 1e9:.1f} GB",
        "Temperature": s.temperature_c and f"{s.temperature_c:.0f} °C",
        "Clock": {True: "synchronised", False: "not synchronised", None: None}[
            s.clock_synchronised
        ],
    }
    with parts.box("columns wide"):
        with parts.panel("Node"):
            parts.table([], [item for item in facts.items() if item[1]], "tight")
        with parts.panel("Sources"):
            calibrations = s.versions.calibration if s.versions else {}
            rows = [
                [
                    name,
                    h.rate_hz and f"{h.rate_hz:.0f} Hz",
                    h.lost_samples,
                    h.firmware,
                    calibrations.get(name),
                ]
                for name, h in (s.sources or {}).items()
            ]
            parts.table(
                ["Source", "Rate", "Lost samples", "Firmware", "Calibration"], rows, "tight"
            )


def _answer(name: str, reply: Reply) -> None:
    if reply.findings:
        with parts.panel("Check"):
            levels = {"ok": "fine", "warn": "WARNING", "fail": "FAULT"}
            worst_first = sorted(reply.findings, key=lambda f: -[*levels].index(f.level))
            rows = [[f.check, levels[f.level], f.text, f.advice] for f in worst_first]
            parts.table(["", "", "Finding", "What to do"], rows, "tight")
    else:
        slip_m = next((r.slip_m for r in (reply.readings or {}).values()), None)
        slip = "" if slip_m is None else f" It had slipped by {1000 * slip_m:.1f} mm."
        parts.banner("The update has begun." if name == "update" else f"Done.{slip}", "good")


def node_page(clinic: Clinic, node: str) -> None:
    def follow() -> None:
        if (status := clinic.hub.statuses().get(node)) is not shown[0] and status:
            shown[0] = status
            with health.clear():
                _health(status)

    async def send(name: str) -> None:
        question = _COMMANDS[name][1]
        if question and not await parts.confirmed(question, "Yes", "Cancel"):
            return
        with answer.clear(), parts.refusals(refusal):
            _answer(name, await clinic.hub.ask(node, name))

    parts.frame("Nodes")
    if node not in clinic.hub.statuses():
        return parts.missing("node")
    measures = (clinic.hub.statuses()[node].usable_protocols or {}).values()
    with parts.box("line"):
        parts.heading(node)
        ui.space()
        for name, (label, _) in _COMMANDS.items():
            if name not in _NEEDS or _NEEDS[name] in measures:
                ui.button(label, on_click=lambda name=name: send(name)).props("outline")
    refusal, answer, health = parts.banner(kind="bad"), parts.box("stack"), parts.box("stack")
    shown: list[object] = [None]
    follow()
    ui.timer(0.5, follow)
    return None
