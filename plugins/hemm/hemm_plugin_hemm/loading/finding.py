"""Finds a release's files, however many folders its archive wrapped them in."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

_DEPTH = 3


def find(roots: Sequence[Path], names: Sequence[str]) -> Path | None:
    """Return the shallowest place of the first name that exists. For a pattern, that is the folder that has a match."""
    for name in names:
        for folder in _folders(roots):
            if "*" in name:
                if any(it.is_file() and not it.name.startswith(".") for it in folder.glob(name)):
                    return folder
            elif (found := folder / name).exists():
                for _ in range(_DEPTH):  # some copies repeat a folder inside itself
                    found = found / found.name if (found / found.name).is_dir() else found
                return found
    return None


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """A folder's content by name, without what file managers add."""
    with os.scandir(folder) as found:
        return sorted((it for it in found if not it.name.startswith((".", "__"))), key=lambda it: it.name)


def _folders(roots: Sequence[Path]) -> Iterator[Path]:
    level = list(roots)
    yield from level
    for _ in range(_DEPTH):
        level = [Path(it) for folder in level if os.access(folder, os.R_OK) for it in entries(folder) if it.is_dir()]
        yield from level
