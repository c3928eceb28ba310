"""Joins two manifests: a resumed job may add to a sweep, and may change nothing that its runs depend on."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hpcevo.core import spans
from hpcevo.core.manifest import AlgorithmInfo, Cell, Manifest
from hpcevo.core.measures import DOMINANCE
from hpcevo.core.record import TRACE_COLUMNS
from hpcevo.store.recognition import accepting_revision, continuing, explain_change, without_new_defaults

Fact = tuple[str, Any, Any]
"""A name, its stored value and its new one."""


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _shown(value: Any) -> str:
    text = "none" if value is None else _text(value)
    return text if len(text) <= 200 else f"{text[:200]}..."


def _by_key(prefix: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Fact]:
    return ((f"{prefix}{key}", old.get(key), new.get(key)) for key in {**old, **new})


def _setting(manifest: Manifest, cell: Cell, axes: list[str]) -> str:
    return _text([cell.problem, *(manifest.parameter(cell, axis) for axis in axes)])


def _parameter_facts(old: Manifest, new: Manifest, algorithm: str, prefix: str) -> Iterator[Fact]:
    axes = [*old.algorithms[algorithm].axes, *new.algorithms[algorithm].axes]
    stored = {_setting(old, cell, axes): cell for cell in old.cells if cell.algorithm == algorithm}
    wanted = {_setting(new, cell, axes): cell for cell in new.cells if cell.algorithm == algorithm}
    # A default may follow from the problem or from an axis, so only like is compared with like.
    shared = [setting for setting in wanted if setting in stored]
    for setting in shared:
        was = stored[setting].parameters
        yield from _by_key(prefix, was, without_new_defaults(new, wanted[setting], was))
    if shared:
        return
    # Where the jobs share no setting, what they say themselves tells a change from such a default.
    given = [{key.casefold(): v for key, v in side.job["parameters"].items()} for side in (old, new)]
    known = {name for cell in stored.values() for name in cell.parameters}
    spelling = {name.casefold(): name for cell in wanted.values() for name in cell.parameters}
    for key, said, says in _by_key("", *given):
        name = spelling.get(key, key)
        if said != says and name not in axes:
            before = [cell.parameters.get(name) for cell in stored.values()]
            after = [without_new_defaults(new, cell, known).get(name) for cell in wanted.values()]
            if before and after and not any(value in before for value in after):
                yield f"{prefix}{name}", before[0], after[0]


def _algorithm_facts(old: Manifest, new: Manifest, label: str) -> Iterator[Fact]:
    was, now = old.algorithms[label], new.algorithms[label]
    whose = f"{label}: " if "algorithm" in new.label_columns else ""
    yield f"{whose}the algorithm", was.name, now.name
    if was.name == now.name:
        yield f"the revision of {label}", was.revision, now.revision
        yield f"{whose}the slots", was.slots, now.slots
        own = [
            {name: vars(side.columns[name]) for name in info.columns if name not in TRACE_COLUMNS}
            for side, info in ((old, was), (new, now))
        ]
        yield from _by_key("the column ", *own)
        yield from _by_key(f"{whose}its own ", was.options, now.options)
        yield from _parameter_facts(old, new, label, f"{whose}parameters.")


def _facts(old: Manifest, new: Manifest) -> Iterator[Fact]:
    # Only a job that lists its algorithms adds one. Otherwise the directory is more likely the wrong one.
    if "algorithm" not in new.label_columns and not new.algorithms.keys() & old.algorithms.keys():
        yield "the algorithm", ", ".join(old.algorithms), ", ".join(new.algorithms)
        return
    for label in new.algorithms:
        if label in old.algorithms:
            yield from _algorithm_facts(old, new, label)
    for name, column in new.columns.items():
        yield f"the column {name}", vars(old.columns.get(name, column)), vars(column)
    yield "generators.baseline", old.baseline, new.baseline
    yield "generators.seeding", old.seeding, new.seeding
    yield "trace", TRACE_COLUMNS.keys() <= old.columns.keys(), TRACE_COLUMNS.keys() <= new.columns.keys()
    yield "the cull model's hash", old.cull, new.cull
    for label, problem in new.problems.items():
        if (stored := old.problems.get(label, problem)).fingerprint != problem.fingerprint:
            yield from _by_key(f"problem {label!r}: ", stored.options, problem.options)
            data = f" in {problem.options['data']}" if problem.options.get("data") else ""
            yield f"problem {label!r}: the hash of its data{data}", stored.fingerprint, problem.fingerprint
    for label, generator in new.generators.items():
        was = old.generators.get(label, generator)
        flat = [{"name": g.name, "revision": g.revision, **g.options} for g in (was, generator)]
        yield from _by_key(f"generator {label!r}: ", *flat)


def _renamed(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """The labels that are gone while their definition is still there under a new one."""
    fresh = {_text(definition): label for label, definition in new.items() if label not in old}
    gone = {label: _text(definition) for label, definition in old.items() if label not in new}
    return {label: fresh[definition] for label, definition in gone.items() if definition in fresh}


def _relabelled(old: Manifest, new: Manifest) -> Manifest:
    """`old` with the labels that `new` gives to the same algorithms, problems and generators."""
    problems = _renamed(*({label: p.fingerprint for label, p in m.problems.items()} for m in (old, new)))
    generators = _renamed(
        *({label: [g.name, g.revision, g.options] for label, g in m.generators.items()} for m in (old, new))
    )
    algorithms = _renamed(*({label: a.identity() for label, a in m.algorithms.items()} for m in (old, new)))
    if not (algorithms or problems or generators):
        return old

    def relabel(cell: Cell) -> Cell:
        in_slot = {slot: generators.get(label, label) for slot, label in cell.generators.items()}
        varied = [in_slot[slot] for slot in cell.slot.split("+") if slot in in_slot]
        shown = "+".join(varied) if len(varied) > 1 else generators.get(cell.generator, cell.generator)
        return replace(
            cell,
            algorithm=algorithms.get(cell.algorithm, cell.algorithm),
            problem=problems.get(cell.problem, cell.problem),
            generator=shown,
            generators=in_slot,
        )

    return replace(
        old,
        algorithms={algorithms.get(label, label): info for label, info in old.algorithms.items()},
        problems={problems.get(label, label): info for label, info in old.problems.items()},
        generators={generators.get(label, label): info for label, info in old.generators.items()},
        baseline=generators.get(old.baseline, old.baseline),
        cells=[relabel(cell) for cell in old.cells],
    )


def _advice(old: Manifest, new: Manifest) -> Iterator[tuple[str, str]]:
    """What to add to the facts that stand for a user's code, should they differ."""
    for label, algorithm in new.algorithms.items():
        if algorithm.code and (known := old.algorithms.get(label)):
            yield (
                f"the revision of {label}",
                explain_change(known, algorithm, f"revision = {known.revision}", "its class"),
            )
    for label, generator in new.generators.items():
        if generator.code and (was := old.generators.get(label)):
            advice = explain_change(was, generator, f"revision = {was.revision}", "its class")
            yield f"generator {label!r}: revision", advice
    for label, problem in new.problems.items():
        stored = old.problems.get(label)
        if stored and problem.code and stored.code != problem.code and problem.options["revision"] is None:
            declaration = f"revision = {accepting_revision(stored)}"
            advice = explain_change(stored, problem, declaration, "the problem's table")
            yield f"problem {label!r}: the hash of its data", advice


def conflicts(old: Manifest, new: Manifest, here: str, there: str) -> list[str]:
    """Each difference that forbids joining them, with both values. `here` and `there` say whose."""
    new = continuing(old, new)
    old = _relabelled(old, new)
    found: dict[str, str] = {}
    for name, was, now in _facts(old, new):
        if was != now:
            found.setdefault(name, f"{name} is {_shown(was)} {here}, and {_shown(now)} {there}")
    for name, advice in _advice(old, new):
        if name in found:
            found[name] += f": {advice}"
    return list(found.values())


def places_in(whole: Manifest, part: Manifest) -> np.ndarray:
    """Where each of the part's cells is in a manifest that extends it."""
    places = {cell.key: place for place, cell in enumerate(whole.cells)}
    return np.array([places[cell.key] for cell in continuing(whole, part).cells], np.int32)


def _with_earlier_axes(old: Manifest, label: str, info: AlgorithmInfo) -> AlgorithmInfo:
    was = old.algorithms.get(label, info)
    return replace(
        info, axes=list(dict.fromkeys([*was.axes, *info.axes])), defaults=was.defaults | info.defaults
    )


def _keeps_measure(old: Manifest, new: Manifest) -> bool:
    """A sweep that began under another default keeps it, until a job names a measure."""
    return new.measure == DOMINANCE and "measure" not in old.job and "measure" not in new.job


def extended(old: Manifest, new: Manifest) -> Manifest:
    """The union of two manifests that do not conflict. The cells of `old` keep their places."""
    new = continuing(old, new)
    old = _relabelled(old, new)
    cells = {cell.key: cell for cell in [*old.cells, *new.cells]}
    places = {key: place for place, key in enumerate(cells)}
    asked = spans.union(
        spans.asked_for(old.cells), spans.asked_for(new.cells, (places[c.key] for c in new.cells))
    )
    return replace(
        new,
        algorithms=old.algorithms
        | {label: _with_earlier_axes(old, label, info) for label, info in new.algorithms.items()},
        problems=old.problems | new.problems,
        generators=old.generators | new.generators,
        axes=list(dict.fromkeys([*old.axes, *new.axes])),
        columns=old.columns | new.columns,
        measure=old.measure if _keeps_measure(old, new) else new.measure,
        cells=[
            replace(cell, seeds=[[span.start, span.stop] for span in seeds])
            for cell, seeds in zip(cells.values(), spans.by_cell(asked, len(cells)), strict=True)
        ],
    )
