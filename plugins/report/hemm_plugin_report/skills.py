"""Skill profiles: a board's scores by the tags of its tasks or, for one task, of its samples."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hemm_core import InputError, Record, Run, Store, Summary, Table, breakdown
from hemm_plugin_report.boards import Board
from hemm_plugin_report.figures import Figure, figure, listed, mean
from hemm_plugin_report.lineup import metric

_MOST_VALUES = 40  # a tag with more is a name or a number, not a skill
_MOST_TAGS = 6
_RESAMPLINGS = 60  # of up to 1,000 samples each, which is some seconds. Only a pooled metric needs them.

Profile = Mapping[str, Mapping[str, Mapping[str, Figure]]]
"""Scores by tag, then by its value, then by model."""


@dataclass
class Profiler:
    """Makes profiles until the allowance for resampled intervals is spent."""

    store: Store

    def __post_init__(self) -> None:
        self._allowance = float(_RESAMPLINGS)
        self._tags: dict[str, dict[str, int]] = {}
        self._skipped: list[str] = []

    def profile(self, board: Board) -> Profile:
        if board.task is None:
            return _by_task_tags(board)
        runs = {entrant.model: entrant.runs[board.task] for entrant in board.entrants}
        if board.task not in self._tags:
            self._tags[board.task] = self._sample_tags(max(runs.values(), key=lambda run: run.samples))
        tags = self._tags[board.task]
        names = {model: str(metric(run, board.specs[board.task])) for model, run in runs.items()}
        summaries = [run.metrics[names[model]] for model, run in runs.items()]
        work = sum(sum(tags.values()) + len(tags) * summary.n / 1000 for summary in summaries if summary.pooled)
        if work > self._allowance:
            self._skipped.append(f"{board.metric} on {board.task}")
            return {}
        self._allowance -= work
        profile: dict[str, dict[str, dict[str, Figure]]] = {tag: defaultdict(dict) for tag in tags}
        try:
            for tag in tags:
                for model, run in runs.items():
                    summary, missing = run.metrics[names[model]], self._missing(run, names[model], tag)
                    for value, score in breakdown(self.store, run, names[model], tag).items():
                        profile[tag][value][model] = _with_floor(figure(score, board.style), summary, missing[value])
        except InputError:  # a pooled metric whose plugin is not installed here
            self._skipped.append(f"{board.metric} on {board.task}")
            return {}
        return {tag: dict(sorted(values.items(), key=_by_name)) for tag, values in profile.items() if values}

    @property
    def left_out(self) -> list[str]:
        if not self._skipped:
            return []
        return [f"Scores by sample tag are left out for {listed(self._skipped)}; `hemm show RUN --by TAG` gives them."]

    def _missing(self, run: Run, name: str, tag: str) -> Counter[str | None]:
        """Count, for each value of a tag, the samples that a partial score leaves out."""
        if run.metrics[name].floor is None:
            return Counter()
        units: dict[str | None, Record] = {}
        for record in self.store.records(run):  # a group's score stands with its first sample
            units.setdefault(record.group if run.metrics[name].of_groups else record.id, record)
        unscored = [record for record in units.values() if record.scores[name] is None]
        if len(unscored) > run.metrics[name].missing:  # the others have no reference to be scored against
            unscored = [record for record in unscored if record.references]
        return Counter(record.tags.get(tag) for record in unscored)

    def _sample_tags(self, run: Run) -> dict[str, int]:
        """Return the tags that split the samples into groups, with how many groups each makes."""
        values: dict[str, set[str]] = defaultdict(set)
        for tags in self.store.distinct_tags(run.id):
            for tag, value in json.loads(tags).items():
                if value and len(values[tag]) <= _MOST_VALUES:
                    values[tag].add(value)
        most = min(_MOST_VALUES, (run.samples + run.pending) // 2)
        return dict([(tag, len(seen)) for tag, seen in values.items() if 1 < len(seen) <= most][:_MOST_TAGS])


def _with_floor(score: Figure, summary: Summary, missing: int) -> Figure:
    worst = summary.bounds[0 if summary.higher_is_better else 1]
    if not missing or summary.pooled or worst is None or score.value is None:
        return score
    return replace(score, floor=(score.value * score.n + worst * missing) / (score.n + missing))


def _by_task_tags(board: Board) -> Profile:
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for task, run in board.entrants[0].runs.items():
        for tag, value in run.task_tags.items():
            groups[tag][value].append(task)

    def scores(tasks: Sequence[str]) -> dict[str, Figure]:
        return {
            entrant.model: mean([entrant.scores[task] for task in tasks], board.style) for entrant in board.entrants
        }

    return {
        tag: {value: scores(tasks) for value, tasks in sorted(values.items(), key=_by_name)}
        for tag, values in groups.items()
    }


def _by_name(group: tuple[str, object]) -> list[str]:
    """So that `grade 2` comes before `Grade 10`."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", group[0].casefold())]


def profile_table(board: Board, profile: Profile) -> Table:
    models = [entrant.model for entrant in board.entrants]
    rows = [
        [f"{tag}: {value}", *(scores.get(model) for model in models)]
        for tag, values in profile.items()
        for value, scores in values.items()
    ]
    samples = {
        (row, column): behind
        for row, (tag, value) in enumerate((tag, value) for tag, values in profile.items() for value in values)
        for column, entrant in enumerate(board.entrants, 1)
        if (behind := board.behind(entrant, (tag, value)))
    }
    return Table(f"Skills: {board.subject}", ["Tag", *models], rows, samples=samples)
