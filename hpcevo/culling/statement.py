"""Accounts as text for people, and as JSON."""

import dataclasses
import json
import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from hpcevo.culling.accounting import MIN_SUCCESSES, Account, Estimate, Policy

_HEADER = ("", "stopped", "solved", "lost", "successes a CPU-hour", "gain")
_LEGEND = (
    "Brackets hold 95% intervals. The gain is the successes a CPU-hour over those without culling. "
    "A stopped run's CPU time is an estimate, whose error the intervals leave out. "
    "The cut-off in hindsight (*) is chosen on these very runs, which flatters it."
)
_WIDTH = 100


def _amount(value: float) -> str:
    if math.isinf(value):
        return "never"
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def _shown(estimate: Estimate, is_ratio: bool = False) -> str:
    if math.isnan(estimate.value):
        return "-"
    value, low, high = (f"{number:.2f}" if is_ratio else _amount(number) for number in estimate)
    return value if math.isnan(estimate.low) else f"{value} [{low}, {high}]"


def _row(name: str, policy: Policy) -> tuple[str, ...]:
    counts = (f"{count:,}" for count in (policy.stopped, policy.successes, policy.successes_lost))
    gain = _shown(policy.gain, is_ratio=True) if policy.stopped else ""
    return (name, *counts, _shown(policy.successes_per_cpu_hour), gain)


def _table(account: Account) -> Iterator[str]:
    rows = [_HEADER, _row("no culling", account.unculled), _row("culling", account.culled)]
    for policy, mark in ((account.restart, ""), (account.restart_in_hindsight, " *")):
        if policy:
            rows.append(_row(f"restart after {policy.generation}{mark}", policy))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *entries in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, entries, widths[1:], strict=True)]).rstrip()


def _by_interval(ratio: Estimate, above: str, below: str, neither: str) -> str:
    return above if ratio.low > 1 else below if ratio.high < 1 else neither


def verdicts(account: Account) -> Iterator[str]:
    """What the account shows, in sentences."""
    gain, ratio = account.culled.gain, account.culled_over_restart
    if not account.culled.stopped:
        yield "The model stops no run, so culling does not pay."
    elif math.isnan(gain.low):
        yield f"Fewer than {MIN_SUCCESSES} seeds gave a success, which is too few for a verdict."
    else:
        yield _by_interval(gain, "Culling pays.", "Culling does not pay.", "Culling is not shown to pay.")
    if math.isnan(gain.low):
        return
    if not math.isnan(ratio.value):
        rival = account.restart or account.restart_in_hindsight
        relation = _by_interval(ratio, "is better than", "is worse than", "cannot be told from")
        yield f"It {relation} restarting after {rival.generation}: {_shown(ratio, True)} times its rate."
    if account.training_cpu_seconds:
        cost, runs = (
            f"The training's {_amount(account.training_cpu_seconds)} CPU seconds",
            account.break_even_runs,
        )
        yield (
            f"{cost} are never repaid."
            if math.isinf(runs.value)
            else f"{cost} are repaid after {_shown(runs)} runs."
        )


def _title(account: Account) -> str:
    timed = f"{account.timed_runs} of them" if account.timed_runs else "none"
    even = "" if account.timed_runs else ", so all generations are taken to cost the same"
    return f"{account.problem}: {account.runs:,} held-out runs, {timed} timed by generation{even}"


def as_text(accounts: Sequence[Account]) -> str:
    lines = []
    for account in accounts:
        lines += [
            _title(account),
            *_table(account),
            *verdicts(account),
            "",
        ]
    return "\n".join([*lines, textwrap.fill(_LEGEND, _WIDTH)])


def _plain(value: Any) -> Any:
    """JSON has neither NaN nor infinity, so both become null."""
    if isinstance(value, Estimate):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(accounts: Sequence[Account]) -> str:
    objects = [_plain(dataclasses.asdict(a)) | {"verdicts": list(verdicts(a))} for a in accounts]
    return json.dumps(objects, indent=2)
