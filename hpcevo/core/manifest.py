"""What a sweep consists of, as plain JSON values: all that a store, a report or a resume needs to know."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hpcevo.core.errors import InputError
from hpcevo.core.factors import ALGORITHM, PROBLEM, Factor
from hpcevo.core.record import Column


def json_value(value: Any) -> Any:
    """The same in every process, which the text of a set or a function is not."""
    if isinstance(value, set | frozenset):
        return sorted(value)
    if callable(value):
        return getattr(value, "__qualname__", type(value).__qualname__)
    if hasattr(value, "tolist"):
        return value.tolist()
    if not hasattr(value, "shape"):
        return str(value)
    from hpcevo.core.identity.values import Hasher

    return Hasher()(value)  # the text of a DataFrame or a sparse matrix leaves most of it out


def json_values(value: Any) -> Any:
    """A dataclass or mapping as it reads back from a manifest."""
    table = dataclasses.asdict(value) if dataclasses.is_dataclass(value) else dict(value)  # type: ignore[arg-type]
    return json.loads(json.dumps(table, default=json_value))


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
    options: dict[str, Any] = field(default_factory=dict)
    """The parameters that its own entry in `algorithms` sets."""
    axes: list[str] = field(default_factory=list)
    """The swept parameters that apply to it."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """The default of each parameter that the job sets or sweeps."""
    columns: list[str] = field(default_factory=list)
    """Those of its records. The sweep's other columns are blank in them."""

    def identity(self) -> list[Any]:
        return [self.name, self.revision, self.options] if self.options else [self.name, self.revision]


@dataclass(frozen=True)
class ProblemInfo:
    fingerprint: str
    maximize: bool
    options: dict[str, Any]
    symbols: dict[str, str]
    code: dict[str, str] | None = None
    released: list[str] = field(default_factory=list)
    """As for an algorithm, in place of the fingerprint."""
    optimum: float | None = None
    """The best fitness, where it is known. Format 1 kept none."""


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
    """The hash of all that its runs depend on, as that was when it was first stored."""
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
    algorithm: str
    """Its label."""


@dataclass(frozen=True)
class Manifest:
    """A store's manifest is the union of every job that ran in it.

    A cell's baseline is the cell with the same algorithm, problem, parameters and seeded slots that has the
    baseline generator in every slot.
    """

    name: str
    job: dict[str, Any]
    """The latest job, with `--set` applied and defaults filled."""
    job_source: str
    """The job's bundled name or absolute path; empty for a mapping from Python."""
    job_directory: str
    """What the job's relative paths start from."""
    algorithms: dict[str, AlgorithmInfo]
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

    @property
    def algorithm(self) -> AlgorithmInfo:
        """For what can serve only one."""
        if len(self.algorithms) > 1:
            raise InputError(f"this needs a sweep of one algorithm, not of {', '.join(self.algorithms)}")
        return next(iter(self.algorithms.values()))

    @property
    def slots(self) -> list[str]:
        """Those of all its algorithms."""
        return list(dict.fromkeys(slot for info in self.algorithms.values() for slot in info.slots))

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The result columns, apart from swept parameters, that name a run's cell. Each is a field of it."""
        listed = "algorithms" in self.job or len(self.algorithms) > 1
        return ("algorithm", "problem", "slot", "generator") if listed else ("problem", "slot", "generator")

    @property
    def own_columns(self) -> tuple[str, ...]:
        """The names that no algorithm may give to a column."""
        return (*self.label_columns, "seed", "cell")

    def axis_columns(self) -> dict[str, str]:
        """Each swept parameter's column: its name, unless a result has that name, as `generations` does."""
        taken = {*self.columns, *self.own_columns}
        return {axis: f"parameter_{axis}" if axis in taken else axis for axis in self.axes}

    def parameter(self, cell: Cell, name: str) -> Any:
        """None if its algorithm has none of that name. A cell that is older than the name has the default."""
        return cell.parameters.get(name, self.algorithms[cell.algorithm].defaults.get(name))

    def levels(self, cell: Cell) -> dict[Factor, Any]:
        """The cell's level of each factor that applies to it."""
        axes = self.algorithms[cell.algorithm].axes
        return {
            ALGORITHM: cell.algorithm,
            PROBLEM: cell.problem,
            **{Factor("parameter", axis): self.parameter(cell, axis) for axis in axes},
            **{Factor("generator", slot): label for slot, label in cell.generators.items()},
        }

    def irreproducible(self, cell: Cell) -> list[str]:
        """The cell's generators that ignore seeds, so that its runs cannot be repeated."""
        labels = dict.fromkeys(cell.generators.values())
        return [label for label in labels if not self.generators[label].reproducible]

    def to_json(self) -> str:
        return json.dumps(self, default=vars)

    @classmethod
    def from_json(cls, text: str) -> Manifest:
        fields = json.loads(text)
        if "algorithm" in fields:
            _upgrade_format_1(fields)
        fields |= {
            "algorithms": {label: AlgorithmInfo(**info) for label, info in fields["algorithms"].items()},
            "problems": {label: ProblemInfo(**info) for label, info in fields["problems"].items()},
            "generators": {label: GeneratorInfo(**info) for label, info in fields["generators"].items()},
            "columns": {name: Column(**column) for name, column in fields["columns"].items()},
            "cells": [Cell(**cell) for cell in fields["cells"]],
        }
        return cls(**fields)


def _upgrade_format_1(fields: dict[str, Any]) -> None:
    """It had one algorithm."""
    info = fields.pop("algorithm") | {"axes": fields["axes"], "columns": list(fields["columns"])}
    fields["algorithms"] = {info["name"]: info}
    for cell in fields["cells"]:
        cell["algorithm"] = info["name"]


def key_maker(manifest: Manifest) -> Callable[[Cell], str]:
    """Gives the hash of all that a cell's runs depend on. Labels are no part of it."""
    generators = {
        label: json.dumps([info.name, info.revision, info.options], sort_keys=True)
        for label, info in manifest.generators.items()
    }

    def key(cell: Cell) -> str:
        algorithm, problem = manifest.algorithms[cell.algorithm], manifest.problems[cell.problem]
        shared = json.dumps([*algorithm.identity(), problem.fingerprint, cell.parameters], sort_keys=True)
        streams = json.dumps(
            [{slot: generators[label] for slot, label in cell.generators.items()}, cell.seeded]
        )
        return hashlib.sha256((shared + streams).encode()).hexdigest()[:16]

    return key
