"""Scores what is already answered: a stored run, or predictions made elsewhere."""

import dataclasses
import functools
import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from hemm_core.analysis.exports import EXPORTED, exported_chat, exported_samples, exported_settings
from hemm_core.batch.scheduler import BatchMode, with_batches
from hemm_core.calls.budget import Budget
from hemm_core.calls.context import RunContext
from hemm_core.data.sample import Sample
from hemm_core.data.stored import SampleRow
from hemm_core.errors import InputError
from hemm_core.hashing import digest
from hemm_core.metrics.resolve import AnyMetric, resolve_metric, resolve_metrics
from hemm_core.models.model import Model
from hemm_core.models.options import CommonOptions
from hemm_core.reporter import Reporter
from hemm_core.run.job import Job
from hemm_core.run.prepare import check_metric_kinds, check_prices, metrics_for, open_workers
from hemm_core.run.results import PARTIAL, Results
from hemm_core.run.totals import end_run
from hemm_core.samples.kinds import resolve_kind
from hemm_core.samples.rendered import RenderedSample
from hemm_core.samples.sample_set import SampleSet
from hemm_core.samples.selection import Selection
from hemm_core.scoring.runs import Unscored, score_all, scored_by
from hemm_core.store.folder import existing_folder
from hemm_core.store.open_run import OpenRun
from hemm_core.store.reader import disk_errors
from hemm_core.store.writer import ResponseRow, Writer
from hemm_core.tasks.prompts import Question
from hemm_core.tasks.task import TaskSpec, resolve_tasks
from hemm_core.workers.previews import previews


def score_run(
    name: str,
    specs: Sequence[AnyMetric],
    executor: str,
    folder: Path,
    reporter: Reporter,
    budget: Budget,
    mode: BatchMode,
) -> Results:
    """Add metrics to a stored run; with none, work out again those that it has."""
    results = Results(store=folder.absolute())
    with ExitStack() as stack, disk_errors(folder), Writer(existing_folder(folder)) as store:
        run = store.run(name)
        if not (metrics := resolve_metrics(specs or OpenRun(store, run.id).metric_specs().values())):
            raise InputError(f"Run {run.id} has no scores yet. Name a metric with --metric.")
        check_metric_kinds(metrics, [resolve_kind(run.kind)])
        check_prices(metrics if budget.max_cost else ())
        workers = open_workers(executor, reporter, stack)
        context = with_batches(RunContext(store, reporter, budget, workers), mode, stack)
        results.add_partial(*score_all([Unscored(run.id, metrics)], context))
        results.runs.append(store.run(run.id))
        if run.partial:
            results.add_problem(None, PARTIAL)
    return results


class _Predictions(SampleSet):
    """Samples that bring their replies. They need no question, and their media need not be at hand."""

    def question(self, sample: Sample) -> Question:
        if "prompt" in (asked := sample.fields.get(EXPORTED) or {}):  # it was rendered once already
            return Question(asked["prompt"], sample.choices, asked["lettered"])
        if sample.fields.get("question") or self.task.definition.prompt:
            return super().question(sample)
        return Question("", tuple(sample.choices or self.task.definition.choices), bool(sample.choices))

    @functools.cached_property
    def labels(self) -> list[str]:
        """An export has prompts in place of questions."""
        labels = super().labels
        return labels if labels and len({each.question.text for each in self.in_order()}) == 1 else []

    def at(self, position: int) -> RenderedSample:
        rendered = super().at(position)
        asked = rendered.sample.fields.get(EXPORTED) or {}
        return rendered._replace(cluster=asked.get("cluster") or rendered.cluster)

    def rows(self) -> Iterator[SampleRow]:
        for row, rendered in zip(super().rows(), self.in_order(), strict=True):
            chat = exported_chat(rendered.sample, rendered.media)
            yield row._replace(body={**row.body, "chat": chat}) if chat else row


def score_file(
    source: TaskSpec,
    specs: Sequence[AnyMetric],
    label: str | None,
    name: str | None,
    executor: str,
    folder: Path,
    reporter: Reporter,
    budget: Budget,
    mode: BatchMode,
    corrections: str | None = None,
    columns: Mapping[str, str | None] = {},
) -> Results:
    """Store the replies of a file, or of rows, as a run of the model `label` on the task `name`, and score it."""
    results, chosen, kind, task = (
        Results(store=folder.absolute()),
        resolve_metrics(specs),
        resolve_kind(None),
        resolve_tasks(source)[0],
    )
    task = task.with_columns(columns) if columns else task
    check_metric_kinds(chosen, [kind])
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else label or "predictions"
    exported = tuple(exported_samples(Path(path)) if task.definition.data.get("loader") == "file" else ())
    settings = exported_settings(exported)
    changes = {"kind": kind.name, "name": name or task.name, "corrections": corrections or task.definition.corrections}
    changes |= {key: value for key, value in settings.items() if key != "coordinates"}  # which is the model's
    definition = task.definition.model_copy(update=changes)
    task = dataclasses.replace(task, definition=definition, items=exported or task.items)
    with ExitStack() as stack:
        samples = stack.enter_context(closing(_Predictions(task, Selection(), reporter)))
        if not exported and not any("prediction" in each.sample.fields for each in samples.in_order()):
            has = f" It has: {', '.join(samples.overview.columns)}." if samples.overview.columns else ""
            raise InputError(f"{path} has no `prediction` column.{has}")
        implied = samples.overview.implied
        named = samples.task.definition.model_copy(update={"name": name or implied.task or task.name})
        samples.task = task = dataclasses.replace(task, definition=named)
        metrics = metrics_for(samples, chosen, resolve_metric, reporter)
        check_prices(metrics if budget.max_cost else ())
        model = Model(
            label or implied.model or Path(path).stem, None, CommonOptions(), {"predictions": task.spec or path}
        )
        workers, provenance = open_workers(executor, reporter, stack), Job(model, samples, metrics).provenance(settings)
        with disk_errors(folder), Writer(folder) as store, previews(samples, store.previews, reporter) as start:
            start()
            fingerprint = digest("predictions", task.spec or path, task.name, samples.digest)
            rows = samples.rows()
            run = OpenRun.start(store, fingerprint, (model.label, task.name, kind.name), provenance, rows)
            _store_replies(samples, run)
            end_run(run, model.prices, 0, results)
            context = with_batches(RunContext(store, reporter, budget, workers), mode, stack)
            results.add_partial(*score_all([Unscored(run.id, metrics, samples)], context))
            stored = scored_by(run.read(), metrics)
            results.runs.append(dataclasses.replace(stored, model=model.label))
    return results


def _store_replies(samples: SampleSet, run: OpenRun) -> None:
    run.warnings += samples.overview.warnings
    pending = (each for each in samples.in_order() if each.position not in run.responded)
    while page := list(itertools.islice(pending, 2048)):
        with run.store.transaction():
            for position, sample, *_ in page:
                reply = sample.fields.get(EXPORTED) or {"outcome": "ok", "response": sample.fields.get("prediction")}
                if reply["response"] is None:
                    run.fail(position, reply.get("reason") or "it has no prediction")
                    continue
                tries = reply.get("tries") or [reply]
                rows = (
                    ResponseRow(
                        each["outcome"],
                        each["response"],
                        each.get("reason"),
                        each.get("thinking"),
                        details=json.dumps(each["details"]) if each.get("details") else None,
                    )
                    for each in tries
                )
                ids = [run.store.add_response(None, row).id for row in rows]
                rotations = [(each["prompt"], each["choices"]) for each in tries if each.get("repeat") == 0]
                details = (
                    {"responses": ids, "repeats": len(ids) // len(rotations), "rotations": rotations}
                    if ids[1:]
                    else None
                )
                for id in ids:
                    run.use(id)
                run.link(position, ids[[each["response"] for each in tries].index(reply["response"])], details)
            run.flush()
