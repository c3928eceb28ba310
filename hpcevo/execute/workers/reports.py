"""Packs finished runs for the master."""

import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np

from hpcevo.core.record import Column, failed_record
from hpcevo.execute.messages import Batch, Report
from hpcevo.store.block import FAILED, Block
from hpcevo.store.text import encoded


def _storable(columns: Mapping[str, Column], record: dict[str, Any]) -> dict[str, Any]:
    try:
        Block.from_records(columns, 0, [0], [record])
    except OverflowError:
        return failed_record(columns, "OverflowError: an integer of its outcome does not fit 64 bits")
    return record


def make_report(
    columns: Mapping[str, Column], batch: Batch, records: list[dict[str, Any]], seconds: float, longest: float
) -> Report:
    """The pool fills in which worker it is from."""
    cell, seeds = batch.cell, range(batch.start, batch.stop)
    try:
        block = Block.from_records(columns, cell, seeds, records)
    except OverflowError:
        block = Block.from_records(columns, cell, seeds, [_storable(columns, record) for record in records])
    failures = block["message"][np.equal(block["status"], FAILED)]
    failure = failures[0] if len(failures) else ""
    packed = pickle.dumps(encoded(block, columns), pickle.HIGHEST_PROTOCOL)  # it spares the master the work
    return Report(-1, batch, seconds, longest, len(failures), failure, packed)


def report_failure(cell: int, seed: int, reason: str, seconds: float) -> Report:
    """For a run whose worker cannot report it. The store leaves the other columns blank."""
    columns = {"message": Column("str"), "cpu_seconds": Column("float64")}
    return make_report(
        columns, Batch(cell, seed, seed + 1), [failed_record(columns, reason)], seconds, seconds
    )
