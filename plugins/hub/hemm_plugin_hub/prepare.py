"""Has `datasets` fetch splits and, unless they are CSV or JSON, write them as Arrow files.

A small record of each split is kept beside those files. Reading it again needs neither the network nor the import of
`datasets`, which takes seconds.
"""

import dataclasses
import json
import os
import shutil
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hemm_core import InputError, LoadContext
from hemm_plugin_hub.builders import chosen_split, is_plain_parquet, make_builder, settings, split_files
from hemm_plugin_hub.errors import explained, retried
from hemm_plugin_hub.source import Source, Split, cache_folder, digest, write_whole
from hemm_plugin_hub.text_tables import TextTables, fetch_tables, may_be_text

_MAX_ROW_CHARACTERS = 16_000_000
_PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")


def prepare(source: Source, names: Sequence[str], select: Sequence[str] | None, context: LoadContext) -> list[Split]:
    """Return the named splits, or the default one, fetching only those that are not cached.

    Args:
        source: The dataset.
        names: Its splits.
        select: The columns that will be read; by default all.
        context: With a `limit`, the media in a repository's Parquet files are left there until they are read.
    """
    with explained(source.label):
        home = source.cache / (source.revision or _state(source))

        def ready(name: str) -> Split | None:
            whole = cached(source, home / f"{digest(name)}.json")
            return whole or (cached(source, outline_record(home, name, select)) if context.limit else None)

        wanted = list(names) or [""]
        if missing := [name for name in wanted if not ready(name)]:
            retried(_build)(source, home, missing, select, context)
            for stale in set(source.cache.iterdir()) - {home} if source.path else ():
                shutil.rmtree(stale, ignore_errors=True)
        return [split for name in wanted if (split := ready(name))]


def outline_record(home: Path, name: str, select: Sequence[str] | None) -> Path:
    """The record of a split that was fetched without its media."""
    return home / "parts" / f"{digest(name, select)}.json"


def cached(source: Source, path: Path) -> Split | None:
    """Return the split of a record, if it and its files are there."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    files = [path.parent / file for file in record["files"]]
    if not all(file.is_file() for file in files) or ("tables" not in record and _parsed_by_datasets(files)):
        return None
    label = source.label if source.path and source.path.is_file() else f"{source.label}, split {record['split']}"
    tables = TextTables(**record["tables"]) if record.get("tables") else None
    return Split(record["split"], label, files, source.path is not None, tables)


def _parsed_by_datasets(files: Sequence[Path]) -> bool:
    """Whether Arrow files may have been made from text, in which `datasets` guesses types and so changes values."""
    info = files[0].with_name("dataset_info.json") if files else None
    return bool(info and info.is_file() and may_be_text(json.loads(info.read_bytes()).get("builder_name") or ""))


def _build(
    source: Source, home: Path, names: Sequence[str], select: Sequence[str] | None, context: LoadContext
) -> None:
    if source.path and source.path.is_file():
        _refuse_long_rows(source.path)
    import datasets

    from hemm_plugin_hub.row_groups import uncached_size

    work = home / uuid.uuid4().hex[:12]
    try:
        with settings(datasets, quiet=source.path is not None):
            builder = make_builder(datasets, source, work)
            available = split_files(builder)
            splits = {name: chosen_split(name, list(available), source) for name in names}
            wanted = {split: available[split] for split in splits.values()}
            if source.repo and (size := uncached_size([file for files in wanted.values() for file in files])):
                if context.limit and is_plain_parquet(builder):
                    shutil.rmtree(work, ignore_errors=True)
                    return _outline(source, home, builder, splits, select, context)
                _announce(source, size, context)
            texts = {split: fetch_tables(builder, files, work) for split, files in wanted.items()}
            # `datasets` prepares every split that the config lists, whichever one is asked for.
            if others := {split: files for split, files in wanted.items() if texts[split] is None}:
                builder.config.data_files = datasets.data_files.DataFilesDict(others)
                builder.info.splits = None
                builder.download_and_prepare(verification_mode="no_checks")
            arrow = {split: [file["filename"] for file in builder.as_dataset(split).cache_files] for split in others}
    except BaseException:
        shutil.rmtree(work, ignore_errors=True)
        raise
    for name, split in splits.items():
        files, tables = texts[split] or (map(Path, arrow[split]), None)
        places = [str(file.relative_to(home) if file.is_relative_to(home) else file) for file in files]
        record = json.dumps({"split": split, "files": places, "tables": tables and dataclasses.asdict(tables)})
        for key in {name, split}:
            write_whole(home / f"{digest(key)}.json", record.encode())


def _outline(
    source: Source, home: Path, builder: Any, splits: dict[str, str], select: Sequence[str] | None, context: LoadContext
) -> None:
    """Fetch Parquet splits without their media."""
    from hemm_plugin_hub.row_groups import drawn_size, measure, write_outline

    urls = {split: split_files(builder)[split] for split in splits.values()}
    sizes = {split: measure(files, select) for split, files in urls.items()}
    _announce(source, drawn_size(list(sizes.values()), context.limit), context)
    for name, split in splits.items():
        files = [home / "parts" / f"{digest(url, select)}.arrow" for url in urls[split]]
        for url, file in zip(urls[split], files, strict=True):
            if not file.is_file():
                write_outline(url, select, builder.info.features, file)
        record = {"split": split, "files": [file.name for file in files], "tables": None, "size": sizes[split]}
        for key in {name, split}:
            write_whole(outline_record(home, key, select), json.dumps(record).encode())


def _announce(source: Source, size: int, context: LoadContext) -> None:
    amount = f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
    if size > context.allowed_bytes and not context.confirm(f"Download {amount} of {source.label}?"):
        raise InputError(f"{source.label} needs a download of {amount}. Allow it with --yes.")
    print(f"Downloading {amount} of {source.label}", file=sys.stderr)


def _refuse_long_rows(path: Path) -> None:
    """Gigabytes of text can be packed into a small Parquet file. Its footer tells, before they are unpacked."""
    import pyarrow.parquet

    footer, first = pyarrow.parquet.read_metadata(path), 1
    texts = [at for at, column in enumerate(footer.schema) if column.logical_type.type == "STRING"]
    for group in map(footer.row_group, range(footer.num_row_groups)):
        # Up to four bytes a character, and a fifth for lengths and headers.
        if sum(group.column(at).total_uncompressed_size for at in texts) > 5 * _MAX_ROW_CHARACTERS * group.num_rows > 0:
            rows = f"rows {first} to {first + group.num_rows - 1}"
            raise InputError(f"{path}, {rows}: a row is longer than the limit of {_MAX_ROW_CHARACTERS:,} characters.")
        first += group.num_rows


def _state(source: Source) -> str:
    """A text that changes when a local file, or one in a local folder, does. The cache holds only a picture's path."""
    assert source.path
    files, pictures = [source.path] if source.path.is_file() else [], []
    cache = os.path.split(cache_folder().parent)
    for folder, inner, names in os.walk(source.path):
        inner[:] = [name for name in inner if not name.startswith(".") and (folder, name) != cache]
        files += [Path(folder, name) for name in names if not name.lower().endswith(_PICTURES)]
        pictures += [f"{folder}/{name}" for name in names if name.lower().endswith(_PICTURES)]
    stamps = sorted((str(file), (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files)
    return digest(stamps, sorted(pictures)) if pictures else digest(stamps)
