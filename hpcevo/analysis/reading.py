"""Takes from a store what an analysis needs, without holding more of it than that."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from hpcevo.analysis.answers import Analysis, Draws
from hpcevo.analysis.anytime import run_areas
from hpcevo.analysis.looks import first_plan
from hpcevo.analysis.runs import Runs
from hpcevo.analysis.samples import Sample
from hpcevo.analysis.sweep import Question, Source, analyse
from hpcevo.core.measures import ANYTIME
from hpcevo.store import Block, Reader


def analyse_store(reader: Reader, question: Question | None = None) -> Analysis:
    block = reader.read(Runs._fields)
    runs = Runs(*(block[name] for name in Runs._fields))
    readers = partial(_mean_draws, reader), partial(_values, reader)
    return analyse(Source(reader.manifest, runs, *readers, first_plan(reader.launches)), question)


def _values(reader: Reader, measure: str) -> np.ndarray:
    return run_areas(reader) if measure == ANYTIME else reader.read([measure])[measure].astype(float)


def _blocks_of(reader: Reader, columns: Sequence[str], rows: np.ndarray) -> Iterator[Block]:
    start = 0
    for block in reader.blocks(columns):
        first, end = np.searchsorted(rows, [start, start + len(block)])
        yield block.take(rows[first:end] - start)
        start += len(block)


def read_rows(reader: Reader, columns: Sequence[str], rows: np.ndarray) -> Block:
    """These columns of the runs at the ascending places `rows`."""
    blocks = list(_blocks_of(reader, columns, rows))
    return Block.join(blocks) if blocks else reader.read(columns)


def _mean_draws(reader: Reader, samples: Sequence[Sample]) -> list[Draws]:
    slots = reader.manifest.slots
    totals = np.zeros((len(slots), len(samples)))
    rows = np.concatenate([sample.rows for sample in samples])
    for block in _blocks_of(reader, [f"draws_{slot}" for slot in slots], rows):
        for total, slot in zip(totals, slots, strict=True):
            total += np.bincount(block["cell"], block[f"draws_{slot}"], len(total))
    draws: list[Draws] = []
    for cell, sample, row in zip(reader.manifest.cells, samples, totals.T.tolist(), strict=True):
        means: Draws = dict.fromkeys(slots)
        if sample:
            means |= {
                s: total / len(sample) for s, total in zip(slots, row, strict=True) if s in cell.generators
            }
        draws.append(means)
    return draws
