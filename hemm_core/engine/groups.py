"""A run's scores and refusals by a tag, with the worst group and the largest gap."""

import functools
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hemm_core.data.tables import column_key
from hemm_core.engine.summaries import Grouped
from hemm_core.errors import InputError, nearest
from hemm_core.metrics.gaps import SMALL, Gap, largest_gap, simultaneous_z
from hemm_core.metrics.intervals import estimate
from hemm_core.store.reader import Store
from hemm_core.store.records import Run
from hemm_core.table import Cell, Estimate, Table

_FEW_GROUPS = 40
_MOST_GROUPS = 2000


@dataclass(frozen=True)
class Groups:
    tag: str
    scores: Mapping[str, Mapping[str, Estimate]]
    """By metric, then by group."""
    refusals: Mapping[str, Estimate]
    gaps: Mapping[str, Gap]
    worst: Mapping[str, str]

    def is_small(self, group: str) -> bool:
        return max((it[group].n for it in self.scores.values() if group in it), default=0) < SMALL

    def to_json(self) -> dict[str, Any]:
        def gap(it: Gap) -> dict[str, Any]:
            return {"highest": it.highest, "lowest": it.lowest, **it.size.to_json()}

        groups = {
            group: {
                "metrics": {metric: it[group].to_json() for metric, it in self.scores.items() if group in it},
                "refusal_rate": refusals.to_json(),
                "small": self.is_small(group),
            }
            for group, refusals in self.refusals.items()
        }
        return {"groups": groups, "worst": self.worst, "gap": {metric: gap(it) for metric, it in self.gaps.items()}}


def choose_tags(store: Store, run: Run, asked: Sequence[str] = ()) -> list[str]:
    """Return the tags that were asked for; or else those that split the run into a few groups."""
    values: defaultdict[str, set[str]] = defaultdict(set)
    for tags in store._distinct_tags(run.id):
        for tag, value in json.loads(tags).items():
            if len(values[tag]) <= _MOST_GROUPS:
                values[tag].add(value)
    chosen = [tag if tag in values else column_key(tag) for tag in asked]
    for tag in chosen:
        if tag not in values:
            has = ", ".join(values) or "none"
            raise InputError(f"Run {run.id} has no tag '{tag}'.{nearest(tag, values)} It has: {has}.")
        if len(values[tag]) > _MOST_GROUPS:
            raise InputError(f"The tag '{tag}' has more than the limit of {_MOST_GROUPS:,} values.")
    most = _FEW_GROUPS if run.samples <= 10 else min(_FEW_GROUPS, run.samples // 2)
    return chosen or [tag for tag, seen in values.items() if 1 < len(seen) <= most]


def by_tag(store: Store, run: Run, tag: str, metrics: Sequence[str]) -> Groups:
    refusals = _refusals(store, run, tag)
    scores, gaps, worst = {}, {}, {}
    for metric in metrics:
        grouped = Grouped(store, run, run.metrics[metric], tag)
        groups = scores[metric] = grouped.estimates()
        values = {group: it.value for group, it in groups.items() if it.value is not None}
        if len(values) > 1:
            worst[metric] = (min if run.metrics[metric].higher_is_better else max)(values, key=values.__getitem__)
        if gap := _gap(grouped):
            gaps[metric] = gap
    return Groups(tag, scores, refusals, gaps, worst)


def _gap(grouped: Grouped) -> Gap | None:
    summary, groups = grouped.summary, grouped.estimates(simultaneous_z(len(grouped.members)))
    spread = 0.0 if summary.rate or not groups else float(np.std(grouped.scored.values))
    return largest_gap(groups, spread, summary.bounds)


def _refusals(store: Store, run: Run, tag: str) -> dict[str, Estimate]:
    value_of = functools.lru_cache(4096)(lambda tags: json.loads(tags).get(tag, ""))
    found: defaultdict[str, list[tuple[bool, int]]] = defaultdict(list)
    for tags, cluster, outcome in store._outcomes(run.id):
        found[value_of(tags)].append((outcome == "refused", int(cluster, 16) >> 1))
    return {
        group: estimate(np.array([[it[0]] for it in own], float), [it[1] for it in own], rate=True)
        for group, own in sorted(found.items())
        if group
    }


def gap_view(store: Store, runs: Sequence[Run]) -> list[Table]:
    """For the latest run of each model and task, the largest gap in its first metric over each tag."""
    rows: dict[bool, list[list[Cell]]] = {True: [], False: []}
    for run in {(run.model_key, run.task): run for run in runs}.values():
        for metric, summary in list(run.metrics.items())[:1]:
            for tag in choose_tags(store, run):
                if gap := _gap(grouped := Grouped(store, run, summary, tag)):
                    ends = [it + " *" * (len(grouped.members[it]) < SMALL) for it in (gap.highest, gap.lowest)]
                    rows[summary.rate].append([run.model, run.task, tag, metric, *ends, gap.size])
    columns = ["Model", "Task", "Tag", "Metric", "Highest", "Lowest", "Gap"]
    note = (
        "The 95% interval allows for having picked the largest gap. If it starts at 0, the groups may not differ. "
        f"* Small: fewer than {SMALL} samples."
    )
    return [
        Table(f"Largest gaps between groups{', in %' * rate}", columns, own, note, "percent" if rate else "number")
        for rate, own in rows.items()
        if own
    ]
