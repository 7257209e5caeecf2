"""Says how to install the first-party plugin that gives a name."""

import importlib.metadata
import json
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import yaml


def first_party_folders() -> dict[str, dict[str, list[str]]]:
    """Return what each first-party plugin gives, by its folder under plugins/."""
    text = Path(__file__).with_name("first_party.yaml").read_bytes()
    folders: dict[str, dict[str, list[str]]] = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return folders


def install_hint(hook: str, name: str, installed: Collection[str]) -> str:
    """Return a sentence, with a leading space, that holds the pip command; or nothing if no missing plugin fits."""
    fits = (lambda text, pattern: re.match(pattern, text)) if hook == "openings" else fnmatchcase
    for folder, gives in first_party_folders().items():
        if f"hemm-plugin-{folder}" not in installed and any(fits(name, pattern) for pattern in gives.get(hook, ())):
            missing = [need for need in [*gives.get("needs", ()), folder] if f"hemm-plugin-{need}" not in installed]
            return f" It comes with hemm-plugin-{folder}: {install_command(missing)}"
    return ""


def install_command(folders: Sequence[str]) -> str:
    """Return the command that installs plugins from where the core came, with the tool that installed the core.

    Args:
        folders: Under plugins/. The packages are not on PyPI, so the command never gives their names.
    """
    core = importlib.metadata.distribution("hemm-core")
    tool = "uv pip install" if (core.read_text("INSTALLER") or "").strip() == "uv" else "pip install"
    if places := _places(json.loads(core.read_text("direct_url.json") or "{}"), core.version, folders):
        return f"{tool} {shlex.join(places)}"
    return f"in a clone of hemm, run {tool} " + " ".join(f"./plugins/{name}" for name in folders)


def _places(origin: Mapping[str, Any], version: str, folders: Sequence[str]) -> list[str] | None:
    if "vcs_info" in origin:
        repository = f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
        return [f"{repository}#subdirectory=plugins/{name}" for name in folders]
    if not origin.get("url", "").startswith("file:"):
        return None
    source = Path(url2pathname(urlsplit(origin["url"]).path))
    wheels = [f"hemm_plugin_{name.replace('-', '_')}-{version}-py3-none-any.whl" for name in folders]
    for paths in (
        [source / "plugins" / name for name in folders],
        [source.parent / wheel for wheel in wheels],
        [source.parent.parent / "all" / wheel for wheel in wheels],
    ):
        if all(path.exists() for path in paths):
            return list(map(str, paths))
    return None
