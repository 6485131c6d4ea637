"""Each visit's features in a compact form, and a cache of them for the next run."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

import edge
from edge.cores import on_all_cores
from edge.errors import InputError, naming
from edge.features import VERSIONS, isometric, reach
from edge.features.from_files import FileOptions, MeasuredFile, common_setting, measure_files
from edge.files.disk import seal_with_crc, unseal
from edge.files.visits import Visit
from edge.protocols import IsometricProtocol, Protocol, ReachProtocol
from edge.scoring.inputs import Withheld
from edge.scoring.rules import check_ability, count_trials
from edge.trial import Floats, Side


class Block(msgspec.Struct):
    """Features whose names share a prefix."""

    prefix: str
    names: str  # with spaces between
    values: bytes
    onset_sensors: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.names = sys.intern(self.names)  # the same hundred kilobytes, for every trial

    @classmethod
    def of(
        cls, prefix: str, features: dict[str, float | None], finders: Sequence[str] = ()
    ) -> "Block":
        values = np.array(list(features.values()), float).tobytes()
        return cls(prefix, " ".join(features), values, tuple(finders))


class MeasuredVisit(msgspec.Struct):
    setting: tuple[str, Protocol] | None = None
    side: Side | None = None
    emulated: bool = False
    why_not: str | None = None
    bad_trials: dict[str, str] = {}
    blocks: list[Block] = []
    reach_values: bytes = b""
    steps_cued: int = 0  # by a node, at efforts: skipped and spoiled ones count

    def reaches(self) -> Floats:
        """A row of features for each valid reach."""
        return np.frombuffer(self.reach_values).reshape(-1, len(reach.NAMES))


def _summarise(files: Sequence[MeasuredFile]) -> MeasuredVisit:
    trials = [file.measurement for file in files]
    visit = MeasuredVisit(
        side=next((file.side for file in files if file.side), None),
        emulated=any(file.origin == "emulated" for file in files),
        bad_trials={trial.file or "": trial.problems[0] for trial in trials if not trial.valid},
    )
    valid = [trial for trial in trials if trial.valid]
    try:
        visit.setting = setting = common_setting(
            (file.setting, file.measurement.file) for file in files
        )
        if setting:
            check_ability(count_trials(trials), setting.protocol)
        if not setting or not valid:
            raise Withheld(f"no valid trial; the first has {trials[0].problems[0]}")
        # An assessment that a node was stopped in must not lower what the model asks of everyone.
        protocol, from_node = setting.protocol, any(file.origin for file in files)
        if (
            from_node
            and isinstance(protocol, ReachProtocol)
            and len(valid) < protocol.min_valid_trials
        ):
            raise Withheld(f"too_few_trials: {len(valid)} of {protocol.min_valid_trials}")
    except (Withheld, InputError) as why:
        visit.why_not = str(why)
        return visit
    if isinstance(setting.protocol, IsometricProtocol):
        visit.steps_cued = from_node * len({(trial.task, trial.attempt) for trial in trials})
        for (task, attempt), tries in isometric.tries_of(valid).items():
            finders = tries[0].onset_sensors or []
            alike = [trial for trial in tries if trial.onset_sensors == finders]
            visit.blocks.append(Block.of(f"{task}.{attempt}.", isometric.best_of(alike), finders))
        visit.why_not = None if visit.blocks else "its efforts have no `task`"
    else:
        visit.blocks.append(Block.of("", reach.combine(valid).features))
        visit.reach_values = reach.rows_of(valid).tobytes()
    return visit


def _cache_name(visit: Visit, options: FileOptions) -> str:
    """Changes with anything that could change a feature. A file that is edited and given back its
    old date still gets a new change time."""
    files = [
        (
            str(path.absolute()),
            task,
            attempt,
            (s := path.stat()).st_size,
            s.st_ino,
            s.st_mtime_ns,
            s.st_ctime_ns,
        )
        for path, task, attempt in visit.trials
    ]
    parts = edge.__version__, VERSIONS, options, visit.side, files
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32] + ".features"


def _cached(path: Path) -> bytes | None:
    try:
        msgspec.msgpack.decode(packed := unseal(path.read_bytes()), type=MeasuredVisit)
    except (OSError, ValueError):
        return None  # absent, or cut short by an interrupted run
    return bytes(packed)


def measure_visits(
    visits: Sequence[Visit], options: FileOptions, cache: Path | None
) -> Iterator[MeasuredVisit]:
    def measure(visit: Visit) -> tuple[Path | None, bytes]:
        path = cache and cache / _cache_name(visit, options)
        if path and (known := _cached(path)):
            return path, known
        measured = _summarise(measure_files(visit.trials, visit.side, options))
        packed = msgspec.msgpack.encode(measured)
        if path and measured.setting:
            with naming(path):
                path.write_bytes(seal_with_crc(packed))
        return path, packed

    stale: set[Path | None] = set()
    if cache:
        with naming(cache):
            cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            stale.update(cache.glob("*.features"))
    for path, packed in on_all_cores(measure, visits):
        stale.discard(path)
        yield msgspec.msgpack.decode(packed, type=MeasuredVisit)
    for path in filter(None, stale):
        path.unlink(missing_ok=True)
