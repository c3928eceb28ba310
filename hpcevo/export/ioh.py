"""IOHanalyzer's format: a folder for each configuration, with an index and a data file for each problem."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hpcevo.core.manifest import ProblemInfo
from hpcevo.store import Block, Reader
from hpcevo.store.block import FAILED

FILES = ("[0-9]*_*/IOHprofiler_f*.json", "[0-9]*_*/data_f*/IOHprofiler_f*.dat")


def _file_name(text: str) -> str:
    # No dots, because iohinspector replaces ".dat" anywhere in a path.
    return re.sub(r"[^A-Za-z0-9+=-]+", "_", text)[:80]


def _dimension(problem: ProblemInfo) -> int:
    dimension = problem.options.get("dimensions") or len(problem.symbols) or 1
    return min(dimension, 65535)  # iohinspector keeps it in 16 bits


def _results(reader: Reader, cell: int) -> Iterator[Block]:
    """A cell's runs, without the failed ones."""
    traces = [name for name in ("trace_evaluations", "trace_best") if name in reader.manifest.columns]
    for block in reader.blocks(["evaluations", "best_fitness", *traces], cell):
        if len(rows := np.flatnonzero(block["status"] != FAILED)):
            yield block.take(rows)


def _worst_values(reader: Reader) -> dict[str, float]:
    """The worst finite fitness that is stored for each problem."""
    worst: dict[str, float] = {}
    for index, cell in enumerate(reader.manifest.cells):
        pick = np.min if reader.manifest.problems[cell.problem].maximize else np.max
        for block in _results(reader, index):
            traced = block["trace_best"].values if "trace_best" in block.columns else []
            values = np.concatenate([block["best_fitness"], traced, [worst.get(cell.problem, np.nan)]])
            if len(values := values[np.isfinite(values)]):
                worst[cell.problem] = float(pick(values))
    return worst


def _rows(block: Block, worst: float, maximize: bool) -> tuple[np.ndarray, np.ndarray]:
    """The evaluations and best fitness of each run's first evaluation, its improvements and its last one.

    Readers find a run's start by its row for evaluation 1. What it had reached then is not known, so that row
    has the worst value, which claims no target early.
    """
    runs = np.arange(len(block))
    final = block["best_fitness"].copy()
    pieces = [(runs, np.ones_like(runs), np.full(len(runs), worst))]
    if trace := block.columns.get("trace_best"):
        lengths = np.diff(trace.offsets)
        pieces.append((runs.repeat(lengths), block["trace_evaluations"].values, trace.values))
        latest = trace.values[trace.offsets[1:][lengths > 0] - 1]
        final[lengths > 0] = (np.fmax if maximize else np.fmin)(final[lengths > 0], latest)
    pieces.append((runs, block["evaluations"], final))
    run, evaluations, values = map(np.concatenate, zip(*pieces, strict=True))
    evaluations = np.maximum(evaluations, 1)
    order = np.lexsort((evaluations, run))
    order = order[np.append((np.diff(run[order]) != 0) | (np.diff(evaluations[order]) != 0), True)]
    return evaluations[order], np.where(np.isfinite(values[order]), values[order], worst)


def _joined(*pieces: Any) -> pa.Buffer:
    """The text of each row's pieces, row after row."""
    texts = [piece if isinstance(piece, str) else pa.array(piece).cast(pa.string()) for piece in pieces]
    rows = pc.binary_join_element_wise(*texts, "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer()


def _data(evaluations: np.ndarray, values: np.ndarray) -> pa.Buffer:
    headers = pc.if_else(evaluations == 1, "evaluations raw_y\n", "")
    return _joined(headers, evaluations, " ", values, "\n")


def _entries(seeds: np.ndarray, evaluations: np.ndarray, values: np.ndarray) -> pa.Buffer:
    """Each run's object in the index, after a comma."""
    last = np.flatnonzero(np.append(evaluations[1:] == 1, True))
    changed = (evaluations == 1) | np.append(True, values[1:] != values[:-1])
    best = np.maximum.accumulate(np.where(changed, np.arange(len(values)), 0))[last]
    return _joined(
        *(',\n{"instance": 1, "seed": ', seeds, ', "evals": ', evaluations[last]),
        *(', "best": {"evals": ', evaluations[best], ', "y": ', values[best], ', "x": []}}'),
    )


def _configuration(reader: Reader, cell: int) -> str:
    manifest, labels = reader.manifest, reader.labels
    own = manifest.cells[cell]
    columns = manifest.axis_columns()
    axes = [
        f"{columns[axis]}={labels[columns[axis]][cell]}" for axis in manifest.algorithms[own.algorithm].axes
    ]
    return " ".join([own.algorithm, f"{own.slot}={own.generator}", *axes])


def _write_cell(reader: Reader, cell: int, folder: Path, worst: float) -> None:
    manifest = reader.manifest
    label = manifest.cells[cell].problem
    problem, number = manifest.problems[label], list(manifest.problems).index(label) + 1
    name, dimension = f"f{number}_{_file_name(label)}", _dimension(problem)
    path = f"data_{name}/IOHprofiler_f{number}_DIM{dimension}.dat"
    index = {
        "version": "0.3.3",
        "suite": "hpcevo",
        "function_id": number,
        "function_name": label,
        "maximization": problem.maximize,
        "algorithm": {"name": _configuration(reader, cell), "info": manifest.name},
        "attributes": ["evaluations", "raw_y"],
        "scenarios": [{"dimension": dimension, "path": path, "runs": []}],
    }
    opening, _, closing = json.dumps(index).rpartition("[]")
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    with (folder / path).open("wb") as data, (folder / f"IOHprofiler_{name}.json").open("wb") as entries:
        entries.write(f"{opening}[".encode())
        for count, block in enumerate(_results(reader, cell)):
            rows = _rows(block, worst, problem.maximize)
            data.write(_data(*rows))
            entries.write(_entries(block["seed"], *rows)[0 if count else 1 :])
        entries.write(f"\n]{closing}\n".encode())


def write_ioh(reader: Reader, directory: Path) -> None:
    """Cells without a result are left out."""
    worst = _worst_values(reader)
    folders: dict[str, int] = {}
    for cell in np.unique(reader.finished[:, 0]).tolist():
        if (problem := reader.manifest.cells[cell].problem) in worst:
            name = _configuration(reader, cell)
            number = folders.setdefault(name, len(folders) + 1)
            _write_cell(reader, cell, directory / f"{number:03}_{_file_name(name)}", worst[problem])
