"""Turns a request into jobs, finding all that is wrong with it before any model is asked."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from hemm_core.data.chat import Feature
from hemm_core.errors import InputError
from hemm_core.kinds.base import Kind
from hemm_core.metrics.functions import from_file
from hemm_core.metrics.resolve import ResolvedMetric, resolve_metric, resolve_metrics
from hemm_core.reporter import Reporter
from hemm_core.run.downloads import DownloadPlan
from hemm_core.run.job import Job
from hemm_core.run.request import RunRequest
from hemm_core.run.results import Results
from hemm_core.samples.probes import Probe, resolve_probe
from hemm_core.samples.sample_set import SampleSet
from hemm_core.scoring.metric_runner import check_metric_fits
from hemm_core.tasks.unsent import refuse_unsent

if TYPE_CHECKING:
    from hemm_core.workers.pool import WorkerPool

_VERBS = {"generate": "generate text", "choose": "choose by likelihood", "embed": "embed or score pairs"}


def make_jobs(request: RunRequest, reporter: Reporter, results: Results, stack: ExitStack) -> list[Job]:
    """Return the jobs, model by model. A suite's task that cannot be loaded is reported in `results`."""
    models = request.resolve_models()
    chosen = resolve_metrics(map(from_file, request.metrics))
    tasks = load_tasks(request, reporter, results, stack)
    for model in models:
        for samples in tasks:
            refuse_unsent(samples, model.capabilities.takes_fields)
    check_metric_kinds(chosen, [samples.kind for samples in tasks])
    resolve = functools.cache(resolve_metric)
    metrics = {samples: metrics_for(samples, chosen, resolve, reporter) for samples in tasks}
    wanted = [Job(model, samples, metrics[samples]) for model in models for samples in tasks]
    jobs = [job for job in wanted if job.model.can(job.ability)]
    for job in wanted:
        # With several models, each may do only its kind of task, as long as none is idle and every task is done.
        possible = [f"-t {other.samples.task.name}" for other in jobs if other.model is job.model]
        if not possible or not any(other.samples is job.samples for other in jobs):
            verb = _VERBS.get(job.ability, job.ability.replace("_", " "))
            hint = f" It can do: {' '.join(possible)}" if possible else ""
            raise InputError(f"{job.model.label} cannot {verb}, which {job.samples.task.name} needs.{hint}")
    hosted = [job.model for job in jobs if job.model.hosted(job.ability)]
    if not hosted and (idle := sorted(request.options.keys() & {"timeout", "retries", "rpm"})):
        reporter.warn(f"Only hosted models use {' and '.join(idle)}, and there is none here.")
    if request.max_cost:
        for label in (model.label for model in hosted if not model.prices.known):
            raise InputError(
                f"--max-cost needs the prices of {label}, and the table of prices has none for that name at its "
                "address. Give those of a million tokens with -o price_in=… -o price_out=…, or name an entry, as in "
                "-o price_as=openai:gpt-5."
            )
        check_prices(metric for job in jobs for metric in job.metrics)
    for samples in tasks:
        samples.digest  # noqa: B018 - renders every prompt, so that a bad one is found now
        if not samples.count:
            reporter.warn(f"{samples.task.name} has no samples in shard {request.shard}.")
    for job in jobs:
        sound: dict[Feature, str] = {"audio": "-o sound=true"} if job.model.settings.sound else {}
        job.model.check_accepts(job.samples.needs | sound)
        if check := job.model.capabilities.check_request:
            for _, _, asked in job.samples.kind.requests(job.samples, job.model):
                check(asked)
        if job.samples.task.definition.reply_schema and not job.model.capabilities.takes_schema:
            reporter.warn(f"{job.model.label} has no structured output, so only the prompt tells it the reply's form.")
        samples_itself = job.model.takes_seed(1) or job.model.hosted(job.ability)
        if job.samples.task.definition.repeats > 1 and not samples_itself:
            reporter.warn(f"{job.model.label} does not say that it samples, so its repeats may all be the same.")
    return [job for job in jobs if job.samples.count]


def check_prices(metrics: Iterable[ResolvedMetric]) -> None:
    for label in filter(None, (metric.unpriced for metric in metrics)):
        raise InputError(f"--max-cost needs the prices of {label}. Add ,price_in=…,price_out=… to its metric.")


def open_workers(executor: str, reporter: Reporter, stack: ExitStack, jobs: Sequence[Job] = ()) -> "WorkerPool | None":
    """Check `--executor`; `-o workers` alone means `processes`. No worker starts until there is work for it."""
    models = dict.fromkeys(model for job in jobs for model in (job.model, job.model.first_stage) if model)
    count = max((model.settings.workers or 0 for model in models), default=0)
    local = executor.strip().lower() == "local"
    if local and not count:
        return None
    from hemm_core.workers.pool import WorkerPool

    workers = stack.enter_context(closing(WorkerPool("processes" if local else executor, reporter, count or None)))
    for model in models:
        workers.settle_precision(model)
    return workers


def fitting_probes(specs: Sequence[str], jobs: Sequence[Job], reporter: Reporter) -> dict[SampleSet, list[Probe]]:
    """Return, for each task, the probes that change something in it. One that changes no task is an error."""
    fitting: dict[SampleSet, list[Probe]] = {job.samples: [] for job in jobs}
    for probe in {probe.spec: probe for probe in map(resolve_probe, specs) if jobs}.values():
        idle = [samples for samples in fitting if not probe.changes_anything(samples)]
        names = ", ".join(samples.task.name for samples in idle)
        message = f"The probe '{probe.spec}' finds nothing to change in {names}."
        if len(idle) == len(fitting):
            raise InputError(message)
        if idle:
            reporter.warn(message)
        for samples in fitting.keys() - idle:
            fitting[samples].append(probe)
    return fitting


def with_probes(jobs: Sequence[Job], probes: Mapping[SampleSet, Sequence[Probe]]) -> list[Job]:
    """Return each job, followed by the same under each probe."""
    probed = {samples: list(map(samples.with_probe, fitting)) for samples, fitting in probes.items()}
    return [
        variant
        for job in jobs
        for variant in (job, *(Job(job.model, samples, job.metrics) for samples in probed[job.samples]))
    ]


def load_tasks(request: RunRequest, reporter: Reporter, results: Results, stack: ExitStack) -> list[SampleSet]:
    """Read each task, once the user has agreed to what that downloads. A suite goes on without a task that fails."""
    plan, loaded = DownloadPlan(request, reporter, results), list[SampleSet]()
    if request.corrections and len({planned.task.name for planned in plan.tasks}) > 1:
        raise InputError("--corrections is for one task. Give each task's YAML file its own `corrections`.")
    plan.approve()
    for planned in list(plan.tasks):
        with plan.leaving_out(planned):
            loaded.append(plan.load(planned, stack))
    if not loaded:
        unsaid = "No task could be loaded." if reporter.watching else "\n".join(results.problems)
        raise InputError(unsaid if results.problems else "Name at least one task.")
    return loaded


def check_metric_kinds(metrics: Sequence[ResolvedMetric], kinds: Sequence[Kind]) -> None:
    for metric in metrics:
        if not any(kind.fits(metric.info) for kind in kinds):
            wanted = f"of kind {metric.info.kind}" if metric.info.kind else "that are answered in text"
            names = " or ".join(sorted({kind.name for kind in kinds}))
            raise InputError(f"The metric '{metric.spec}' is for tasks {wanted}, not {names}.")


def metrics_for(
    samples: SampleSet, chosen: Sequence[ResolvedMetric], resolve: Callable[[str], ResolvedMetric], reporter: Reporter
) -> list[ResolvedMetric]:
    """Return the user's metrics of the task's kind; or else the task's own; or else those that fit its samples."""
    task, kind, columns = samples.task, samples.kind, samples.overview.columns
    metrics = [metric for metric in chosen if kind.fits(metric.info)]
    metrics = metrics or [resolve(from_file(spec, task.folder)) for spec in task.definition.metrics]
    if not metrics:
        fitting, what = kind.default_metrics(samples)
        names = [name for each in samples.overview.implied.metrics for name in (fitting if each == "*" else [each])]
        verdict = f"it is scored by {', '.join(names)}. Choose with --metric" if names else "replies are only stored"
        reporter.warn(f"The samples of {task.name} are {what}, so {verdict}.")
        metrics = list(map(resolve, names))
    check_metric_kinds(metrics, [kind])
    combine = task.definition.combine if task.definition.repeats > 1 else None
    for metric in metrics:
        check_metric_fits(metric, combine, samples.overview.with_group == samples.overview.samples, task.name)
        if chosen and metric.info.needs_references and not samples.overview.with_references:
            has = f" Its other columns: {', '.join(columns)}." if columns else ""
            raise InputError(f"'{metric.spec}' needs references, and {task.name} has no `answer` column.{has}")
    return metrics
