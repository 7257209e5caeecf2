"""Summaries of stored scores, for a whole run or by a tag."""

import functools
import itertools
import json
from array import array
from typing import NamedTuple

import numpy as np

from hemm_core.errors import InputError, nearest
from hemm_core.metrics.intervals import Codes, Floats, Reduce, Z, estimate
from hemm_core.metrics.scorer import resolve_metric
from hemm_core.store.reader import Store
from hemm_core.store.records import Run, Summary
from hemm_core.table import Estimate


class Scored(NamedTuple):
    """A run's scored samples, for one metric."""

    values: Floats
    rows: Floats
    clusters: Codes
    groups: Codes
    """Each sample's index in `names`."""
    names: list[str]
    """The values of a tag; empty text stands for none."""


def read_scored(store: Store, run: Run, spec: str, tag: str | None, *, statistics: bool) -> Scored:
    names: dict[str, int] = {}
    group_of = functools.lru_cache(4096)(lambda tags: names.setdefault(json.loads(tags).get(tag, ""), len(names)))
    values, rows, clusters, groups = array("d"), array("d"), array("q"), array("q")  # lists would take 4 times as much
    for value, row, cluster, tags in store._statistics(run.id, spec):
        values.append(value)
        if statistics:
            rows.extend(json.loads(row) if row else [value])
        clusters.append(int(cluster, 16) >> 1)
        groups.append(group_of(tags) if tag else 0)
    table = np.array(rows or values).reshape(len(values), -1 if values else 1)
    return Scored(np.array(values), table, np.array(clusters, np.intp), np.array(groups, np.intp), list(names))


def reducer(summary: Summary) -> Reduce | None:
    """Return how the metric pools its statistics, or `None` if its summary is a mean."""
    return getattr(resolve_metric(summary.spec).metric, "reduce", None) if summary.pooled else None


def summarise(store: Store, run: Run, spec: str, *, rate: bool, reduce: Reduce | None) -> Estimate:
    tag = run.provenance["task"]["average_over"]
    scored = read_scored(store, run, spec, tag, statistics=reduce is not None)
    return estimate(scored.rows, scored.clusters, scored.groups, rate=rate, reduce=reduce)


def breakdown(store: Store, run: Run, metric: str, tag: str) -> dict[str, Estimate]:
    """Return a metric of the run for each value of a tag, such as each language. Samples without it are left out."""
    if metric not in run.metrics:
        raise InputError(f"Run {run.id} has no metric '{metric}'.{nearest(metric, run.metrics)}")
    return Grouped(store, run, run.metrics[metric], tag).estimates()


class Grouped:
    """One metric's scores by a tag, read once."""

    def __init__(self, store: Store, run: Run, summary: Summary, tag: str) -> None:
        self.summary, self._reduce = summary, reducer(summary)
        self.scored = scored = read_scored(store, run, summary.spec, tag, statistics=self._reduce is not None)
        names = sorted(zip(scored.names, itertools.count()))
        self.members = {name: np.flatnonzero(scored.groups == code) for name, code in names if name}

    def estimates(self, z: float = Z) -> dict[str, Estimate]:
        rows, clusters = self.scored.rows, self.scored.clusters
        return {
            group: estimate(rows[own], clusters[own], rate=self.summary.rate, reduce=self._reduce, z=z)
            for group, own in self.members.items()
        }
