"""Brings a checkpoint folder to the machines that lack it."""

import asyncio
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from hemm_core.engine.listener import Listener
from hemm_core.engine.remote.protocol import Worker
from hemm_core.errors import InputError
from hemm_core.hashing import digest

_PIECE = 32 << 20

Listing = list[tuple[str, int, int]]
"""Each file's relative path, size and modification time. A copy keeps the time, which is part of a fingerprint."""


class Shipment:
    """On the driver."""

    def __init__(self, folder: Path, listener: Listener) -> None:
        self._folder, self._listener, self._listing = folder, listener, _listing(folder)
        self._one_at_a_time = asyncio.Lock()  # so that the workers of one machine share a copy

    async def bring(self, worker: Worker) -> str:
        """Return where the worker finds the folder."""
        async with self._one_at_a_time:
            if found := await worker.run(_find, str(self._folder), self._listing):
                return str(found)
            total, partial = sum(size for _, size, _ in self._listing), f".{uuid.uuid4().hex}"
            self._listener.say(f"Sending {self._folder} ({total / 1e6:,.0f} MB) to a machine that lacks it.")
            for name, size, _ in self._listing:
                with (self._folder / name).open("rb") as file:
                    for _ in range(0, size or 1, _PIECE):
                        if problem := await worker.run(_add, partial, name, await asyncio.to_thread(file.read, _PIECE)):
                            raise InputError(f"A worker cannot keep its copy of {self._folder}: {problem}")
            return str(await worker.run(_finish, partial, self._listing))


def _listing(folder: Path) -> Listing:
    names = sorted(it.relative_to(folder) for it in folder.rglob("*") if it.is_file())
    shown = ((it, (folder / it).stat()) for it in names if not any(part.startswith(".") for part in it.parts))
    return [(name.as_posix(), found.st_size, found.st_mtime_ns) for name, found in shown]


def _copies() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hemm", "folders")


async def _find(original: str, listing: Listing) -> str | None:
    for folder in (Path(original), _copies() / digest(listing)):
        with suppress(OSError):
            if folder.is_dir() and _listing(folder) == listing:
                return str(folder)
    return None


async def _add(partial: str, name: str, piece: bytes) -> str | None:
    path = _copies() / partial / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(piece)
    except OSError as error:
        shutil.rmtree(_copies() / partial, ignore_errors=True)
        return str(error)
    return None


async def _finish(partial: str, listing: Listing) -> str:
    made, whole = _copies() / partial, _copies() / digest(listing)
    made.mkdir(parents=True, exist_ok=True)
    for name, _, modified in listing:
        os.utime(made / name, ns=(modified, modified))
    shutil.rmtree(whole, ignore_errors=True)  # one that `_find` saw to be damaged
    return str(made.rename(whole))
