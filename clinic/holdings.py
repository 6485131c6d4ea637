"""What the archive holds of each node's store, kept in memory so that a receipt costs no scan.

It goes by the store and not the node, whose name may change. No node can learn another's store id.
"""

from dataclasses import dataclass, field

from clinic.archive import Archive
from edge.errors import InputError
from edge.mqtt import ranges
from edge.mqtt.messages import MAX_RANGES, Chunk, Receipt, Result


@dataclass
class _Held:
    results: ranges.Ranges = field(default_factory=list)
    whole: ranges.Ranges = field(default_factory=list)
    partial: dict[int, list[int]] = field(default_factory=dict)

    def add(self, sequence: int, trials: int, numbers: list[int]) -> None:
        ranges.add(self.results, sequence)
        if len(numbers) >= trials:
            ranges.add(self.whole, sequence)
            self.partial.pop(sequence, None)
        elif numbers:
            self.partial[sequence] = numbers


class Holdings:
    """Use it only within a transaction of the archive's, and `forget` if that fails."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._version = archive, 0
        self._held: dict[str, _Held] = {}

    def forget(self) -> None:
        self._held.clear()

    def refresh(self) -> None:
        """Another program may have changed the archive, even to an older backup."""
        if (version := self._archive.outside_changes()) != self._version:
            self._version = version
            self.forget()

    def _of(self, store: str) -> _Held:
        if store not in self._held:
            held = _Held()
            for row in self._archive.holdings(store):
                held.add(*row)
            self._held[store] = held
        return self._held[store]

    def receipt(self, node: str, store: str) -> Receipt:
        held = self._of(store)
        partial = dict(sorted(held.partial.items())[:MAX_RANGES])
        receipt = Receipt(store, held.results[:MAX_RANGES], held.whole[:MAX_RANGES], partial)
        archive = self._archive
        receipt.models = archive.column("SELECT id FROM models")
        done = archive.one("SELECT erasures FROM nodes WHERE node = ?", node)
        if done != archive.one("SELECT count(*) FROM erased_subjects"):
            receipt.erased_subjects = archive.column("SELECT mark FROM erased_subjects")
            for sequence in archive.erased_results(store):
                ranges.add(receipt.erased_results, sequence)
        return receipt

    def add_result(self, result: Result, payload: bytes) -> None:
        held = self._of(result.store)
        if not ranges.holds(held.results, result.sequence):
            kept = self._archive.add_result(result, payload)
            held.add(result.sequence, len(result.trials) * kept, [])
        elif self._archive.assessment_at(result.id) not in (None, result.assessment):
            raise InputError(
                "another result has this `id`; was the node's card cloned or restored?"
            )

    def add_recording(self, chunk: Chunk, data: bytes) -> None:
        held = self._of(chunk.store)
        if not ranges.holds(held.whole, chunk.sequence):
            id_ = f"{chunk.store}-{chunk.sequence}"
            if counted := self._archive.add_recording(id_, chunk.number, data):
                held.add(chunk.sequence, *counted)
