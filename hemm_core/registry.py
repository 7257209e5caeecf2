"""Finds plugins, and resolves a name to an entry."""

import functools
import importlib
import importlib.metadata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

import pluggy

from hemm_core import hookspecs
from hemm_core.errors import InputError, nearest
from hemm_core.hookspecs import Entry

Hook = Literal[
    "loaders", "backends", "metrics", "tasks", "kinds", "presets", "views", "executors", "probes", "mergers",
    "exporters", "reports", "trackers", "commands", "preparers",
]  # fmt: skip
HOOKS: tuple[Hook, ...] = get_args(Hook)
LISTED = ("plugins", "tasks", "models", "metrics", "kinds", "probes", "trackers", "runs", "batches")
"""What `hemm list` shows."""


@dataclass
class Plugin:
    """An installed plugin, and what is wrong with it."""

    name: str
    point: importlib.metadata.EntryPoint
    problems: list[str] = field(default_factory=list)

    @functools.cached_property
    def package(self) -> str:
        return self.point.dist.name if self.point.dist else self.name

    @property
    def version(self) -> str:
        return self.point.dist.version if self.point.dist else ""


class Registry:
    """The installed plugins. Each hook is called plugin by plugin, so that a broken one hides no other."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("hemm")
        self._manager.add_hookspecs(hookspecs)
        self._entries: dict[Hook, dict[str, Entry]] = {}
        self.owners: dict[tuple[Hook, str], Plugin] = {}
        points = importlib.metadata.entry_points(group="hemm")
        self.plugins = [Plugin(p.name, p) for p in sorted(points, key=lambda p: (p.name != "builtin", p.name))]
        for index, plugin in enumerate(self.plugins):
            try:
                self._manager.register(plugin.point.load(), name=str(index))
            except (Exception, SystemExit) as error:
                plugin.problems.append(f"{type(error).__name__}: {error}")

    def entries(self, hook: Hook) -> dict[str, Entry]:
        if hook not in self._entries:
            entries = self._entries[hook] = {}
            for implementation in getattr(self._manager.hook, f"hemm_{hook}").get_hookimpls():
                plugin = self.plugins[int(implementation.plugin_name)]
                try:
                    offered = {entry.name: Entry(*entry) for entry in implementation.function()}
                except Exception as error:
                    plugin.problems.append(f"hemm_{hook} raised {type(error).__name__}: {error}")
                    continue
                for name, entry in offered.items():
                    owner = self.owners.setdefault((hook, name), plugin)
                    if owner is plugin:
                        entries[name] = entry
                    else:
                        plugin.problems.append(f"its {hook[:-1]} '{name}' is ignored: {owner.package} has that name")
        return self._entries[hook]

    def problems(self) -> list[str]:
        return [f"Plugin {plugin.package}: {problem}" for plugin in self.plugins for problem in plugin.problems]

    def entry(self, hook: Hook, name: str) -> Entry:
        """Return the named entry, or raise an error with the package to install or the nearest name."""
        entries = self.entries(hook)
        if name in entries:
            return entries[name]
        raise self.unknown(hook, name, [*entries, *["local"] * (hook == "executors")])

    def unknown(self, hook: Hook, name: str, known: list[str]) -> InputError:
        from hemm_core.first_party import install_hint

        what = "model" if hook == "presets" else hook[:-1]
        hint = install_hint(hook, name, {plugin.package for plugin in self.plugins}) or nearest(name, known)
        listing = "models" if hook in ("backends", "presets") else hook
        hint = hint or f" See `hemm list {listing if listing in LISTED else 'plugins'}`."
        return InputError("\n".join([f"Unknown {what} '{name}'.{hint}", *self.problems()]))

    def load(self, hook: Hook, name: str) -> Any:
        """Import what the named entry points to."""
        module, _, attribute = self.entry(hook, name).target.partition(":")
        try:
            return getattr(importlib.import_module(module), attribute)
        except Exception as error:
            raise InputError(
                f"The {hook[:-1]} '{name}' of {self.owners[hook, name].package} cannot be loaded: "
                f"{type(error).__name__}: {error}"
            ) from error


@functools.cache
def registry() -> Registry:
    return Registry()


def yaml_entries(folder: Path) -> list[Entry]:
    """Return an entry for each task or preset file in a plugin's folder, from its `name`, `summary` and `suites`.

    Args:
        folder: Its `*.yaml` files are listed.
    """
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    files = ((str(path), yaml.load(path.read_bytes(), loader)) for path in folder.glob("*.yaml"))
    return sorted(Entry(values["name"], values["summary"], path, values.get("suites", ())) for path, values in files)
