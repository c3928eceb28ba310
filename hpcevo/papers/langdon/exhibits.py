"""The report's sections on random programs: the paper's two figures, and a test of each generator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hpcevo.algorithms.base import Exhibit
from hpcevo.algorithms.random_programs import RandomPrograms
from hpcevo.analysis.grouping import grouped
from hpcevo.analysis.intervals import mcdiarmid_gap
from hpcevo.papers.langdon.theory import Walk
from hpcevo.problems.machine import Machine
from hpcevo.report.exhibits import Evidence
from hpcevo.report.figures.style import COLOURS, MARKERS, WIDTH, literal

FALSE_ALARM = 0.001
"""The most that the chance can be of flagging anything in a report whose generators are all perfect."""
MOST_LINES = len(COLOURS)
MOST_FINDINGS = 20
DECIMALS = 12
"""Past these, an exact distance is rounding error."""


@dataclass(frozen=True)
class Measured:
    """The distances that one cell's runs measured."""

    machine: Machine
    slot: str
    generator: str
    programs: int
    rows: list[int]
    """Where they are among all runs."""
    independent: int
    """How many of them count as independent: one, if they share an unseeded slot's draws."""
    lengths: list[int]
    distances: np.ndarray
    """The mean of the runs' distances at each length."""

    @property
    def walk(self) -> Walk:
        return Walk(self.machine.model, self.machine.writable, self.machine.outputs)


def _samples(runs: pd.DataFrame, cells: pd.DataFrame, read: Callable[[str], list[Any]]) -> list[Measured]:
    lengths, distances = read("lengths"), read("distances")
    complete = runs.status.isin(["solved", "limit"]).to_numpy()
    samples = []
    records = cells.to_dict("records")
    for index, places in sorted(runs.groupby("cell").indices.items()):
        if rows := places[complete[places]].tolist():
            cell = records[index]
            options = dict(cell["problem_options"])
            all_seeded = "seeded" not in cell or len(cell["seeded"].split("+")) == len(RandomPrograms.slots)
            sample = Measured(
                Machine(label=cell["problem"], model=options.pop("name"), **options),
                cell["slot"],
                cell["generator"],
                cell["parameters"]["programs"],
                rows,
                len(rows) if all_seeded else 1,
                lengths[rows[0]].tolist(),
                np.mean([distances[row] for row in rows], axis=0),
            )
            samples.append(sample)
    return samples


@lru_cache(maxsize=64)
def _expected(walk: Walk, lengths: tuple[int, ...], programs: int) -> np.ndarray:
    """All the generators at one setting share it."""
    return walk.expected(lengths, programs)


def _check(sample: Measured, comparisons: int) -> dict[str, Any]:
    """Compare the distances with their exact means, at the length where they are furthest apart.

    One program moves a run's distance by at most 1/programs. McDiarmid's inequality then limits the noise,
    with no assumption about its distribution.
    """
    expected = _expected(sample.walk, tuple(sample.lengths), sample.programs)
    allowed = mcdiarmid_gap(sample.programs * sample.independent, FALSE_ALARM / comparisons)
    gaps = np.abs(sample.distances - expected)
    worst = int(gaps.argmax())
    return {
        "problem": sample.machine.label,
        "slot": sample.slot,
        "generator": sample.generator,
        "programs": sample.programs * len(sample.rows),
        "worst length": sample.lengths[worst],
        "sampled": sample.distances[worst],
        "exact": sample.walk.exact([sample.lengths[worst]])[0],
        "exact with sampling bias": expected[worst],
        "allowed gap": allowed,
        "verdict": "flagged" if gaps[worst] > allowed else "agrees",
    }


def _generator_test(samples: list[Measured]) -> Exhibit:
    comparisons = sum(len(sample.lengths) for sample in samples)
    checks = [_check(sample, comparisons) for sample in samples]
    flagged = [check for check in checks if check["verdict"] == "flagged"]
    findings = [
        f"Flagged: {c['generator']} ({c['slot']}) disagrees with the exact distances on {c['problem']}. "
        f"At length {c['worst length']:,} it gives {c['sampled']:.4f}, where a perfect generator gives "
        f"{c['exact with sampling bias']:.4f} ± {c['allowed gap']:.4f}."
        for c in flagged[:MOST_FINDINGS]
    ]
    findings.append(
        f"The sampled distances agree with the exact values, within their noise, in "
        f"{len(checks) - len(flagged)} of {len(checks)} cells."
    )
    return Exhibit(
        "exact-distances",
        "Generators against the exact distances",
        findings,
        table=pd.DataFrame(checks).round(DECIMALS),
    )


def _draw_distances(axes: Axes, samples: list[Measured]) -> None:
    floors = [sample.walk.noise_floor(sample.programs) for sample in samples]
    for sample, floor, colour, marker in zip(samples, floors, COLOURS, MARKERS, strict=False):
        style: dict[str, Any] = {"color": colour, "linewidth": 0.8}
        label = literal(sample.machine.label, 30)
        axes.plot(sample.lengths, sample.distances, marker, markersize=2.2, label=label, **style)
        axes.plot(sample.lengths, sample.walk.exact(sample.lengths), "-", **style)
        axes.plot(sample.lengths, [sample.walk.bound(length) for length in sample.lengths], "--", **style)
        axes.axhline(floor, linestyle=":", **style)
    axes.set(
        yscale="log", ylim=(min(floors) / 3, 1.3), xlabel="program length", ylabel="distance from uniform"
    )
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _output_exhibit(samples: list[Measured]) -> Exhibit:
    models = list(dict.fromkeys(sample.machine.model for sample in samples))
    figure = Figure(figsize=(WIDTH, 2.3 * len(models) + 0.4), layout="constrained")
    for model, (axes,) in zip(models, figure.subplots(len(models), squeeze=False), strict=True):
        _draw_distances(axes, [sample for sample in samples if sample.machine.model == model][:MOST_LINES])
        axes.set_title(f"The {model} machine")
    styles = {"exact": "-", "upper bound": "--", "noise floor": ":"}
    keys = [Line2D([], [], color="grey", label="sampled", ls="", marker=".")]
    keys += [Line2D([], [], color="grey", label=label, ls=style) for label, style in styles.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    table = pd.DataFrame(
        {
            "problem": sample.machine.label,
            "generator": sample.generator,
            "length": sample.lengths[-1],
            "sampled": sample.distances[-1],
            "exact": sample.walk.exact(sample.lengths[-1:])[0],
            "bound": sample.walk.bound(sample.lengths[-1]),
            "noise floor": sample.walk.noise_floor(sample.programs),
        }
        for sample in samples
    )
    return Exhibit("output-convergence", "Convergence of outputs", figure=figure, table=table.round(DECIMALS))


def _draw_functions(axes: Axes, sample: Measured, shares: np.ndarray) -> None:
    always_on = shares.shape[1] - 1
    named = {0: ("always off", "-"), always_on: ("always on", "--"), always_on & 0xAAAA: ("identity D0", "-")}
    others = [table for table in np.argsort(-shares.sum(axis=0)) if table not in named][:64]
    seen = np.where(shares > 0, shares, np.nan)
    axes.plot(sample.lengths, seen[:, others], color="0.75", linewidth=0.7)[0].set_label(
        "each other function"
    )
    for table, (label, style) in named.items():
        axes.plot(sample.lengths, seen[:, table], style, label=label)
    axes.set(yscale="log", xlabel="program length", ylabel="share of programs")
    axes.set_title(literal(sample.machine.label, 30))


def _function_exhibit(samples: list[Measured], counts: list[np.ndarray]) -> Exhibit:
    """The figure is of the smallest memory, as the paper's is."""
    least = min(sample.machine.memory for sample in samples)
    figure = Figure(figsize=(WIDTH, 3.0), layout="constrained")
    drawn = min(3, sum(sample.machine.memory == least for sample in samples))
    panels = list(figure.subplots(1, drawn, sharey=True, squeeze=False)[0])
    findings = []
    for sample in samples[:MOST_FINDINGS]:
        total = np.sum([counts[row] for row in sample.rows], axis=0).reshape(len(sample.lengths), -1)
        shares = total / total.sum(axis=1, keepdims=True)
        if sample.machine.memory == least and panels:
            _draw_functions(panels.pop(0), sample, shares)
        findings.append(
            f"{sample.machine.label}: {shares[-1, 1:-1].sum():.2%} of the programs of length "
            f"{sample.lengths[-1]:,} compute a function that is not constant."
        )
    keys = figure.axes[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=4)
    return Exhibit("function-convergence", "Convergence of functions", findings, figure)


def program_exhibits(evidence: Evidence) -> list[Exhibit]:
    """The figures show each problem's longest programs from the baseline generator."""
    samples = _samples(evidence.runs, evidence.cells, evidence.read)
    if not samples:
        return []
    chosen = [
        max(own, key=lambda sample: (sample.slot == "baseline", sample.lengths[-1], sample.programs))
        for own in grouped(samples, lambda sample: sample.machine.label).values()
    ]
    exhibits = [_generator_test(samples), _output_exhibit(chosen)]
    if computing := [s for s in chosen if s.machine.model == "boolean" and s.machine.inputs]:
        computing.sort(key=lambda sample: sample.machine.memory)
        exhibits.append(_function_exhibit(computing, evidence.read("function_counts")))
    return exhibits
