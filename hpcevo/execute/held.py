"""The runs that a worker has been given, and has neither reported nor handed back."""

from hpcevo.execute.messages import Batch


class Held(list[Batch]):
    """In the order in which the worker does them."""

    def strike(self, runs: Batch) -> None:
        """Remove runs, which must lie within one of the batches."""
        for index, batch in enumerate(self):
            if batch.holds(runs.cell, runs.start):
                rest = (Batch(batch.cell, batch.start, runs.start), Batch(batch.cell, runs.stop, batch.stop))
                self[index : index + 1] = [part for part in rest if part.runs]
                return
        raise ValueError(f"{runs} is not held")

    def holds(self, cell: int, seed: int) -> bool:
        return any(batch.holds(cell, seed) for batch in self)

    @property
    def runs(self) -> int:
        return sum(batch.runs for batch in self)
