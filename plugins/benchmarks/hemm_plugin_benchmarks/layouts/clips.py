"""Finds a video benchmark's clips under its folder, whether or not their ZIP archives are unpacked."""

import functools
import io
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import NamedTuple, cast

import PIL.Image

from hemm_core import InputError, LoadContext, Video

_VIDEOS = (".mp4", ".mkv", ".webm", ".avi", ".mov")
_FRAMES_A_SECOND = 3
_ASK_ABOVE_BYTES = 10**9
_MOST_BYTES = 4 << 30


class _Stored(NamedTuple):
    path: PurePosixPath
    """Under the dataset's folder, where an archive counts as a folder."""
    file: Path
    member: str | None = None


class Clips:
    """The videos, and the folders of numbered frames, by their names without a suffix.

    Args:
        context: The loader's, once a row has been read. Without `--data-dir`, the hub's archives are downloaded.
    """

    def __init__(self, context: LoadContext) -> None:
        self._root = context.data_dir or _downloaded(context)
        self._videos: defaultdict[str, list[_Stored]] = defaultdict(list)
        self._frames: defaultdict[str, list[_Stored]] = defaultdict(list)
        for stored in _walk(self._root):
            if stored.path.suffix.lower() in _VIDEOS:
                self._videos[stored.path.stem].append(stored)
            elif stored.path.suffix == ".jpg" and stored.path.stem.isdecimal():
                self._frames[stored.path.parent.name].append(stored)
        if not self._videos and not self._frames:
            raise InputError(f"There are no videos in {self._root}. Put them there, unpacked or as ZIP archives.")

    def video(self, name: str, source: str = "", start: float | None = None, end: float | None = None) -> Video:
        """Return a clip. One that is missing fails its own sample.

        Args:
            name: Its file's name, with or without a suffix or folders.
            source: A folder or archive that it must be in, where several have clips of one name.
            start: In seconds.
            end: Likewise. Both are dropped for a clip in a folder whose name says that it is already cut.
        """
        path = PurePosixPath(name)
        stem = path.stem if path.suffix.lower() in _VIDEOS else path.name
        videos = [stored for stored in self._videos.get(stem, ()) if not source or source in stored.path.parts]
        # MVBench's `data0613` holds later corrections.
        stored = max(videos, key=lambda stored: "data0613" in stored.path.parts, default=None)
        if stored and any(part.endswith("_segment") for part in stored.path.parts):
            start = end = None
        if stored and stored.member:
            return Video(functools.partial(_unzipped, stored), f"{stored.file}/{stored.member}", start=start, end=end)
        if not stored and (frames := self._frames.get(stem)):
            first = frames[0]
            one_copy = [frame for frame in frames if (frame.file == first.file or not frame.member)]
            kept = [frame for frame in one_copy if frame.path.parent == first.path.parent]
            kept.sort(key=lambda frame: int(frame.path.stem))
            return Video(functools.partial(_film, kept), str(self._root / first.path.parent), start=start, end=end)
        return Video(stored.file if stored else self._root / source / path.name, start=start, end=end)


def _downloaded(context: LoadContext) -> Path:
    """Return the folder in the hub's cache that has the archives, at the commit that the rows came from."""
    import huggingface_hub

    repo, commit = context.provenance["repo"], context.provenance["revision"]
    fetch = functools.partial(
        huggingface_hub.snapshot_download, repo, repo_type="dataset", revision=commit, allow_patterns="*.zip"
    )
    try:
        if not huggingface_hub.is_offline_mode():
            files = cast(list[huggingface_hub.DryRunFileInfo], fetch(dry_run=True))
            size = sum(file.file_size or 0 for file in files if file.will_download)
            amount = f"{size / 1e9:,.1f} GB of videos from {repo}"
            if size > _ASK_ABOVE_BYTES and not context.confirm(f"Download {amount}?"):
                raise InputError(f"This needs a download of {amount}. Allow it with --yes, or give --data-dir.")
        return Path(str(fetch()))
    except InputError:
        raise
    except Exception as error:  # the hub's client raises its own types, and those of its HTTP library
        advice = "If they are cached, set HF_HUB_OFFLINE=1."
        raise InputError(f"Cannot fetch the videos of {repo}: {' '.join(str(error).split())[:300]} {advice}") from None


def _walk(root: Path) -> Iterator[_Stored]:
    """Yield the files, and then the members of the archives, so that what is unpacked comes first."""
    archives, seen = [], set()
    for folder, folders, names in os.walk(root.absolute(), followlinks=True):
        is_new = (real := Path(folder).resolve()) not in seen
        seen.add(real)
        folders[:] = sorted(name for name in folders if is_new and not name.startswith((".", "__MACOSX")))
        for file in (Path(folder, name) for name in sorted(names) if is_new):
            stored = _Stored(PurePosixPath(file.relative_to(root.absolute()).as_posix()), file)
            archives += [stored] if file.suffix.lower() == ".zip" and not file.name.startswith(".") else []
            yield stored
    for path, file, _ in archives:
        try:
            with zipfile.ZipFile(file) as archive:
                members = sorted(archive.namelist())
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(f"{file} is not a whole ZIP archive ({error}). Download it again.") from None
        yield from (_Stored(path.with_suffix("") / member, file, member) for member in members)


def _contents(items: Sequence[_Stored]) -> list[bytes]:
    """Read files, or members of one archive."""
    if items[0].member is None:
        return [item.file.read_bytes() for item in items]
    try:
        with zipfile.ZipFile(items[0].file) as archive:
            members = [archive.getinfo(str(item.member)) for item in items]
            if sum(member.file_size for member in members) > _MOST_BYTES:
                raise ValueError("over 4 GB, which is the limit inside an archive. Unpack it")
            return [archive.read(member) for member in members]
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError) as error:
        raise ValueError(f"the archive cannot be read ({error})") from None


def _unzipped(stored: _Stored) -> bytes:
    return _contents([stored])[0]


def _film(frames: Sequence[_Stored]) -> bytes:
    """Put JPEG frames into a video as they are."""
    import av

    pictures, film = _contents(frames), io.BytesIO()
    with av.open(film, "w", format="avi", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("mjpeg", rate=_FRAMES_A_SECOND)
        codec = stream.codec_context
        codec.width, codec.height = PIL.Image.open(io.BytesIO(pictures[0]), formats=["JPEG"]).size
        codec.pix_fmt = "yuvj420p"
        for index, picture in enumerate(pictures):
            packet = av.Packet(picture)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, _FRAMES_A_SECOND), True
            packet.pts, packet.dts, packet.duration = index, index, 1
            container.mux(packet)
    return film.getvalue()
