"""An analysis as flat records of JSON values, one for each cell or for each level of a factor."""

import math
from typing import Any

from hpcevo.analysis.answers import Analysis, CellResult, Judged, LevelResult
from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.design import GENERATOR, factor_name
from hpcevo.analysis.intervals import Estimate
from hpcevo.core.manifest import Manifest
from hpcevo.store.labels import cell_labels


def _estimate(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _summary(result: CellResult) -> dict[str, Any]:
    summary = result.summary
    return {
        "runs": summary.runs,
        "solved": summary.solved,
        "culled": summary.culled,
        "non_finite": summary.non_finite,
        "failed": result.sample.failed,
        "waiting": result.sample.waiting,
        **_estimate("success", summary.success),
        "mean": summary.mean.value,
        "standard_error": summary.standard_error,
        "ci_low": summary.mean.low,
        "ci_high": summary.mean.high,
        "capped": summary.capped,
        "median": summary.median,
        "median_capped": summary.median_capped,
        "evaluations_to_success": summary.evaluations_to_success,
    }


def _comparison(result: Judged) -> dict[str, Any]:
    test = result.comparison
    costs = test and test.costs
    return {
        "verdict": result.verdict,
        "no_verdict_reason": result.obstacle.value if result.obstacle else None,
        "basis": test and test.basis,
        "pairs": test and test.pairs,
        **_estimate("effect", test.effect if test else Estimate()),
        **_estimate("generations_ratio", costs.generations if costs else Estimate()),
        **_estimate("evaluations_ratio", costs.evaluations if costs else Estimate()),
        "p": test and test.p,
        "p_adjusted": test and test.p_adjusted,
        "p_equivalence_adjusted": test and test.p_equivalence_adjusted,
        "seeds_needed": test and test.seeds_needed,
    }


def _interaction(test: Comparison | None) -> dict[str, Any]:
    return {
        **_estimate("interaction", test.effect if test else Estimate()),
        "interaction_p_adjusted": test and test.p_adjusted,
        "interaction_verdict": test and test.verdict,
    }


def _labels(manifest: Manifest) -> dict[str, list[Any]]:
    """A swept parameter is None in the cells of an algorithm that lacks it."""
    labels = {name: values.tolist() for name, values in cell_labels(manifest).items()}
    for axis, name in manifest.axis_columns().items():
        for place, (cell, value) in enumerate(zip(manifest.cells, labels[name], strict=True)):
            lacks = axis not in cell.parameters and manifest.parameter(cell, axis) is None
            if lacks or (isinstance(value, float) and math.isnan(value)):
                labels[name][place] = None
    return labels


def cell_records(analysis: Analysis) -> list[dict[str, Any]]:
    """What a cell lacks is None, never NaN."""
    manifest = analysis.manifest
    combined = any(result.is_combination for result in analysis.cells)
    labels = _labels(manifest)
    records = []
    for result in analysis.cells:
        findings = {
            "measure": analysis.measure.name,
            "mean_of": analysis.measure.shown,
            **_summary(result),
            **_comparison(result),
        }
        if combined:
            findings |= _interaction(result.interaction)
        if manifest.seeding == "varied":
            findings = {"seeded": "+".join(result.cell.seeded)} | findings
        # A user's parameter may be called `p` or `mean`.
        names = {
            f"parameter_{k}" if k in findings else k: values[result.index] for k, values in labels.items()
        }
        records.append(names | findings | {f"draws_{slot}": mean for slot, mean in result.draws.items()})
    return records


def _level_record(result: LevelResult, analysis: Analysis) -> dict[str, Any]:
    contrast, test = result.contrast, result.comparison
    names: dict[str, Any] = {"problem": "all" if result.problem is None else result.problem}
    if result.factor == GENERATOR:
        names["slot"] = contrast.slot
        if analysis.manifest.seeding == "varied":
            names["seeded"] = "+".join(contrast.seeded)
    return {
        **names,
        "level": contrast.level,
        "reference": contrast.reference,
        "measure": analysis.measure.name,
        **_comparison(result),
        "matches": len(result.matches),
        "pools": [factor_name(factor) for factor in test.p_dependence] if test else [],
        "depends_on": [factor_name(factor) for factor in test.depends_on] if test else [],
        "identical": test is not None and test.identical,
    }


def level_records(analysis: Analysis) -> list[dict[str, Any]]:
    """Those of all its factors, of which an answer to a `Question` has one."""
    return [_level_record(result, analysis) for results in analysis.factors.values() for result in results]
