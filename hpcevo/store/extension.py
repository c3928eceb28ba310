"""Joins two manifests: a resumed job may add to a sweep, and may change nothing that its runs depend on."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hpcevo.core.manifest import Cell, Manifest
from hpcevo.core.record import TRACE_COLUMNS
from hpcevo.store import spans
from hpcevo.store.recognition import accepting_revision, continuing, explain_change

Fact = tuple[str, Any, Any]
"""A name, its stored value and its new one."""


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _shown(value: Any) -> str:
    text = "none" if value is None else _text(value)
    return text if len(text) <= 200 else f"{text[:200]}..."


def _by_key(prefix: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Fact]:
    return ((f"{prefix}{key}", old.get(key), new.get(key)) for key in {**old, **new})


def _parameter_facts(old: Manifest, new: Manifest) -> Iterator[Fact]:
    axes = [*old.axes, *new.axes]

    def settings(manifest: Manifest) -> dict[str, dict[str, Any]]:
        return {_text([c.problem, *map(c.parameters.get, axes)]): c.parameters for c in manifest.cells}

    # A default may follow from the problem or from an axis, so only like is compared with like.
    before, after = settings(old), settings(new)
    for setting in after:
        if setting in before:
            yield from _by_key("parameters.", before[setting], after[setting])
    # Where the jobs share no setting, what they say themselves tells a change from such a default.
    given = [{key.casefold(): v for key, v in side.job["parameters"].items()} for side in (old, new)]
    for name, said, says in _by_key("", *given):
        if said != says and name not in axes and not before.keys() & after.keys():
            was, now = ([setting.get(name) for setting in side.values()] for side in (before, after))
            if was and now and not any(value in was for value in now):
                yield f"parameters.{name}", was[0], now[0]


def _facts(old: Manifest, new: Manifest) -> Iterator[Fact]:
    yield "the algorithm", old.algorithm.name, new.algorithm.name
    if old.algorithm.name != new.algorithm.name:
        return
    yield f"the revision of {old.algorithm.name}", old.algorithm.revision, new.algorithm.revision
    yield "the slots", old.algorithm.slots, new.algorithm.slots
    yield "generators.baseline", old.baseline, new.baseline
    yield "generators.seeding", old.seeding, new.seeding
    yield "trace", TRACE_COLUMNS.keys() <= old.columns.keys(), TRACE_COLUMNS.keys() <= new.columns.keys()
    yield "the cull model's hash", old.cull, new.cull
    own = [{n: vars(c) for n, c in side.columns.items() if n not in TRACE_COLUMNS} for side in (old, new)]
    yield from _by_key("the column ", *own)
    for label, problem in new.problems.items():
        if (stored := old.problems.get(label, problem)).fingerprint != problem.fingerprint:
            yield from _by_key(f"problem {label!r}: ", stored.options, problem.options)
            data = f" in {problem.options['data']}" if problem.options.get("data") else ""
            yield f"problem {label!r}: the hash of its data{data}", stored.fingerprint, problem.fingerprint
    for label, generator in new.generators.items():
        was = old.generators.get(label, generator)
        flat = [{"name": g.name, "revision": g.revision, **g.options} for g in (was, generator)]
        yield from _by_key(f"generator {label!r}: ", *flat)
    yield from _parameter_facts(old, new)


def _renamed(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """The labels that are gone while their definition is still there under a new one."""
    fresh = {_text(definition): label for label, definition in new.items() if label not in old}
    gone = {label: _text(definition) for label, definition in old.items() if label not in new}
    return {label: fresh[definition] for label, definition in gone.items() if definition in fresh}


def _relabelled(old: Manifest, new: Manifest) -> Manifest:
    """`old` with the labels that `new` gives to the same problems and generators."""
    problems = _renamed(*({label: p.fingerprint for label, p in m.problems.items()} for m in (old, new)))
    generators = _renamed(*({label: vars(g) for label, g in m.generators.items()} for m in (old, new)))
    if not problems and not generators:
        return old

    def relabel(cell: Cell) -> Cell:
        in_slot = {slot: generators.get(label, label) for slot, label in cell.generators.items()}
        varied = [in_slot[slot] for slot in cell.slot.split("+") if slot in in_slot]
        shown = "+".join(varied) if len(varied) > 1 else generators.get(cell.generator, cell.generator)
        return replace(
            cell, problem=problems.get(cell.problem, cell.problem), generator=shown, generators=in_slot
        )

    return replace(
        old,
        problems={problems.get(label, label): info for label, info in old.problems.items()},
        generators={generators.get(label, label): info for label, info in old.generators.items()},
        baseline=generators.get(old.baseline, old.baseline),
        cells=[relabel(cell) for cell in old.cells],
    )


def _advice(old: Manifest, new: Manifest) -> Iterator[tuple[str, str]]:
    """What to add to the facts that stand for a user's code, should they differ."""
    if new.algorithm.code:
        declaration = f"revision = {old.algorithm.revision}"
        advice = explain_change(old.algorithm, new.algorithm, declaration, "its class")
        yield f"the revision of {old.algorithm.name}", advice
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
        problems=old.problems | new.problems,
        generators=old.generators | new.generators,
        axes=list(dict.fromkeys([*old.axes, *new.axes])),
        columns=old.columns,
        cells=[
            replace(cell, seeds=[[span.start, span.stop] for span in seeds])
            for cell, seeds in zip(cells.values(), spans.by_cell(asked, len(cells)), strict=True)
        ],
    )
