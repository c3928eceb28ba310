"""Joins sweeps that were run apart, such as ranges of seeds on two clusters."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import reduce
from itertools import combinations

import numpy as np

from hpcevo.core import spans
from hpcevo.core.errors import InputError
from hpcevo.core.manifest import Manifest
from hpcevo.store.block import Block
from hpcevo.store.differences import differences, first_difference
from hpcevo.store.extension import conflicts, extended, places_in
from hpcevo.store.layout import Layout
from hpcevo.store.reader import Reader
from hpcevo.store.writer import Writer


def _refuse(first: Reader, second: Reader, reasons: list[str]) -> None:
    if reasons:
        raise InputError(f"{first.directory} and {second.directory} conflict:\n  " + "\n  ".join(reasons))


def _of_seeds(block: Block, seeds: np.ndarray) -> Block:
    return block.take(np.flatnonzero(spans.contains(seeds, block["cell"], block["seed"])))


def _disagreements(first: Reader, second: Reader, joint: Manifest) -> list[str]:
    """The first run that has different results in the two, as it may if code changed under one revision."""
    here, there = places_in(joint, first.manifest), places_in(joint, second.manifest)
    shared = spans.intersection(
        spans.renumbered(first.finished, here), spans.renumbered(second.finished, there)
    )
    their_cells = {place: cell for cell, place in enumerate(there.tolist())}
    columns = [name for name in first.manifest.columns if name in second.manifest.columns]
    for block in first.blocks(columns) if len(shared) else ():
        for cell in np.unique(block["cell"]).tolist():
            place = int(here[cell])
            own = block.slice(block.count_before((cell, 0)), block.count_before((cell + 1, 0)))
            ours = _of_seeds(own.renumbered(here), shared)
            if not len(ours) or joint.irreproducible(joint.cells[place]):
                continue
            start, end = ((their_cells[place], seed) for seed in (ours["seed"][0], ours["seed"][-1] + 1))
            theirs = _of_seeds(second.between(columns, start, end).renumbered(there), shared)
            if (row := first_difference(ours, theirs)) is not None:
                run = f"{first.describe(cell)}, seed {ours['seed'][row]}"
                found = differences(ours.record(row), theirs.record(row))
                return [f"{run}: {name} is {a} in one, and {b} in the other" for name, a, b in found]
    return []


def _copy(source: Reader, writer: Writer, places: np.ndarray, wanted: np.ndarray) -> None:
    for block in source.blocks():
        if len(block := _of_seeds(block.renumbered(places), wanted)):
            writer.add(block)
            writer.commit()


def merge(sources: Sequence[str | os.PathLike[str]], output: str | os.PathLike[str]) -> int:
    """Add the sources' runs to `output`, which is new or a sweep, and return how many runs it then has.

    The sources are only read. Raises InputError, with nothing written, if any two conflict.
    """
    with ExitStack() as stack:
        existing = [output] if Layout(output).holds_sweep() else []
        readers = [stack.enter_context(Reader(path)) for path in [*existing, *sources]]
        for first, second in combinations(readers, 2):
            where = f"in {first.directory}", f"in {second.directory}"
            _refuse(first, second, conflicts(first.manifest, second.manifest, *where))
        joint = reduce(extended, (reader.manifest for reader in readers))
        for first, second in combinations(readers, 2):
            _refuse(first, second, _disagreements(first, second, joint))
        launches = sorted((one for reader in readers for one in reader.launches), key=lambda one: one.started)
        with Writer(output, joint, inherited=launches) as writer:
            wanted = spans.asked_for(joint.cells)
            for number, reader in enumerate(readers):
                places = places_in(joint, reader.manifest)
                if number >= len(existing):
                    _copy(reader, writer, places, wanted)
                wanted = spans.difference(wanted, spans.renumbered(reader.finished, places))
            if not writer.gather():
                raise InputError(f"files in {output} were damaged during the merge; repeat the command")
    with Reader(output, verify=False) as merged:
        return spans.count(merged.stored)
