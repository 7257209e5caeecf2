"""The run loop: each model answers its tasks and leaves memory; then the costly metrics come, one at a time."""

import dataclasses
import importlib
import itertools
import json
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from hemm_core.batch.scheduler import batch_mode, with_batches
from hemm_core.calls.budget import Budget
from hemm_core.calls.client import Client
from hemm_core.calls.context import RunContext
from hemm_core.calls.served import check_weights
from hemm_core.errors import SampleError
from hemm_core.reporter import Reporter
from hemm_core.run.batching import check_batches
from hemm_core.run.corrections import apply_corrections
from hemm_core.run.early_stop import decide
from hemm_core.run.job import Job
from hemm_core.run.prepare import fitting_probes, make_jobs, open_workers, with_probes
from hemm_core.run.request import RunRequest
from hemm_core.run.results import Results
from hemm_core.run.tally import Tally
from hemm_core.run.totals import end_run
from hemm_core.scoring.runs import Unscored, score_all, scored_by, stale_metrics
from hemm_core.store.open_run import OpenRun
from hemm_core.store.reader import disk_errors
from hemm_core.store.writer import Writer
from hemm_core.workers.previews import previews


def execute(request: RunRequest, folder: Path, reporter: Reporter) -> Results:
    results, stopping = Results(store=folder.absolute()), request.stopping
    mode = batch_mode(request.batch, request.no_wait)
    with ExitStack() as stack:
        jobs = make_jobs(request, reporter, results, stack)
        workers = open_workers(request.executor, reporter, stack, jobs)
        probes = fitting_probes(request.probes, jobs, reporter)
        stack.enter_context(disk_errors(folder))
        store = stack.enter_context(Writer(folder))
        context = RunContext(store, reporter, Budget(request.max_cost, request.max_tokens_total), workers)
        context = with_batches(context, mode, stack)
        for model in dict.fromkeys(job.model for job in jobs):
            check_weights(model, store, {(job.label, job.samples.digest[:12]) for job in jobs if job.model is model})
            if request.batch:  # so that a later pass repeats no call
                model.cached_since = store.newest_response()
        if request.batch:
            check_batches(jobs, (metric for job in jobs for metric in job.metrics))
        if stopping:
            decide(stopping, jobs, context, results)
        jobs = with_probes(jobs, probes)
        refresh = store.refresh_point(job.fingerprint for job in jobs) if request.refresh else None
        runs, answering = context.in_passes(lambda: _answer_all(jobs, context, refresh))
        results.add_partial(*answering.problems, *[""] * bool(answering.exit_code))
        due = [unscored for unscored in runs.values() if not (request.no_wait and store.run(unscored.run).pending)]
        results.add_partial(*score_all(due, context, costly=True))
        apply_corrections([job.samples for job in jobs], context, results)
        if request.probes:
            from hemm_core.run.probing import record_probes  # NumPy would hold up a run's first request

            record_probes({job: unscored.run for job, unscored in runs.items()}, context)
        for job, unscored in runs.items():
            stored = scored_by(store.run(unscored.run), job.metrics)
            results.runs.append(dataclasses.replace(stored, model=job.label))  # one run may have two labels
    return results


def _answer_all(jobs: Sequence[Job], context: RunContext, refresh: int | None) -> tuple[dict[Job, Unscored], Results]:
    """Return each job's run, scored by the cheap metrics, and the problems of this pass."""
    runs, results, reporter = dict[Job, Unscored](), Results(), context.reporter
    models = list(dict.fromkeys(job.model for job in jobs))
    for model, following in itertools.zip_longest(models, models[1:]):
        with closing(Client(model, context)) as client:
            for job in (job for job in jobs if job.model is model):
                run = _respond(job, client, refresh, results)
                metrics = [*job.metrics, *stale_metrics(run, job.metrics, reporter)]
                runs[job] = Unscored(run.id, metrics, job.samples.original)
                results.add_partial(*score_all([runs[job]], context, costly=False))
            if model.recipe:  # an object that the caller made keeps its weights
                model.capabilities.hand_over(following and following.backend)
    return runs, results


def _respond(job: Job, client: Client, refresh: int | None, results: Results) -> OpenRun:
    """Start or resume the job's run, and give each sample its response or its error, until the client stops."""
    store, reporter, samples = client.context.store, client.context.reporter, job.samples
    names, rows = (job.label, samples.task.name, samples.kind.name), samples.rows()
    client.run = run = OpenRun.start(store, job.fingerprint, names, job.provenance(job.settings), rows, refresh)
    run.warnings += [*job.model.warnings, *samples.overview.warnings, *samples.kind.warnings(samples)]
    for warning in run.warnings:
        reporter.warn(f"{samples.task.name}: {warning}")
    newest_before = store.newest_response() if job.model.cached_since is None else job.model.cached_since
    tally, from_cache = Tally(job, reporter), 0
    try:
        with (
            previews(samples, store.previews, reporter) as start_previews,
            reporter.stage(job.title, samples.count, len(run.responded)),
        ):
            for count, result in enumerate(samples.kind.run(samples.without(run.responded), client)):
                if not count:  # any sooner, these would hold up the first requests
                    start_previews()
                    if job.model.hosted(job.ability):  # scoring needs it, and the waits leave time for it
                        threading.Thread(target=importlib.import_module, args=["scipy.special"]).start()
                if isinstance(result.response, SampleError):
                    run.fail(result.sample.position, str(result.response))
                else:
                    run.link(result.sample.position, result.response.id, result.details)
                    from_cache += max(row.id for row in (result.response, *result.tries)) <= newest_before
                tally.add(result)
    except BaseException:
        with suppress(Exception):  # the disk may be full; the first error says so
            client.settle()
            run.flush()
            if any(run.calls()) or not run.remove():
                _end(job, client, run, 0, results)
        raise
    job.reused = (len(run.responded) if job.reused is None else job.reused) + from_cache
    _end(job, client, run, job.reused, results)
    if client.stopped and run.read().pending:
        results.add_stop(client.stopped)
    return run


def _end(job: Job, client: Client, run: OpenRun, reused: int, results: Results) -> None:
    """Keep what the backend said on loading (if all was cached, in an earlier run), and the run's totals."""
    loaded = client.loaded.get(job.ability, job.loaded)
    if loaded is None and "loaded" not in run.read().provenance:
        loaded = run.store.last_loaded(job.model.provenance()["key"])
    if loaded:
        run.record({"loaded": json.loads(job.model.as_json(loaded))})
    run.warnings += job.samples.overview.warnings  # a loader may warn as its media are read
    end_run(run, job.model.prices, reused, results, job.peak_memory.combined(client.take_peak_memory()))
