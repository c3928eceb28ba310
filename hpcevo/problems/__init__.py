"""Finds problems by name, or makes them from a job file's table."""

import dataclasses
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from hpcevo.core.entries import split_entry
from hpcevo.core.errors import InputError, choose, within
from hpcevo.core.files import JobFiles
from hpcevo.core.options import validate
from hpcevo.problems.base import Problem, Recipe

# Each module has BUILT_IN, its recipes by name, and CUSTOM, its recipes by the key that selects them.
_CATALOGUES = {
    "regression": "hpcevo.problems.regression_catalogue",
    "objective": "hpcevo.problems.objective_catalogue",
    "machine": "hpcevo.problems.machine_catalogue",
}


def built_in_problems() -> dict[str, Recipe]:
    """All the problems that a name alone gives."""
    return {name: r for module in _CATALOGUES.values() for name, r in import_module(module).BUILT_IN.items()}


def _recipe(name: str, keys: set[str], kind: str) -> Recipe:
    catalogue = import_module(_CATALOGUES[choose(kind, _CATALOGUES, "kind of problem")])
    built_in = catalogue.BUILT_IN.get(name.casefold())
    own_keys = {field.name for field in dataclasses.fields(built_in.Options)} if built_in else set()
    for key, recipe in catalogue.CUSTOM.items():
        if key in keys - own_keys:
            return recipe
    if built_in:
        return built_in
    for other_kind, module in _CATALOGUES.items():
        other = import_module(module)
        if name.casefold() in other.BUILT_IN or keys & other.CUSTOM.keys():
            raise InputError(f"it is of the kind {other_kind!r}, and this algorithm takes {kind!r} problems")
    if keys and catalogue.CUSTOM:
        # A misspelt `data` is likelier than a misspelt name when the other keys are a custom recipe's.
        for key, recipe in catalogue.CUSTOM.items():
            fields = [field.name for field in dataclasses.fields(recipe.Options)]
            if keys.intersection(fields) and (strays := sorted(keys.difference(fields))):
                with within(f"it is not built in, and has no {key!r}"):
                    choose(strays[0], fields, "key")
    return catalogue.BUILT_IN[choose(name, catalogue.BUILT_IN, "problem")]


def make_problems(entry: str | Mapping[str, Any], kind: str, files: JobFiles) -> list[Problem]:
    """The problems of one entry of a job's `problems`: a name, or a table of `name`, `label` and options."""
    name, label, table = split_entry(entry, "problem")
    with within(label or name):
        recipe = _recipe(name, set(table), kind)
        if recipe in import_module(_CATALOGUES[kind]).BUILT_IN.values():
            name = name.casefold()
        options: Any = validate(recipe.Options, table)
        described = {"name": name, **dataclasses.asdict(options)}
        return [
            dataclasses.replace(p, options=described) for p in recipe.build(label or name, options, files)
        ]
