"""An analysis as flat records of JSON values, one for each cell."""

import math
from typing import Any

from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.intervals import Estimate
from hpcevo.analysis.sweep import Analysis, CellResult
from hpcevo.store.labels import cell_labels


def _estimate(name: str, estimate: Estimate) -> dict[str, Any]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))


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


def _comparison(test: Comparison | None) -> dict[str, Any]:
    return {
        "basis": test and test.basis,
        "pairs": test and test.pairs,
        **_estimate("effect", test.effect if test else Estimate()),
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


def _findings(result: CellResult, measure: str, combined: bool) -> dict[str, Any]:
    findings = {
        "measure": measure,
        **_summary(result),
        "verdict": result.verdict,
        "no_verdict_reason": result.obstacle.value if result.obstacle else None,
        **_comparison(result.comparison),
        **(_interaction(result.interaction) if combined else {}),
    }
    return {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in findings.items()}


def cell_records(analysis: Analysis) -> list[dict[str, Any]]:
    """What a cell lacks is None, never NaN."""
    manifest = analysis.manifest
    combined = any(result.is_combination for result in analysis.cells)
    labels = {name: values.tolist() for name, values in cell_labels(manifest).items()}
    records = []
    for result in analysis.cells:
        findings = _findings(result, manifest.measure, combined)
        if manifest.seeding == "varied":
            findings = {"seeded": "+".join(result.cell.seeded)} | findings
        # A user's parameter may be called `p` or `mean`.
        names = {
            f"parameter_{k}" if k in findings else k: values[result.index] for k, values in labels.items()
        }
        records.append(names | findings | {f"draws_{slot}": mean for slot, mean in result.draws.items()})
    return records
