"""Reads a split's rows without touching the bytes of their images and videos. Arrow files are memory-mapped."""

import errno
import functools
import itertools
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from hemm_core import Audio, Image, InputError, LoadContext, Video
from hemm_plugin_hub.row_groups import fetched_column
from hemm_plugin_hub.source import Split, cache_folder
from hemm_plugin_hub.text_tables import table_rows

_MEDIA: dict[str, type[Image | Video | Audio]] = {"Image": Image, "Video": Video, "Audio": Audio}
_OTHER_MEDIA = ("Pdf", "Nifti", "Mesh")
_UNREAD = b""
"""Stands for such media. The core refuses a column of bytes that the task neither uses nor drops."""
_MAX_BYTES = {Image: 512 << 20, Video: 32 << 30, Audio: 2 << 30}
_UNTYPED = {Audio: ("audio", "wav", "mp3", "flac"), Video: ("video", "clip", "mp4", "webm")}
"""Bytes of no declared type are an image, unless their column's name has one of these in it."""


@dataclass(frozen=True)
class _Place:
    """An array within a file: a batch, a column, then fields of structs, and `None` for the items of lists."""

    split: Split
    file: Path
    batch: int
    first_row: int
    steps: tuple[str | None, ...]

    def into(self, step: str | None) -> "_Place":
        return replace(self, steps=(*self.steps, step))


def read(split: Split, select: Sequence[str] | None, context: LoadContext) -> Iterator[dict[str, Any]]:
    """Yield rows of JSON values and lazy media. A class label is given by its name.

    Args:
        split: What to read.
        select: The columns that are wanted; by default all.
        context: Gives the columns that the task expects, and takes warnings.
    """
    if split.tables is None:
        yield from _arrow_rows(split, select)
        return
    for row in table_rows(split.files, split.tables, (*context.expected, *(select or ())), context.warn):
        values = {}
        for name, value in row.values.items():
            if split.tables.media_column and (match := re.fullmatch(r"(?:(.+)_)?file_name(s?)", name)):
                medium = split.tables.media_column
                values[match[1] or medium + match[2]] = _beside(value, medium, row.folder, split)
            else:
                values[name] = _declared(value, split.tables.features.get(name), split)
        yield {name: values[name] for name in _selected(list(values), select, split)}


def _selected(names: Sequence[str], select: Sequence[str] | None, split: Split) -> list[str]:
    if absent := [name for name in select or () if name not in names]:
        raise InputError(f"{split.label} has no column '{absent[0]}'. It has: {', '.join(names)}.")
    return [name for name in select or names if not name.startswith("__")]


def _beside(name: Any, medium: str, folder: Path, split: Split) -> Any:
    """The media that a folder's metadata names."""
    if isinstance(name, list):
        return [_beside(item, medium, folder, split) for item in name]
    if not name or medium.title() not in _MEDIA:
        return _UNREAD if name else None
    path = str(name).replace("\\", "/")
    return _named(_MEDIA[medium.title()], path if "://" in path else str(folder / path), split)


def _declared(value: Any, feature: Any, split: Split) -> Any:
    """A cell of a text file, where the card says that it is a class's number or names media."""
    if not feature or value is None or value == "":
        return value
    if isinstance(value, list):
        return [_declared(item, feature.get("feature"), split) for item in value]
    if _kind(feature) == "ClassLabel":
        numbered = {str(number): name for number, name in enumerate(feature["names"])} | {"-1": None}
        return value if value in feature["names"] else numbered.get(str(value), value)
    if _kind(feature) in _MEDIA:
        path = value.get("path") if isinstance(value, dict) else value
        return path and _named(_MEDIA[_kind(feature)], str(path), split)
    if _kind(feature) in _OTHER_MEDIA:
        return _UNREAD
    if isinstance(value, dict) and _kind(feature) is None:
        return {key: _declared(item, feature.get(key), split) for key, item in value.items()}
    return value


def with_features(file: Path) -> list[tuple[Any, dict[str, Any]]]:
    """Return a file's batches with its columns' declared types, which are read once: they name every class."""
    if not (batches := batches_of(file)):
        return []
    metadata = json.loads((batches[0].schema.metadata or {}).get(b"huggingface", b"{}"))
    features = metadata.get("info", {}).get("features") or {}
    return [(batch, features) for batch in batches]


def _arrow_rows(split: Split, select: Sequence[str] | None) -> Iterator[dict[str, Any]]:
    first_row = 1
    for file in split.files:
        for index, (batch, features) in enumerate(with_features(file)):
            columns = {
                name: _values(batch[name], features.get(name), _Place(split, file, index, first_row, (name,)))
                for name in _selected(batch.schema.names, select, split)
            }
            for values in zip(*columns.values(), strict=True):
                yield dict(zip(columns, values, strict=True))
            first_row += batch.num_rows


def class_names(numbers: Any, feature: dict[str, Any]) -> list[Any]:
    """Return the name of each class in an Arrow array, or `None` for a row that has none."""
    names = feature["names"]
    return [names[at] if isinstance(at, int) and 0 <= at < len(names) else None for at in numbers.to_pylist()]


def absent_like(value: Any, name: str) -> Any:
    """What stands for `value` in a row that has none: media that cannot be read, or `None`."""
    if isinstance(value, list):
        return [absent_like(item, name) for item in value[:1] if isinstance(item, Image | Video | Audio)]
    return (
        type(value)(functools.partial(_fail, "no such row"), name) if isinstance(value, Image | Video | Audio) else None
    )


def _kind(feature: Any) -> Any:
    return feature.get("_type") if isinstance(feature, dict) else None


def _values(array: Any, feature: Any, place: _Place) -> list[Any]:
    kind, types = array.type, pa.types
    if _kind(feature) == "ClassLabel":
        return class_names(array, feature)
    if _kind(feature) in _OTHER_MEDIA:
        return [_UNREAD if valid else None for valid in array.is_valid().to_pylist()]
    if types.is_binary(kind) or types.is_large_binary(kind):
        return _media(array, [None] * len(array), feature, place)
    if types.is_struct(kind):
        parts = dict(zip(kind.names, array.flatten(), strict=True))
        if "bytes" in parts and parts.keys() <= {"bytes", "path"}:
            paths = parts["path"].to_pylist() if "path" in parts else [None] * len(array)
            return _media(parts["bytes"], paths, feature, place.into("bytes"))
        inner = {key: _values(part, (feature or {}).get(key), place.into(key)) for key, part in parts.items()}
        valid = array.is_valid().to_pylist()
        return [{key: inner[key][row] for key in inner} if valid[row] else None for row in range(len(array))]
    if types.is_list(kind) or types.is_large_list(kind):
        items = _values(array.values, (feature or {}).get("feature"), place.into(None))
        spans = zip(array.is_valid().to_pylist(), itertools.pairwise(array.offsets.to_pylist()), strict=True)
        return [items[start:end] if valid else None for valid, (start, end) in spans]
    if types.is_float32(kind):  # by its shortest digits, or 1.1 would become 1.100000023841858
        array = array.cast(pa.string()).cast(pa.float64())
    if types.is_temporal(kind) or types.is_decimal(kind):
        array = array.cast(pa.string())
    return list(array.to_pylist())


def _media(contents: Any, paths: list[str | None], feature: Any, place: _Place) -> list[Any]:
    column = str(place.steps[0])
    named = (medium for medium, words in _UNTYPED.items() if any(word in column.lower() for word in words))
    medium: Any = _MEDIA.get(_kind(feature)) or next(named, Image)
    label, nested = place.split.label, None in place.steps
    fields = ".".join(filter(None, place.steps)).removesuffix(".bytes")
    media: list[Any] = []
    for index, (embedded, path) in enumerate(zip(contents.is_valid().to_pylist(), paths, strict=True)):
        row = f"rows from {place.first_row}, item {index + 1}" if nested else f"row {place.first_row + index}"
        if embedded:
            source = functools.partial(_embedded, place.file, place.batch, place.steps, index, _MAX_BYTES[medium])
            media.append(medium(source, f"{label}, {row}, {fields}"))
        else:
            media.append(_named(medium, path, place.split) if path else None)
    return media


def _named(medium: type[Image | Video | Audio], path: str, split: Split) -> Any:
    """Media that a row names and does not hold. Someone else's dataset may name only files that came with it."""
    member, _, file = path.rpartition("::")
    if "://" in file or (member and (not member.startswith("zip://") or "::" in member)):
        return medium(functools.partial(_fail, "a URL, which is not fetched"), path)
    if not split.local and not any(Path(file).resolve().is_relative_to(root) for root in _download_folders()):
        return medium(functools.partial(_fail, "not a file of the dataset"), path)
    if member:
        return medium(functools.partial(_zipped, path, _MAX_BYTES[medium]), path)
    return medium(file) if os.path.isabs(file) else file  # noqa: PTH117 - once for each of many files


def _download_folders() -> list[Path]:
    from huggingface_hub.constants import HF_HUB_CACHE

    return [Path(HF_HUB_CACHE).resolve(), cache_folder().resolve()]


@functools.lru_cache(maxsize=512)
def batches_of(file: Path) -> list[Any]:
    """Return the record batches of an Arrow file, which is mapped and not read."""
    try:
        with pa.memory_map(str(file)) as mapped:
            return list(pa.ipc.open_stream(mapped))
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"The cached file {file} is damaged ({error}). Delete it, and it is made again.") from error


def _embedded(file: Path, batch: int, steps: tuple[str | None, ...], index: int, limit: int) -> bytes:
    array = batches_of(file)[batch][steps[0]]
    for step in steps[1:]:
        array = array.values if step is None else array.field(step)
    content = array[index].as_buffer()
    if not content.size and (column := fetched_column(file, batches_of(file)[batch].schema, batch, str(steps[0]))):
        return _embedded(column, 0, steps, index, limit)
    _refuse_oversized(content.size, limit)
    return bytes(content)


def _zipped(path: str, limit: int) -> bytes:
    import fsspec  # type: ignore[import-untyped]

    member = fsspec.open(path)
    _refuse_oversized(member.fs.size(member.path), limit)
    with member as file:
        return bytes(file.read())


def _refuse_oversized(size: int, limit: int) -> None:
    if size > limit:
        raise OSError(errno.EFBIG, f"larger than the limit of {limit >> 20:,} MB")


def _fail(reason: str) -> bytes:
    raise OSError(errno.ENOENT, reason)
