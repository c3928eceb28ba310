"""Recognises a user's code in a stored sweep, and explains how it differs if it does."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hpcevo.core.identity import hashed_revision
from hpcevo.core.manifest import AlgorithmInfo, GeneratorInfo, Manifest, ProblemInfo

type Info = AlgorithmInfo | GeneratorInfo | ProblemInfo

_NAMING_OPTIONS = ("name", "function", "constraints", "files", "revision")


def _hash_of(info: Info) -> str:
    return info.fingerprint if isinstance(info, ProblemInfo) else str(info.revision)


def _same_code(old: Info, new: Info) -> bool:
    if old.code is None or new.code is None:
        return _hash_of(old) in new.released or _hash_of(new) in old.released
    return sorted(old.code.values()) == sorted(new.code.values())


def accepting_revision(stored: ProblemInfo) -> int:
    """What a job declares to say that its function is the stored one."""
    return stored.options.get("revision") or hashed_revision([stored.fingerprint])


def _same_problem(old: ProblemInfo, new: ProblemInfo, same_label: bool) -> bool:
    def settings(options: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in options.items() if key not in _NAMING_OPTIONS}

    if (new.code is None and old.code is None) or settings(old.options) != settings(new.options):
        return False
    if same_label and new.options.get("revision") == accepting_revision(old):
        files = {name: digest for name, digest in (new.code or {}).items() if name.startswith("the file")}
        return all((old.code or {}).get(name, digest) == digest for name, digest in files.items())
    return _same_code(old, new)


def continuing(old: Manifest, new: Manifest) -> Manifest:
    """`new`, with the revisions and fingerprints under which `old` knows the same code."""
    algorithm, problems, generators = new.algorithm, dict(new.problems), dict(new.generators)
    if _same_code(old.algorithm, algorithm):
        algorithm = replace(algorithm, revision=old.algorithm.revision)
    for label, problem in new.problems.items():
        for stored_label, stored in old.problems.items():
            if _same_problem(stored, problem, stored_label == label):
                problems[label] = replace(problem, fingerprint=stored.fingerprint)
    for label, generator in new.generators.items():
        for known in old.generators.values():
            if known.name == generator.name and _same_code(known, generator):
                generators[label] = replace(generator, revision=known.revision)
    if (algorithm, problems, generators) == (new.algorithm, new.problems, new.generators):
        return new
    return replace(new, algorithm=algorithm, problems=problems, generators=generators).keyed()


def explain_change(old: Info, new: Info, declaration: str, place: str) -> str:
    """Why the code is not recognised, and how its owner can say that it is the same."""
    if old.code is None:
        cause = (
            "its code was edited, or it lies in a script or notebook and was stored by hpcevo 0.1,"
            " which cannot be recognised"
        )
    else:
        before, after = old.code, new.code or {}
        changed = [name for name in before | after if before.get(name) != after.get(name)]
        # A change to a value also shows in all that uses it.
        named = [name for name in changed if not name.startswith("its ")] or changed
        cause = f"{', '.join(named[:5])} changed"
    return (
        f"{cause}. If finished runs would come out the same, as when only a counter or a cache differs,"
        f" declare `{declaration}` in {place}"
    )
