"""Has `datasets` fetch splits and write them as Arrow files.

A small record of each split is kept beside those files. Reading it again needs neither the network nor the import of
`datasets`, which takes seconds.
"""

import contextlib
import glob
import hashlib
import json
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from hemm_core import InputError, LoadContext

ASK_ABOVE_BYTES = 10**9
_MAX_ROW_CHARACTERS = 16_000_000
_EMPTY_CELLS = ["", "#N/A", "<NA>", "N/A", "NA", "NULL", "NaN", "-NaN", "n/a", "nan", "-nan", "null"]


@dataclass(frozen=True)
class Source:
    """One config of a repository at a commit, or of a local file or folder."""

    repo: str | None
    revision: str | None
    path: Path | None
    config: str | None

    @property
    def label(self) -> str:
        return f"{self.repo or self.path}{f' ({self.config})' if self.config else ''}"

    @property
    def folder(self) -> Path | None:
        return self.path.parent if self.path and self.path.is_file() else self.path


@dataclass(frozen=True)
class Split:
    """A split that is ready to read."""

    name: str
    label: str
    files: Sequence[Path]
    local: bool
    """Whether it is the user's own data, whose rows may name any file."""


def cache_folder() -> Path:
    return Path(os.environ.get("HEMM_CACHE") or platformdirs.user_cache_dir("hemm")).expanduser().absolute() / "hub"


def pinned(repo: str, revision: str | None, context: LoadContext) -> str:
    """Return the commit that a revision names; without the network, the one that it named last."""
    if revision and re.fullmatch(r"[0-9a-f]{40}", revision):
        return revision
    import huggingface_hub
    from huggingface_hub.errors import RevisionNotFoundError

    record = cache_folder() / "revisions" / _digest(repo, revision)
    with _explained(repo):
        try:
            commit = str(huggingface_hub.dataset_info(repo, revision=revision, timeout=30).sha)
        except Exception as error:
            if isinstance(error, RevisionNotFoundError) or not record.is_file():
                raise
            context.warn(f"The hub did not say whether {repo} has changed, so the cached copy is used.")
            return record.read_text()
        _write(record, commit)
    return commit


def prepare(source: Source, names: Sequence[str], context: LoadContext) -> list[Split]:
    """Return the named splits, or the default one, fetching only those that are not cached."""
    with _explained(source.label):
        root = cache_folder() / _digest(source.repo or str(source.path), source.config)
        home = root / (source.revision or _state(source))
        wanted = list(names) or [""]
        if missing := [name for name in wanted if not _cached(source, home, name)]:
            _build(source, home, missing, context)
            for stale in set(root.iterdir()) - {home} if source.path else ():
                shutil.rmtree(stale, ignore_errors=True)
        return [split for name in wanted if (split := _cached(source, home, name))]


def _cached(source: Source, home: Path, name: str) -> Split | None:
    try:
        record = json.loads((home / f"{_digest(name)}.json").read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    files = [home / it for it in record["files"]]
    if not all(it.is_file() for it in files):
        return None
    label = source.label if source.path and source.path.is_file() else f"{source.label}, split {record['split']}"
    return Split(record["split"], label, files, source.path is not None)


def _build(source: Source, home: Path, names: Sequence[str], context: LoadContext) -> None:
    if source.path and source.path.is_file():
        _refuse_long_rows(source.path)
    import datasets

    work = home / uuid.uuid4().hex[:12]
    try:
        with _settings(datasets, quiet=source.path is not None):
            builder = _builder(datasets, source, work)
            available = {str(split): files for split, files in builder.config.data_files.items()}
            splits = {name: _chosen(name, list(available), source) for name in names}
            # `datasets` prepares every split that the config lists, whichever one is asked for.
            builder.config.data_files = datasets.data_files.DataFilesDict({it: available[it] for it in splits.values()})
            builder.info.splits = None
            if source.repo:
                _announce(source, [file for split in splits.values() for file in available[split]], context)
            builder.download_and_prepare(verification_mode="no_checks")
            files = {name: builder.as_dataset(split).cache_files for name, split in splits.items()}
    except BaseException:
        shutil.rmtree(work, ignore_errors=True)
        raise
    for name, split in splits.items():
        record = json.dumps({"split": split, "files": [os.path.relpath(it["filename"], home) for it in files[name]]})
        for key in {name, split}:
            _write(home / f"{_digest(key)}.json", record)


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


def _builder(datasets: Any, source: Source, work: Path) -> Any:
    if source.path is None:
        place, settings = f"hf://datasets/{source.repo}", {"name": source.config, "revision": source.revision}
    elif source.path.is_file():
        place, settings = "parquet", {"data_files": glob.escape(str(source.path))}
    else:
        place, settings = str(source.path), {"name": source.config}
    builder = datasets.load_dataset_builder(place, cache_dir=str(work), **settings)
    if builder.name == "csv" and builder.config.keep_default_na and builder.config.na_values is None:
        # pandas would also take `None` for an empty cell, and that is a common answer.
        builder.config.keep_default_na, builder.config.na_values = False, _EMPTY_CELLS
    return builder


@contextlib.contextmanager
def _settings(datasets: Any, *, quiet: bool) -> Iterator[None]:
    """`datasets` reports each use to a server, even for a local file, unless it is told not to."""
    counting, bars = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS, datasets.is_progress_bar_enabled()
    verbosity = datasets.logging.get_verbosity()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)  # what it logs as an error, it also raises
    if quiet and bars:
        datasets.disable_progress_bars()
    try:
        yield
    finally:
        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = counting
        datasets.logging.set_verbosity(verbosity)
        if quiet and bars:
            datasets.enable_progress_bars()


def _chosen(name: str, available: list[str], source: Source) -> str:
    split = name or (available[0] if len(available) == 1 else "test")
    if split not in available:
        raise InputError(f"{source.label} has no split '{split}'. Set `split` to one of: {', '.join(available)}.")
    return split


def _announce(source: Source, files: Sequence[str], context: LoadContext) -> None:
    import huggingface_hub

    hub = huggingface_hub.HfFileSystem()
    size = sum(hub.size(file) for file in files)
    amount = f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
    if size > ASK_ABOVE_BYTES and not context.confirm(f"Download {amount} of {source.label}?"):
        raise InputError(f"{source.label} needs a download of {amount}. Allow it with --yes.")
    print(f"Downloading {amount} of {source.label}", file=sys.stderr)


@contextlib.contextmanager
def _explained(label: str) -> Iterator[None]:
    """Turn the many errors of `datasets`, the hub's client and Arrow into a cause and a mend."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        chain: list[BaseException] = [error]
        while cause := chain[-1].__cause__:
            chain.append(cause)
        kinds = {kind.__name__ for it in chain for kind in type(it).__mro__}
        if "GatedRepoError" in kinds or "is a gated dataset" in str(error):
            reason = "it is gated. Accept its terms on its page at huggingface.co, then run `hf auth login`."
        elif "RevisionNotFoundError" in kinds:
            reason = "it has no such revision."
        elif kinds & {"RepositoryNotFoundError", "DatasetNotFoundError"}:
            reason = "the hub has no such dataset. If it is private, run `hf auth login`."
        elif kinds & {"ConnectionError", "TransportError", "OfflineModeIsEnabled"}:
            reason = "the hub cannot be reached, and the data is not cached."
        elif "scripts are no longer supported" in str(error):
            reason = "it is a loading script, and only data files are read. Try `revision: refs/convert/parquet`."
        else:
            reason = " ".join(str(chain[-1]).split())[:500] or type(error).__name__
        raise InputError(f"Cannot read {label}: {reason}") from error


def _state(source: Source) -> str:
    """A text that changes when a local file, or one in a local folder, does."""
    assert source.path
    files = [source.path] if source.path.is_file() else []
    for folder, inner, names in os.walk(source.path):
        inner[:] = [it for it in inner if not it.startswith(".") and Path(folder, it) != cache_folder().parent]
        files += [Path(folder, name) for name in names]
    return _digest(sorted((str(it), (stat := it.stat()).st_size, stat.st_mtime_ns) for it in files))


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.write_text(text)
    draft.replace(path)
