"""The node's part in an update: it asks for one, gives way when idle, and proves a new release.

Only local health counts, so an absent broker or an unplugged sensor condemns nothing.
"""

import logging
import time
from contextlib import suppress

import msgspec

from edge.acquisition.sensing import Sensing
from edge.config import NodeConfig
from edge.errors import InputError, naming
from edge.mqtt.messages import Update, UpdateStatus
from edge.update import firmware
from edge.update.installed import installed
from edge.update.state import Folder, Releases
from edge.watchdog import Watchdog

log = logging.getLogger("rehabnode")

POLL_S = 0.2
ASK_AGAIN_S = 5.0
FIRMWARE_S = 15.0
# A release whose own updater cannot commit it could never be updated again.
COMMIT_S = 120.0


class Updates:
    def __init__(self, config: NodeConfig, folder: Folder, running: Releases) -> None:
        self._config, self._folder, self._running = config, folder, running
        self._state = folder.read()
        self._started_s = time.monotonic()
        self._poll_at_s = self._ask_at_s = 0.0
        self._awaited_firmware: str | None = None
        self.problem: str | None = None

    @property
    def on_trial(self) -> bool:
        return self._state.trial == self._running

    def _is_new(self, slot: str) -> bool:
        return self.on_trial and self._running.get(slot) != self._state.current.get(slot)

    def before_start(self, watchdog: Watchdog, model_problem: str | None) -> None:
        """Raises `InputError` if releases on trial are not fit to run."""
        if model_problem and self._is_new("model"):
            raise InputError(model_problem)
        if self.on_trial:
            from edge.update.selftest import self_test  # costs memory that others need not

            self_test()
        if settings := self._config.updates.firmware:
            image = firmware.Image(0, settings.image)
            if number := self._running.get("firmware"):
                release, path = installed(self._folder, number)
                image = firmware.Image(number, path)
                self._awaited_firmware = release.name if self._is_new("firmware") else None
            record = self._config.state_dir / "firmware"
            try:
                firmware.ensure_flashed(settings, image, record, watchdog)
            except InputError as error:
                if self._is_new("firmware"):
                    raise
                self.problem = str(error)
        self._started_s = time.monotonic()

    def refuse_start(self) -> None:
        if self._awaited_firmware:
            raise InputError("the node is checking its new firmware; try again in a moment")

    def request(self, command: Update) -> None:
        self._state = state = self._folder.read()
        if not self._config.updates.url:
            raise InputError("node.yaml has no `updates.url`")
        if state.staged or state.trial or state.outcome["state"] == "fetching":
            raise InputError("an update is under way")
        with naming("the updater cannot be asked"):
            self._folder.post("request", {"request": command.id, "release": command.release})

    def status(self) -> UpdateStatus:
        return msgspec.convert(self._state.outcome | {"running": self._running}, UpdateStatus)

    def must_restart(self, busy: bool, sensing: Sensing) -> bool:
        if (now_s := time.monotonic()) < self._poll_at_s:
            return False
        self._poll_at_s = now_s + POLL_S
        # A full or failing disk must not stop a node that could go on.
        with suppress(OSError, InputError):
            self._state = self._folder.read()
            if self._state.staged and not busy:
                self._folder.post("switch", self._state.staged)
                log.info("restarting, to try releases %s", self._state.staged)
                return True
            if self.on_trial and (failure := self._prove(now_s, sensing)) and not busy:
                log.error("the releases on trial have failed: %s", failure)
                self._folder.post("failure", failure)
                return True
        return False

    def _prove(self, now_s: float, sensing: Sensing) -> str | None:
        settings, up_s = self._config.updates, now_s - self._started_s
        if self._awaited_firmware and settings.firmware:
            bridge = sensing.health()[settings.firmware.source]
            if bridge.firmware != self._awaited_firmware or not bridge.samples:
                found = f"firmware {bridge.firmware}" if bridge.samples else "no samples"
                wrong = f"the bridge reports {found}, and should run {self._awaited_firmware}"
                return wrong if up_s > FIRMWARE_S else None
            self._awaited_firmware = None
        if up_s > settings.probation_s and now_s >= self._ask_at_s:
            self._ask_at_s = now_s + ASK_AGAIN_S
            self._folder.post("commit", self._running)
        return "its updater does not work" if up_s > settings.probation_s + COMMIT_S else None
