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

Kind = Literal["loaders", "backends", "metrics", "tasks", "presets", "views", "executors", "probes", "commands"]
KINDS: tuple[Kind, ...] = get_args(Kind)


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
        self._entries: dict[Kind, dict[str, Entry]] = {}
        self.owners: dict[tuple[Kind, str], Plugin] = {}
        points = importlib.metadata.entry_points(group="hemm")
        self.plugins = [Plugin(p.name, p) for p in sorted(points, key=lambda p: (p.name != "builtin", p.name))]
        for index, plugin in enumerate(self.plugins):
            try:
                self._manager.register(plugin.point.load(), name=str(index))
            except (Exception, SystemExit) as error:
                plugin.problems.append(f"{type(error).__name__}: {error}")

    def entries(self, kind: Kind) -> dict[str, Entry]:
        if kind not in self._entries:
            found = self._entries[kind] = {}
            for hook in getattr(self._manager.hook, f"hemm_{kind}").get_hookimpls():
                plugin = self.plugins[int(hook.plugin_name)]
                try:
                    offered = {entry.name: Entry(*entry) for entry in hook.function()}
                except Exception as error:
                    plugin.problems.append(f"hemm_{kind} raised {type(error).__name__}: {error}")
                    continue
                for name, entry in offered.items():
                    owner = self.owners.setdefault((kind, name), plugin)
                    if owner is plugin:
                        found[name] = entry
                    else:
                        plugin.problems.append(f"its {kind[:-1]} '{name}' is ignored: {owner.package} has that name")
        return self._entries[kind]

    def problems(self) -> list[str]:
        return [f"Plugin {plugin.package}: {problem}" for plugin in self.plugins for problem in plugin.problems]

    def entry(self, kind: Kind, name: str) -> Entry:
        """Return the named entry, or raise an error with the package to install or the nearest name."""
        entries = self.entries(kind)
        if name in entries:
            return entries[name]
        raise self.unknown(kind, name, [*entries, *["local"] * (kind == "executors")])

    def unknown(self, kind: Kind, name: str, known: list[str]) -> InputError:
        from hemm_core.first_party import install_hint

        what = "model" if kind == "presets" else kind[:-1]
        hint = install_hint(kind, name, {plugin.package for plugin in self.plugins}) or nearest(name, known)
        listing = {
            "backends": "models",
            "presets": "models",
            "tasks": "tasks",
            "metrics": "metrics",
            "probes": "probes",
        }
        hint = hint or f" See `hemm list {listing.get(kind, 'plugins')}`."
        return InputError("\n".join([f"Unknown {what} '{name}'.{hint}", *self.problems()]))

    def load(self, kind: Kind, name: str) -> Any:
        """Import what the named entry points to."""
        module, _, attribute = self.entry(kind, name).target.partition(":")
        try:
            return getattr(importlib.import_module(module), attribute)
        except Exception as error:
            raise InputError(
                f"The {kind[:-1]} '{name}' of {self.owners[kind, name].package} cannot be loaded: "
                f"{type(error).__name__}: {error}"
            ) from error


@functools.cache
def registry() -> Registry:
    return Registry()


def yaml_entries(folder: Path) -> list[Entry]:
    """Return an entry for each task or preset file in a plugin's folder, from its `name`, `summary` and `suites`."""
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    files = {path: yaml.load(path.read_bytes(), loader) for path in folder.glob("*.yaml")}
    return sorted(Entry(it["name"], it["summary"], str(path), it.get("suites", ())) for path, it in files.items())
