"""Reads the store."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from hemm_core.data.stored import StoredMedia
from hemm_core.errors import InputError, nearest
from hemm_core.frames import Rows
from hemm_core.metrics.thinking import prompts_open_thought
from hemm_core.models.messages import Tokens
from hemm_core.models.options import CommonOptions
from hemm_core.models.prices import Prices
from hemm_core.store.connection import can_write, connect, connect_read_only
from hemm_core.store.files import Files
from hemm_core.store.folder import DATABASE, existing_folder
from hemm_core.store.pages import pages
from hemm_core.store.records import Record, Run, Summary, is_cut, metric_names, reply_parts

_PRICES = ("price_in", "price_out", "price_cache_write", "price_cache_read")
_NUMBER = "(SELECT number FROM runs WHERE id = ?)"
_UNIT = "coalesce(unit, cluster)"


def open_store(path: str | os.PathLike[str] | None = None) -> "Store":
    """Open an existing store to read it, even one that cannot be written. Use it in a `with` statement.

    Args:
        path: Its folder. By default `HEMM_STORE`, or `.hemm`.
    """
    folder = existing_folder(path)
    return Store(folder, read_only=not can_write(folder / DATABASE))


@contextmanager
def disk_errors(folder: Path) -> Iterator[None]:
    """Turn a full disk, a missing permission or a damaged database into a message."""
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError | BrokenPipeError):
            raise
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise InputError(
                f"Another process keeps {folder} locked. Run the same command when it has ended."
            ) from error
        raise InputError(
            f"Cannot use the store in {folder}: {error}. What it holds is kept. "
            "Check its disk's free space and permissions, then run the same command again."
        ) from error


class Store:
    """Stored runs. Get one from `open_store`."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self.folder, self.read_only = folder, read_only
        self.previews = Files(folder / "previews", ".jpg")
        self.drawings = Files(folder / "drawings")
        with disk_errors(folder):
            self.db = (connect_read_only if read_only else connect)(folder / DATABASE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the database, as the end of a `with` block does."""
        self.db.close()

    def runs(self, *, probed: bool = False) -> list[Run]:
        """Return the runs, the most recently updated last. Those under a probe come only if asked for."""
        runs = [self._run(id) for (id,) in self.db.execute("SELECT id FROM runs ORDER BY updated, number").fetchall()]
        latest = dict(map(_data_version, runs))
        outdated = (latest[source] != version for source, version in map(_data_version, runs))
        marked = (replace(run, outdated=is_old) for run, is_old in zip(runs, outdated, strict=True))
        return [run for run in marked if probed or not run.probe]

    def run(self, name: str) -> Run:
        """Return the run with this id, or this start of one, or `last`; or raise `InputError`."""
        ids = [id for (id,) in self.db.execute("SELECT id FROM runs ORDER BY updated, number")]
        matches = ids[-1:] if name == "last" else [id for id in ids if name and id.startswith(name.lower())]
        if len(matches) > 1:
            raise InputError(f"'{name}' starts the ids of several runs: {', '.join(matches[:5])}.")
        if not matches and (own := [f"{run.id} ({run.task})" for run in reversed(self.runs()) if name in run.labels]):
            raise InputError(
                f"'{name}' is a model. Name one of its runs: {', '.join(own[:5])}{', …' * (len(own) > 5)}."
            )
        if not matches:
            raise InputError(f"No run '{name}' in {self.folder}.{nearest(name, ids) or ' See `hemm list runs`.'}")
        return self._run(matches[0])

    def records(self, run: Run, ids: Iterable[str] | None = None) -> Rows[Record]:
        """Yield a run's samples, or those with the given ids, in the order of the task's data. It has `to_pandas`."""
        chosen = None if ids is None else list(ids)
        return Rows(lambda: (record for page in self.pages(run, chosen) for _, record in page), Record.to_row)

    def scores(self, run: Run, metric: str) -> Iterator[tuple[str, str, float]]:
        """Yield the id, cluster and score of each scored sample. This is much quicker than `records`."""
        query = f"""SELECT s.id, {_UNIT}, c.value FROM scores c JOIN samples s USING (run, position)
            WHERE c.run = {_NUMBER} AND c.spec = ? AND c.value IS NOT NULL"""
        return self.db.execute(query, (run.id, run.metrics[metric].spec))

    def preview(self, media: StoredMedia) -> Path | None:
        """Return a file to look at: a JPEG of an image or of a video's frames, or a drawing as the model made it."""
        path = (self.drawings if media.kind == "drawing" else self.previews).path(media.digest or "--")
        return path if path.is_file() else None

    def plugin_folder(self, name: str) -> Path:
        """Return the folder for a plugin's own files, making it if need be, unless the store is `read_only`."""
        folder = self.folder / "plugins" / name
        if not self.read_only:
            folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _run(self, id: str) -> Run:
        number, model, task, kind, status, updated, provenance, totals, warnings = self.db.execute(
            "SELECT number, model, task, kind, status, updated, provenance, totals, warnings FROM runs WHERE id = ?",
            (id,),
        ).fetchone()
        totals = json.loads(totals)
        if status == "running":
            so_far = self._usage_so_far(number, json.loads(provenance)["model"]["options"])
            totals["usage"] = totals.get("usage", {}) | {
                key: value for key, value in so_far.items() if value is not None
            }
        if status == "running" or (totals.get("truncated") and "cut" not in totals):  # format 1 did not count those
            totals |= self.outcome_counts(number)
        responded = sum(totals.get(outcome, 0) for outcome in ("answered", "refused", "truncated"))
        query = "SELECT spec, summary FROM summaries WHERE run = ? AND responded = ? ORDER BY rowid"
        summaries = {spec: json.loads(text) for spec, text in self.db.execute(query, (number, responded))}
        over = json.loads(provenance)["task"]["average_over"]
        for spec, summary in summaries.items():
            summaries[spec] = summary if "no_interval" in summary else self._renew(id, summary, over)
            _count_missing(summaries[spec], totals, over)
        return Run(
            id=id,
            model=model,
            task=task,
            kind=kind,
            status=status,
            updated=updated,
            metrics={name: Summary(**summaries[spec]) for spec, name in metric_names(summaries).items()},
            warnings=json.loads(warnings),
            provenance=json.loads(provenance),
            **totals,
        )

    def _usage_so_far(self, number: int, options: dict[str, Any]) -> dict[str, float | None]:
        """What a run that was killed, or still goes on, has spent."""
        query = """SELECT sum(input_tokens), sum(output_tokens), coalesce(sum(cache_write_tokens), 0),
                coalesce(sum(cache_read_tokens), 0), tier, sum(list_cost) FROM responses
            WHERE input_tokens IS NOT NULL AND id IN (SELECT response FROM samples WHERE run = :run
                UNION ALL SELECT response FROM uses WHERE run = :run AND metric IS NULL) GROUP BY tier"""
        prices = Prices(CommonOptions(**{name: value for name, value in options.items() if name in _PRICES}))
        tiers = self.db.execute(query, {"run": number}).fetchall()
        costs = [prices.cost(Tokens(*row[:4])._replace(tier=row[4]), row[5]) for row in tiers]
        return {
            "input_tokens": sum(row[0] for row in tiers) if tiers else None,
            "output_tokens": sum(row[1] for row in tiers) if tiers else None,
            "cost": sum(filter(None, costs)) if costs and None not in costs else None,
        }

    def _renew(self, id: str, old: dict[str, Any], over: str | None) -> dict[str, Any]:
        """Give a summary of format 1 today's interval, and keep that if the store can be written."""
        from hemm_core.store.renewal import renewed

        if (new := renewed(old, self.statistics(id, old["spec"]), over)) is None:
            return old | {"low": None, "high": None, "no_interval": "needs `hemm score RUN`"}
        query = f"UPDATE summaries SET summary = ? WHERE run = {_NUMBER} AND spec = ?"
        with suppress(sqlite3.OperationalError):
            self.db.execute(
                f"{query} AND json_type(summary, '$.no_interval') IS NULL", (json.dumps(new), id, old["spec"])
            )
        return new

    def outcome_counts(self, number: int) -> dict[str, int]:
        query = """SELECT coalesce(r.outcome, iif(s.error IS NULL, 'pending', 'failed')), count(*)
            FROM samples s LEFT JOIN responses r ON r.id = s.response WHERE s.run = ? GROUP BY 1"""
        counts = dict(self.db.execute(query, (number,)))
        others = {name: counts.get(name, 0) for name in ("refused", "truncated", "failed", "pending")}
        replies = "FROM samples s JOIN responses r ON r.id = s.response WHERE s.run = ? AND"
        every = f"SELECT outcome, text {replies} text != '' AND thinking IS NULL"
        opens = bool(others["truncated"]) and prompts_open_thought(self.db.execute(every, (number,)))
        query = f"""SELECT outcome, text, thinking {replies}
            (outcome = 'truncated' OR text = '' OR text GLOB '*[<◁[]*' OR text GLOB 'analysis*')"""
        rows = self.db.execute(query, (number,))
        cut = sum(is_cut(outcome, *reply_parts(outcome, text, thought, opens)) for outcome, text, thought in rows)
        return {"answered": counts.get("ok", 0), **others, "cut": cut, "opens_thought": opens}

    def pages(self, run: Run, ids: Iterable[str] | None = None) -> Iterator[list[tuple[int, Record]]]:
        """Yield records with their positions, a page at a time."""
        return pages(self.db, run, ids)

    def statistics(self, run: str, spec: str) -> Iterator[tuple[float, str | None, str, str]]:
        """Yield the value, statistics, cluster and tags of each scored sample; the second and last as JSON."""
        query = f"""SELECT c.value, c.statistics, {_UNIT}, s.tags FROM scores c JOIN samples s USING (run, position)
            WHERE c.run = {_NUMBER} AND c.spec = ? AND c.value IS NOT NULL"""
        return self.db.execute(query, (run, spec))

    def distinct_tags(self, run: str) -> Iterator[str]:
        """Yield each set of tags, as JSON."""
        return (tags for (tags,) in self.db.execute(f"SELECT DISTINCT tags FROM samples WHERE run = {_NUMBER}", (run,)))

    def refusals(self, run: str) -> sqlite3.Cursor:
        """Yield, as `statistics` does, whether each sample that has a response was refused."""
        query = f"""SELECT r.outcome = 'refused', NULL, {_UNIT}, s.tags
            FROM samples s JOIN responses r ON r.id = s.response WHERE s.run = {_NUMBER}"""
        return self.db.execute(query, (run,))

    def sample_groups(self, run: str) -> sqlite3.Cursor:
        """Yield each sample's position, cluster and tags (as JSON), in order."""
        query = f"SELECT position, {_UNIT}, tags FROM samples WHERE run = {_NUMBER} ORDER BY position"
        return self.db.execute(query, (run,))

    def sample_contents(self, run: str) -> sqlite3.Cursor:
        """Yield each sample's id, prompt, references (as JSON) and, if its media were read, its cluster; in order."""
        query = f"""SELECT id, prompt, json_extract(body, '$.references'),
            iif(json_extract(body, '$.media[0][2]') IS NULL, NULL, cluster)
            FROM samples WHERE run = {_NUMBER} ORDER BY position"""
        return self.db.execute(query, (run,))

    def score_rows(self, run: str, spec: str) -> sqlite3.Cursor:
        """Yield the position, value and statistics (as JSON) of each scored sample."""
        query = f"SELECT position, value, statistics FROM scores WHERE run = {_NUMBER} AND spec = ? AND value NOT NULL"
        return self.db.execute(query, (run, spec))


def _count_missing(summary: dict[str, Any], totals: dict[str, Any], average_over: str | None) -> None:
    """Give a summary of format 1 its count of missing samples and, if it is a plain mean, its floor."""
    if "missing" not in summary:
        lost = sum(totals.get(count, 0) for count in ("failed", "pending", "cut")) + summary["notes"].get("error", 0)
        samples = sum(totals.get(count, 0) for count in ("answered", "refused", "truncated", "failed", "pending"))
        n, worst = summary["n"], summary["bounds"][not summary["higher_is_better"]]
        summary["missing"] = missing = min(lost, samples - n)
        if missing and n and worst is not None and not summary["pooled"] and not average_over:
            summary["floor"] = (summary["value"] * n + worst * missing) / (n + missing)


def _data_version(run: Run) -> tuple[object, object]:
    """Whose run this is and where its data came from; and what they were."""
    selection = run.provenance["selection"]
    source = run.provenance["task"]["spec"] or run.id, selection["data_dir"], *selection["languages"]
    label = run.predictions and run.model  # one file may serve several
    return (run.model_key, label, *source), selection.get("data_version")
