"""A run prediction model: a rule list for each problem, in a text file that people can read and edit."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hpcevo.algorithms.observer import EARLY_GENERATION, Judge
from hpcevo.algorithms.stop_rules.rule_lists import Rule, RuleList, parse_rule
from hpcevo.core.errors import InputError, choose, within
from hpcevo.core.manifest import Manifest
from hpcevo.core.spans import joined
from hpcevo.core.textfile import read_text

FRUITFUL, FRUITLESS = "fruitful", "fruitless"
PREFIX = "early_"
"""Rules call an early change by the name of its column."""
MAX_BYTES = 2_000_000

Seeds = Sequence[Sequence[int]]
"""[start, stop) pairs."""

_HEADING = f"""\
# Rules that stop hopeless runs; a job uses them with cull = "FILE".
# {PREFIX}NAME is the change in NAME from generation 1 to {EARLY_GENERATION}.
# The first rule that holds decides.
"""
_BEFORE_COMMENT = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|[^#])*+')


@dataclass(frozen=True)
class Predictor:
    """One problem's rules, and what is known of their training."""

    rules: RuleList
    fingerprint: str = ""
    """That of the problem."""
    trained_seeds: Seeds = ()
    training_cpu_seconds: float = 0.0
    restart_after: int | None = None
    """The rival: the fixed number of generations that did best on the same training runs."""


@dataclass(frozen=True)
class Model:
    algorithm: str
    predictors: dict[str, Predictor]
    """By the label of the problem."""

    @property
    def fingerprint(self) -> str:
        """A hash of all that decides a run's fate, which comments, layout and the training's cost do not."""
        rules = {label: [str(rule) for rule in p.rules.rules] for label, p in self.predictors.items()}
        return hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()[:16]

    def predictor(self, problem_label: str) -> Predictor:
        with within("the model has no rules for this problem"):
            return self.predictors[choose(problem_label, self.predictors, "problem")]

    def judge(self, problem_label: str) -> Judge | None:
        """What an Observer asks whether a run may go on, or None if no rule stops any."""
        rules = self.predictor(problem_label).rules
        return partial(_goes_on, rules) if any(rule.label == FRUITLESS for rule in rules.rules) else None

    def check(self, manifest: Manifest) -> None:
        """Raise InputError unless the model suits this sweep, and has seen none of its seeds."""
        if self.algorithm.casefold() != manifest.algorithm.name.casefold():
            raise InputError(
                f"the model is for the algorithm {self.algorithm!r}, not {manifest.algorithm.name!r}"
            )
        seeds: dict[str, set[tuple[int, int]]] = {}
        for cell in manifest.cells:
            seeds.setdefault(cell.problem, set()).update((start, stop) for start, stop in cell.seeds)
        for label, wanted in seeds.items():
            predictor = self.predictor(label)
            with within(label):
                for name in predictor.rules.names():
                    choose(name, early_columns(manifest), "early change")
                problem = manifest.problems[label]
                if predictor.fingerprint not in ("", problem.fingerprint, *problem.released):
                    raise InputError(
                        "the model was trained on other data of this name; "
                        "train it again, or delete its `fingerprint` line to use it all the same"
                    )
                _refuse_overlap(predictor.trained_seeds, wanted)


def early_columns(manifest: Manifest) -> list[str]:
    """The columns that hold a sweep's early changes."""
    return [
        name
        for name, column in manifest.columns.items()
        if name.startswith(PREFIX) and column.dtype == "float64" and not column.ragged
    ]


def _goes_on(rules: RuleList, early: Mapping[str, float]) -> bool:
    return rules.label({f"{PREFIX}{name}".casefold(): value for name, value in early.items()}) == FRUITFUL


def _refuse_overlap(trained: Seeds, wanted: Iterable[tuple[int, int]]) -> None:
    both = [(max(a, c), min(b, d)) for a, b in joined(wanted) for c, d in trained if a < d and c < b]
    if both:
        raise InputError(
            f"seeds {seeds_text(both[:5])} overlap those that the model was trained on; "
            f"use others, as with --set first_seed={trained[-1][1]}"
        )


def seeds_text(seeds: Seeds) -> str:
    return ", ".join(f"{start}-{stop - 1}" if stop > start + 1 else str(start) for start, stop in seeds)


def _seeds(text: str) -> Seeds:
    spans = []
    for span in text.split(","):
        ends = [int(end) for end in span.replace("–", "-").split("-", 1)]
        if ends[0] > ends[-1]:
            raise ValueError(span)
        spans.append((ends[0], ends[-1] + 1))
    return joined(spans)


def _positive(kind: type, text: str) -> Any:
    value = kind(text)
    if not 0 < value < 1e18:
        raise ValueError(text)
    return value


def _unquoted(text: str) -> str:
    return json.loads(text) if text.startswith('"') else text


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[\w.+-]+", name) else json.dumps(name)


# How each key's value is read, and an example of one.
_KEYS: dict[str, tuple[Callable[[str], Any], str]] = {
    "algorithm": (_unquoted, "ge"),
    "problem": (_unquoted, "lorenz-y"),
    "fingerprint": (str.lower, "0123456789abcdef"),
    "trained_seeds": (_seeds, "0-499, 700"),
    "training_cpu_seconds": (partial(_positive, float), "12.5"),
    "restart_after": (partial(_positive, int), "40"),
}


def _setting(line: str) -> tuple[str, Any]:
    key, colon, value = (part.strip() for part in line.partition(":"))
    if not colon:
        raise InputError(f"expected 'key: value', or a rule that starts with IF or ELSE, not {line!r:.80}")
    key = choose(key, _KEYS, "key")
    read, example = _KEYS[key]
    try:
        if value:
            return key, read(value)
    except ValueError:
        pass
    raise InputError(f"{key} takes a value such as {example!r}, not {value!r:.80}")


def _rule(line: str, earlier: list[Rule]) -> Rule:
    rule = parse_rule(line)
    if earlier and not earlier[-1].terms:
        raise InputError("no run reaches this rule, since it follows the ELSE rule")
    terms = tuple(dataclasses.replace(term, name=term.name.casefold()) for term in rule.terms)
    return Rule(terms, choose(rule.label, (FRUITFUL, FRUITLESS), "class"))


def _take_line(line: str, top: dict[str, Any], sections: dict[str, dict[str, Any]]) -> None:
    """Add a line to the settings at the top, or to the latest problem's section."""
    is_rule = line.split()[0].upper() in ("IF", "ELSE")
    key, value = ("rules", "") if is_rule else _setting(line)
    if key == "problem":
        if value in sections:
            raise InputError(f"the problem {value!r} is given twice")
        sections[value] = {"rules": []}
        return
    if key != "algorithm" and not sections:
        raise InputError("a 'problem: NAME' line must come before this one")
    section = top if key == "algorithm" else sections[next(reversed(sections))]
    if is_rule:
        section["rules"].append(_rule(line, section["rules"]))
    elif key in section:
        raise InputError(f"{key} is given twice")
    else:
        section[key] = value


def parse_model(text: str) -> Model:
    """The model in a text, or an InputError that names the line."""
    top: dict[str, Any] = {}
    sections: dict[str, dict[str, Any]] = {}
    for number, whole in enumerate(text.split("\n"), 1):
        if line := _BEFORE_COMMENT.findall(whole)[0].strip():
            with within(f"line {number}"):
                _take_line(line, top, sections)
    if not top or not sections:
        raise InputError("a model needs an 'algorithm: NAME' line, a 'problem: NAME' line and rules")
    for label, section in sections.items():
        if not section["rules"] or section["rules"][-1].terms:
            raise InputError(f"the rules of {label!r} must end with 'ELSE {FRUITFUL}' or 'ELSE {FRUITLESS}'")
        section["rules"] = RuleList(tuple(section["rules"]))
    return Model(top["algorithm"], {label: Predictor(**section) for label, section in sections.items()})


def read_model(path: Path | str) -> Model:
    """The model in a file."""
    with within(str(path)):
        return parse_model(read_text(Path(path), MAX_BYTES))


def model_text(model: Model, findings: Mapping[str, list[str]], remarks: Mapping[str, list[str]]) -> str:
    """The model's file. By problem, `findings` are comments on all its rules, and `remarks` one on each."""
    lines = [_HEADING, f"algorithm: {_quoted(model.algorithm)}"]
    for label, predictor in model.predictors.items():
        settings = {
            "problem": _quoted(label),
            "fingerprint": predictor.fingerprint,
            "trained_seeds": seeds_text(predictor.trained_seeds),
            "training_cpu_seconds": predictor.training_cpu_seconds,
            "restart_after": predictor.restart_after,
        }
        lines += ["", *(f"{key}: {value}" for key, value in settings.items() if value)]
        lines += [
            f"{rule}  # {remark}" for rule, remark in zip(predictor.rules.rules, remarks[label], strict=True)
        ]
        lines += [f"# {finding}" for finding in findings[label]]
    return "\n".join(lines) + "\n"
