"""Tables of what the runs drew, found and failed with, and of where they come from."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hpcevo.analysis.answers import Analysis, CellResult
from hpcevo.analysis.grouping import grouped
from hpcevo.analysis.reading import read_rows
from hpcevo.analysis.runs import FAILED, losses
from hpcevo.core.manifest import Manifest
from hpcevo.core.record import Column
from hpcevo.report.names import arrangement_name, place_name, setting_name, value_text
from hpcevo.report.numbers import NONE, number
from hpcevo.report.tables import Table, make_table
from hpcevo.store import Launch, Reader

_CANDIDATES = 8
_FORMULAS = 3
_LONGEST_TEXT = 400
_COMMON_NUMBERS = ("best_fitness", "cpu_seconds")


def draw_tables(analysis: Analysis, cells: Sequence[CellResult]) -> Iterator[Table]:
    """What the baseline takes from each slot, for each problem and setting."""
    manifest = analysis.manifest
    baselines = [result for result in cells if result.is_baseline and result.sample]
    places = grouped(baselines, lambda result: place_name(result.cell, manifest))
    for unit in ("run", "generation") if places else ():
        rows = []
        for place, results in places.items():
            result = max(results, key=lambda each: len(each.cell.seeded))
            units = 1 if unit == "run" else max(1, analysis.runs.generations[result.sample.rows].mean())
            means = {
                slot: NONE if mean is None else number(mean / units) for slot, mean in result.draws.items()
            }
            rows.append({"problem ": place} | means)
        title = f"Mean values drawn in a {unit}, with {manifest.baseline} in every slot"
        yield make_table(f"draws-a-{unit}", title, rows, 1)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def _best_rows(analysis: Analysis, results: Sequence[CellResult], maximize: bool) -> np.ndarray:
    rows = np.concatenate([result.sample.rows for result in results])
    loss = losses(analysis.runs.best_fitness[rows], maximize)
    best = np.argsort(loss, kind="stable")[:_CANDIDATES]
    return rows[best[np.isfinite(loss[best])]]


def _own_numbers(manifest: Manifest) -> list[str]:
    """The columns of single real numbers that the algorithms declare."""
    return [
        name
        for name, column in manifest.columns.items()
        if column == Column("float64") and name not in _COMMON_NUMBERS and not name.startswith("early_")
    ]


def _best_solutions(
    reader: Reader, analysis: Analysis, problem: str, results: Sequence[CellResult]
) -> list[dict]:
    manifest, runs = analysis.manifest, analysis.runs
    info = manifest.problems[problem]
    found: dict[str, dict[str, str]] = {}
    for row in _best_rows(analysis, results, info.maximize):
        record = reader.record(int(runs.cell[row]), int(runs.seed[row])) or {}
        cell, solution = manifest.cells[record["cell"]], record["solution"]
        if info.symbols:
            from hpcevo.report.formulas import simplify

            solution = simplify(solution, list(info.symbols))
        run = [arrangement_name(cell, manifest), f"seed {record['seed']}", setting_name(cell, manifest)]
        entries = {
            "problem": problem,
            "solution": _cut(solution),
            "run": ", ".join(filter(None, run)),
            "fitness": number(record["best_fitness"], 4),
        }
        for name in _own_numbers(manifest):
            entries[name.replace("_", " ") + " "] = number(record[name], 4)
        if solution:
            found.setdefault(solution, entries)
        if len(found) == (_FORMULAS if info.symbols else 1):
            break
    return list(found.values())


def solution_tables(
    reader: Reader, analysis: Analysis, problems: Mapping[str, Sequence[CellResult]]
) -> Iterator[Table]:
    """The best distinct solutions of each of these problems, and what their variables stand for."""
    rows = [row for each in problems.items() for row in _best_solutions(reader, analysis, *each)]
    filled = {key for row in rows for key, text in row.items() if text != NONE}
    rows = [{key: text for key, text in row.items() if key in filled} for row in rows]
    if rows:
        yield make_table("solutions", "The best solutions of each problem", rows, 3)
    names = [
        {"problem": problem, "name in solutions": symbol, "column": column}
        for problem in problems
        for symbol, column in analysis.manifest.problems[problem].symbols.items()
        if symbol != column
    ]
    if names:
        yield make_table("names", "Columns that solutions call by another name", names, 3)


def failure_tables(reader: Reader, analysis: Analysis) -> Iterator[Table]:
    """The commonest messages of failed runs, each with one run to replay."""
    if not len(failed := np.flatnonzero(analysis.runs.status == FAILED)):
        return
    manifest, block = analysis.manifest, read_rows(reader, ["message"], failed)
    rows = []
    for message, runs in Counter(block["message"]).most_common(10):
        first = block.record(int(np.argmax(block["message"] == message)))
        cell = manifest.cells[first["cell"]]
        example = f"{place_name(cell, manifest)}, {arrangement_name(cell, manifest)}, seed {first['seed']}"
        rows.append({"message": _cut(message), "first run": example, "runs": f"{runs:,}"})
    yield make_table("failures", "Why runs failed", rows, 2)


def _pairs(table: Mapping[str, object]) -> str:
    return ", ".join(f"{key} = {value_text(value)}" for key, value in table.items() if value is not None)


def _launch(launch: Launch) -> dict[str, str]:
    hosts = ", ".join(launch.hosts[:4]) + (
        f" and {len(launch.hosts) - 4} more" if len(launch.hosts) > 4 else ""
    )
    return {
        "started (UTC)": time.strftime("%Y-%m-%d %H:%M", time.gmtime(launch.started)),
        "hosts": hosts + (f" (Slurm job {launch.slurm_job})" if launch.slurm_job else ""),
        "instruction sets": ", ".join(launch.instruction_sets),
        "versions": ", ".join(f"{name} {version}" for name, version in launch.versions.items()),
        "ranks": f"{launch.ranks:,}",
        "workers": f"{launch.workers:,}",
        "threads": f"{launch.threads:,}",
        "runs": f"{launch.runs:,}",
    }


def provenance_tables(
    manifest: Manifest, cells: Sequence[CellResult], launches: Sequence[Launch]
) -> Iterator[Table]:
    """Of the algorithms, problems and generators that these cells have."""
    first = {(result.cell.problem, result.cell.algorithm): result.cell for result in reversed(cells)}
    heading = "parameters at its first setting" if manifest.axes else "parameters"
    labels = {algorithm for _, algorithm in first}
    algorithms = [
        {
            "label": label,
            "algorithm": info.name,
            "options": _pairs(info.options),
            "revision": str(info.revision),
        }
        for label, info in manifest.algorithms.items()
        if label in labels
    ]
    yield make_table("algorithms", "Algorithms", algorithms, 3)
    problems = [
        {
            "problem": problem,
            **({"algorithm": algorithm} if len(manifest.algorithms) > 1 else {}),
            "hash of its data": manifest.problems[problem].fingerprint,
            "options": _pairs(manifest.problems[problem].options),
            heading: _pairs(first[problem, algorithm].parameters),
        }
        for problem, algorithm in dict.fromkeys((r.cell.problem, r.cell.algorithm) for r in cells)
    ]
    yield make_table("problems", "Problems", problems, len(problems[0]))
    used = {label for result in cells for label in result.cell.generators.values()}
    generators = [
        {
            "label": label,
            "generator": info.name,
            "options": _pairs(info.options),
            "revision": str(info.revision),
        }
        for label, info in manifest.generators.items()
        if label in used
    ]
    yield make_table("generators", "Generators", generators, 3)
    if launches:
        yield make_table("launches", "Launches", [*map(_launch, launches)], 4)


def job_text(manifest: Manifest) -> str:
    return json.dumps(manifest.job, indent=2, ensure_ascii=False)
