"""Recognises a job's code and cells in a stored sweep, and explains how the code differs if it does."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

from hpcevo.core.identity import hashed_revision
from hpcevo.core.manifest import AlgorithmInfo, Cell, GeneratorInfo, Manifest, ProblemInfo, key_maker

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


def _with_stored_hashes(old: Manifest, new: Manifest) -> Manifest:
    """`new`, with the revisions and fingerprints under which `old` knows the same code."""

    def with_revision[T: (AlgorithmInfo, GeneratorInfo)](info: T, stored: Iterable[T]) -> T:
        same = [known for known in stored if known.name == info.name and _same_code(known, info)]
        return replace(info, revision=same[0].revision) if same else info

    def with_fingerprint(label: str, info: ProblemInfo) -> ProblemInfo:
        candidates = old.problems.items() if info.code or old_has_code else ()
        same = [known for name, known in candidates if _same_problem(known, info, name == label)]
        return replace(info, fingerprint=same[0].fingerprint) if same else info

    old_has_code = any(known.code for known in old.problems.values())
    return replace(
        new,
        algorithms={
            label: with_revision(info, old.algorithms.values()) for label, info in new.algorithms.items()
        },
        generators={
            label: with_revision(info, old.generators.values()) for label, info in new.generators.items()
        },
        problems={label: with_fingerprint(label, info) for label, info in new.problems.items()},
    )


def without_new_defaults(manifest: Manifest, cell: Cell, known: Collection[str]) -> dict[str, Any]:
    """The cell's parameters, less those that are not `known` and that the job leaves at their defaults."""
    defaults = manifest.algorithms[cell.algorithm].defaults
    return {k: value for k, value in cell.parameters.items() if k in known or defaults.get(k, value) != value}


class StoredKeys:
    """Gives a new job's cell the key under which a stored sweep has it, or else its own."""

    def __init__(self, old: Manifest, new: Manifest) -> None:
        self.manifest = _with_stored_hashes(old, new)
        self._old = old
        self._keys_hold = self.manifest == new
        self._old_keys = {cell.key for cell in old.cells}
        self._key_of = key_maker(self.manifest)

    @cached_property
    def _stored(self) -> dict[str, str]:
        key_of = key_maker(self._old)
        return {key_of(cell): cell.key for cell in self._old.cells}

    @cached_property
    def _parameter_names(self) -> set[frozenset[str]]:
        return {frozenset(cell.parameters) for cell in self._old.cells}

    def __call__(self, cell: Cell) -> Cell:
        if self._keys_hold and cell.key in self._old_keys:
            return cell
        own = self._key_of(cell)
        # An algorithm may have gained a parameter since the cell was stored.
        earlier = (
            self._key_of(replace(cell, parameters=without_new_defaults(self.manifest, cell, names)))
            for names in self._parameter_names
            if names < cell.parameters.keys()
        )
        for key in chain([own], earlier):
            if key in self._stored:
                return replace(cell, key=self._stored[key])
        return cell if self._keys_hold else replace(cell, key=own)


def continuing(old: Manifest, new: Manifest) -> Manifest:
    """`new`, with the hashes and keys under which `old` knows the same things."""
    keys = StoredKeys(old, new)
    return replace(keys.manifest, cells=list(map(keys, new.cells)))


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
