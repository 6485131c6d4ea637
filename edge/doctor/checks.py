"""The checks that are the same for a running node and for `doctor` on its own."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from edge import host
from edge.acquisition.sensing import Sensing, readings_of
from edge.config import WARN_BELOW, NodeConfig
from edge.doctor.advice import ADVICE
from edge.errors import InputError
from edge.mqtt.messages import Finding
from edge.scoring.model import Model
from edge.sources.feed import Feed
from edge.trial import FINGERS, HAND

SYS = Path("/sys")
# Three fingers with more noise than this would never seem to rest. In N, and for the hand in m.
_MAX_NOISE = dict.fromkeys(FINGERS, 0.08) | {HAND: 0.0005}
_MAX_BODY_NOISE_N = 2.0


def sound(check: str, text: str) -> Finding:
    return Finding(check, "ok", text)


def faulty(check: str, problem: str, level: Literal["warn", "fail"] = "fail") -> Finding:
    code, _, text = problem.partition(": ")
    return Finding(check, level, text, code, ADVICE[code])


def _port(check: str, path: Path) -> Iterator[Finding]:
    name = path.resolve().name
    timer = SYS / "bus/usb-serial/devices" / name / "latency_timer"
    if timer.exists() and (held_ms := int(timer.read_text())) > 2:
        yield faulty(
            check, f"slow_adapter: its `latency_timer` holds data for {held_ms} ms", "warn"
        )
    consoles = SYS / "class/tty/console/active"
    if consoles.exists() and name in consoles.read_text().split():
        yield faulty(check, f"serial_console: {name} is also the system's console")


def _source(feed: Feed) -> Iterator[Finding]:
    feed.check()
    check, health = f"source {feed.name}", feed.health
    if port := getattr(feed.source.driver, "port", None):
        yield from _port(check, port)
    problems = [problem for problem in [health.problem, *health.faults] if problem]
    yield from (faulty(check, problem) for problem in problems)
    if health.last_interruption and health.last_interruption != health.problem:
        times = f"; it has been interrupted {health.interruptions} times" * (
            health.interruptions > 1
        )
        yield faulty(check, f"{health.last_interruption} (earlier{times})", "warn")
    if not problems:
        rate = f"{health.rate_hz:g} Hz, " if health.rate_hz else ""
        yield sound(check, f"{rate}{health.lost_samples} of {health.samples} samples lost")
    try:
        readings = readings_of(feed, feed.sensors)
    except InputError:
        return  # the source's own finding says why
    for name, reading in readings.items():
        noise = f"noise of {reading.noise or 0:.2g} {'m' if name == HAND else 'N'}"
        if reading.fault:
            continue
        if (reading.noise or 0) > (limit := _MAX_NOISE.get(name, _MAX_BODY_NOISE_N)):
            yield faulty(f"sensor {name}", f"noisy: {noise}, above {limit:g}")
        else:
            yield sound(f"sensor {name}", f"{noise}; calibration {feed.calibration}")


def _model(model: Model | None, problem: str | None) -> Finding:
    if problem:
        return faulty("model", f"bad_model: {problem}")
    if model is None:
        return faulty("model", "no_model: there is none, so results have no score", "warn")
    if model.description.synthetic:
        return faulty("model", f"synthetic_model: {model.id} knows simulated people only", "warn")
    return sound("model", f"{model.id}, for protocol {model.description.protocol}")


def _disk(config: NodeConfig) -> Finding:
    folder = next(path for path in [config.state_dir, *config.state_dir.parents] if path.exists())
    if not host.is_writable(folder):
        return faulty("disk", f"no_permission: {folder} cannot be written")
    free_mb = shutil.disk_usage(folder).free // 10**6
    if free_mb < WARN_BELOW * config.keep_free_mb:
        level: Literal["warn", "fail"] = "fail" if free_mb < config.keep_free_mb else "warn"
        return faulty("disk", f"disk: only {free_mb} MB are free", level)
    return sound("disk", f"{free_mb} MB free")


def examine(
    config: NodeConfig,
    sensing: Sensing,
    model: tuple[Model | None, str | None],
    broker_problem: str | None,
) -> list[Finding]:
    findings = [sound("configuration", f"node {config.node}, on rig {config.rig}")]
    for feed in sensing.feeds.values():
        findings += _source(feed)
    wired = {name for feed in sensing.feeds.values() for name in feed.wiring}
    if unused := ", ".join(sorted(sensing.calibration.sensors.keys() - wired)):
        problem = f"unused_calibration: no source has {unused}"
        findings.append(faulty("calibration", problem, "warn"))
    return [
        *findings,
        _model(*model),
        sound("clock", "synchronised")
        if host.clock_synchronised()
        else faulty("clock", "clock: it is not synchronised", "warn"),
        _disk(config),
        faulty("broker", f"broker: {config.broker.url}: {broker_problem}")
        if broker_problem
        else sound("broker", config.broker.url),
    ]
