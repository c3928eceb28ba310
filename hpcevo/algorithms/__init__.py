"""Finds algorithms by name: built in, installed as entry points, or `module:Class`."""

import dataclasses
from itertools import chain, takewhile
from pkgutil import resolve_name

from hpcevo.algorithms.base import Algorithm
from hpcevo.core.errors import InputError, choose
from hpcevo.core.files import JobFiles
from hpcevo.core.identity import hashed_revision
from hpcevo.core.manifest import AlgorithmInfo
from hpcevo.core.record import Column

BUILT_IN = {
    "gpaes": "hpcevo.algorithms.gpaes:GpaEs",
    "ga": "hpcevo.algorithms.ga:CanonicalGa",
    "deps": "hpcevo.algorithms.deps:Deps",
    "random-programs": "hpcevo.algorithms.random_programs:RandomPrograms",
    "ge": "hpcevo.algorithms.ge:GrammaticalEvolution",
}


def references() -> dict[str, str]:
    """Where each algorithm that has a short name is defined."""
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group="hpcevo.algorithms")} | BUILT_IN


def describe_algorithm(algorithm: type[Algorithm], reference: str, files: JobFiles) -> AlgorithmInfo:
    """With the revision that the class declares, or else a hash of its code and that of its bases."""
    name, slots = algorithm.name, list(algorithm.slots)
    if "revision" in vars(algorithm):
        return AlgorithmInfo(name, algorithm.revision, reference, slots)
    from hpcevo.core.identity.identify import identify
    from hpcevo.core.identity.released import released_digests

    classes = [cls for cls in algorithm.__mro__ if cls not in Algorithm.__mro__]
    hashed = list(takewhile(lambda cls: "revision" not in vars(cls), classes))
    inherited = [str(algorithm.revision)] if hasattr(algorithm, "revision") else []
    code = identify(hashed, files.code)
    if inherited:
        code["the revision of its base"] = inherited[0]
    by_version = zip(*(released_digests([cls.__module__]) for cls in hashed), strict=True)
    released = [str(hashed_revision(chain(*digests, inherited))) for digests in by_version]
    return AlgorithmInfo(name, hashed_revision(sorted(code.values())), reference, slots, code, released)


def find_algorithm(name: str, files: JobFiles) -> type[Algorithm]:
    """The algorithm that a job names."""
    if name.casefold() in BUILT_IN:
        return resolve_name(BUILT_IN[name.casefold()])
    if ":" not in name:
        known = references()
        try:
            name = known[choose(name, known, "algorithm")]
        except InputError as error:
            raise InputError(f"{error}; one of your own is written module:Class") from None
    found = files.load(name)
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise InputError(f"{name!r} is not a subclass of hpcevo.Algorithm")
    missing = [key for key in ("name", "slots") if not hasattr(found, key)] + sorted(
        found.__abstractmethods__
    )
    if missing:
        raise InputError(f"{name!r} does not define {' or '.join(missing)}")
    if isinstance(found.slots, str) or not all(str(slot).isidentifier() for slot in found.slots):
        raise InputError(f"{name!r}: slots must be a tuple of names, such as ('search',)")
    if not dataclasses.is_dataclass(found.Parameters):
        raise InputError(f"{name!r}: Parameters must be a dataclass")
    for key, column in found.columns.items():
        if not isinstance(column, Column) or column.dtype not in ("int64", "float64", "str"):
            raise InputError(f"{name!r}: the column {key!r} must be a Column of int64, float64 or str")
    return found
