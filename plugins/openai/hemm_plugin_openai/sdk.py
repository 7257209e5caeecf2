"""Imports the SDK without defining the thousand classes of its typed replies, which is most of its import time.

Their packages are put in place without running their `__init__`, which only gathers names. It runs when someone first
asks for one of those, so other code in the process finds the SDK whole.
"""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any


def import_lightly() -> None:
    top = None if "openai" in sys.modules else importlib.util.find_spec("openai")
    if top and (types := _deferred("openai.types", top.submodule_search_locations)):
        for name in ("chat", "responses"):
            if package := _deferred(f"openai.types.{name}", types.__path__):
                setattr(types, name, package)
    importlib.import_module("openai")


def _deferred(name: str, folders: Sequence[str] | None) -> ModuleType | None:
    spec = PathFinder.find_spec(name, folders)
    if not (spec and (loader := spec.loader)):
        return None
    package = sys.modules[name] = importlib.util.module_from_spec(spec)

    def gather() -> None:
        if vars(package).pop("__getattr__", None):
            del package.__dir__
            loader.exec_module(package)

    def attribute(wanted: str) -> Any:
        if wanted == "__all__" or not wanted.startswith("__"):
            gather()
            return getattr(package, wanted)
        raise AttributeError(wanted)

    def names() -> list[str]:
        gather()
        return list(vars(package))

    vars(package).update(__getattr__=attribute, __dir__=names)
    return package
