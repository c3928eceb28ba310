"""What a sweep consists of, as plain JSON values: all that a store, a report or a resume needs to know."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from hpcevo.core.record import Column

OWN_COLUMNS = ("problem", "slot", "generator", "seed", "cell")
"""The result columns that say which run a record belongs to."""


@dataclass(frozen=True)
class AlgorithmInfo:
    name: str
    revision: int
    reference: str
    """What the job calls it: a short name, or `module:Class`."""
    slots: list[str]
    code: dict[str, str] | None = None
    """If it is a user's, a digest for each module and value that it depends on. Format 1 kept none."""
    released: list[str] = field(default_factory=list)
    """What format 1 would have held in place of the revision."""


@dataclass(frozen=True)
class ProblemInfo:
    fingerprint: str
    maximize: bool
    options: dict[str, Any]
    symbols: dict[str, str]
    code: dict[str, str] | None = None
    released: list[str] = field(default_factory=list)
    """As for an algorithm, in place of the fingerprint."""


@dataclass(frozen=True)
class GeneratorInfo:
    name: str
    revision: int
    options: dict[str, Any]
    reproducible: bool
    code: dict[str, str] | None = None
    released: list[str] = field(default_factory=list)
    """As for an algorithm."""


@dataclass(frozen=True)
class Cell:
    """One distinct point of the grid. Runs refer to it by its fixed place in `Manifest.cells`."""

    key: str
    """The hash of its identity."""
    problem: str
    slot: str
    """`baseline`, `all`, or the varied slots joined by `+`."""
    generator: str
    """The labels of the generators in those slots, joined alike."""
    parameters: dict[str, Any]
    """All of them, resolved. `Manifest.axes` says which are swept."""
    generators: dict[str, str]
    """The label of each slot's generator."""
    seeded: list[str]
    """The slots that get the run's seed. The others get 0."""
    seeds: list[list[int]]
    """The seeds asked for so far, as disjoint ascending [start, stop) pairs."""


@dataclass(frozen=True)
class Manifest:
    """A store's manifest is the union of every job that ran in it.

    A cell's baseline is the cell with the same problem, parameters and seeded slots that has the baseline
    generator in every slot.
    """

    name: str
    job: dict[str, Any]
    """The latest job, with `--set` applied and defaults filled."""
    job_source: str
    """The job's bundled name or absolute path; empty for a mapping from Python."""
    job_directory: str
    """What the job's relative paths start from."""
    algorithm: AlgorithmInfo
    problems: dict[str, ProblemInfo]
    generators: dict[str, GeneratorInfo]
    baseline: str
    seeding: str
    axes: list[str]
    columns: dict[str, Column]
    cells: list[Cell]
    measure: str
    margin: float | None
    cull: str | None
    """The hash of the model that culls runs."""

    def axis_columns(self) -> dict[str, str]:
        """Each swept parameter's column: its name, unless a result has that name, as `generations` does."""
        taken = {*self.columns, *OWN_COLUMNS}
        return {axis: f"parameter_{axis}" if axis in taken else axis for axis in self.axes}

    def irreproducible(self, cell: Cell) -> list[str]:
        """The cell's generators that ignore seeds, so that its runs cannot be repeated."""
        labels = dict.fromkeys(cell.generators.values())
        return [label for label in labels if not self.generators[label].reproducible]

    def keyed(self) -> Manifest:
        """With each cell's key made from all that its runs depend on."""
        algorithm = [self.algorithm.name, self.algorithm.revision]
        generators = {
            label: json.dumps([info.name, info.revision, info.options], sort_keys=True)
            for label, info in self.generators.items()
        }

        def key(cell: Cell) -> str:
            shared = [*algorithm, self.problems[cell.problem].fingerprint, cell.parameters]
            streams = [{slot: generators[label] for slot, label in cell.generators.items()}, cell.seeded]
            text = json.dumps(shared, sort_keys=True) + json.dumps(streams)
            return hashlib.sha256(text.encode()).hexdigest()[:16]

        return dataclasses.replace(self, cells=[dataclasses.replace(c, key=key(c)) for c in self.cells])

    def to_json(self) -> str:
        return json.dumps(self, default=vars)

    @classmethod
    def from_json(cls, text: str) -> Manifest:
        plain = cls(**json.loads(text))
        fields: dict[str, Any] = vars(plain)
        return dataclasses.replace(
            plain,
            algorithm=AlgorithmInfo(**fields["algorithm"]),
            problems={label: ProblemInfo(**info) for label, info in fields["problems"].items()},
            generators={label: GeneratorInfo(**info) for label, info in fields["generators"].items()},
            columns={name: Column(**column) for name, column in fields["columns"].items()},
            cells=[Cell(**cell) for cell in fields["cells"]],
        )
