"""Ordered lists of IF-THEN rules over named numbers, and their one-line text."""

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcevo.core.errors import InputError

_COMPARISONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "−": "-"})
_MIRRORED = str.maketrans("<>", "><")


@dataclass(frozen=True)
class Term:
    """One comparison. It never holds for NaN."""

    name: str
    sign: str
    threshold: float

    def holds(self, values: Mapping[str, Any]) -> Any:
        return _COMPARISONS[self.sign](values[self.name], self.threshold)

    def __str__(self) -> str:
        return f"{self.name} {self.sign} {self.threshold!r}"


@dataclass(frozen=True)
class Rule:
    """Gives `label` where all its terms hold. A list ends with the rule that has none."""

    terms: tuple[Term, ...]
    label: str

    def __str__(self) -> str:
        if not self.terms:
            return f"ELSE {self.label}"
        return f"IF {' AND '.join(map(str, self.terms))} THEN {self.label}"


@dataclass(frozen=True)
class RuleList:
    """The first rule that holds decides."""

    rules: tuple[Rule, ...]

    def names(self) -> list[str]:
        """The values that it looks at."""
        return sorted({term.name for rule in self.rules for term in rule.terms})

    def trimmed(self) -> RuleList:
        """Without the last rules that agree with the default one, and so change nothing."""
        rules = list(self.rules)
        while len(rules) > 1 and rules[-2].label == rules[-1].label:
            del rules[-2]
        return RuleList(tuple(rules))

    def label(self, values: Mapping[str, float]) -> str:
        """The label of one case."""
        return next(rule.label for rule in self.rules if all(term.holds(values) for term in rule.terms))

    def deciders(self, columns: Mapping[str, np.ndarray], cases: int) -> np.ndarray:
        """The index of the rule that decides each of many cases."""
        found = np.zeros(cases, int)
        for index, rule in reversed(list(enumerate(self.rules))):
            covered = np.ones(cases, bool)
            for term in rule.terms:
                covered &= term.holds(columns)
            found[covered] = index
        return found

    def labels(self, columns: Mapping[str, np.ndarray], cases: int) -> np.ndarray:
        """The label of each of many cases."""
        return np.array([rule.label for rule in self.rules])[self.deciders(columns, cases)]


def _number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return None if math.isnan(value) else value


def _terms(text: str) -> list[Term]:
    """The terms of `x <= 2`, `2 >= x` or `1 < x <= 2`."""
    parts = [part.strip() for part in re.split(r"([<>]=?)", text.translate(_SIGNS))]
    terms = []
    for left, sign, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        before, after = _number(left), _number(right)
        if left and before is None and after is not None:
            terms.append(Term(left, sign, after))
        elif right and after is None and before is not None:
            terms.append(Term(right, sign.translate(_MIRRORED), before))
    if not terms or len(terms) != len(parts) // 2:
        raise InputError(
            f"{text.strip()!r:.80} does not compare a name with a number, as in 'early_best <= -0.5' "
            "(the signs are <, <=, > and >=, and AND joins comparisons)"
        )
    return terms


def parse_rule(text: str) -> Rule:
    """The rule on a line, whose words may be in any letter case."""
    words = text.split()
    keywords = [word.upper() for word in words]
    if len(words) == 2 and keywords[0] == "ELSE":
        return Rule((), words[1])
    if len(words) < 4 or (keywords[0], keywords[-2]) != ("IF", "THEN"):
        raise InputError(f"expected 'IF comparisons THEN class' or 'ELSE class', not {text!r:.80}")
    comparisons = re.split(r" AND ", " ".join(words[1:-2]), flags=re.IGNORECASE)
    return Rule(tuple(term for comparison in comparisons for term in _terms(comparison)), words[-1])
