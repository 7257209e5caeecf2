"""The view `classes`: precision and recall for each label, and which labels are taken for which."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hemm_core import Estimate, Record, Run, SampleIds, Store, Table, estimate
from hemm_plugin_metrics.label_set import SEPARATOR, LabelSet, key

_SET_READERS = ("exact-set", "set-f1", "label-f1", "label-precision", "label-recall")
_READERS = (*_SET_READERS, "accuracy", "exact-match")
_OTHER = "(no label)"
_PEEKED, _MOST_RUNS, _MOST_ROWS, _LARGEST_MATRIX, _LONGEST_LABEL = 40, 20, 50, 15, 60


class _Reading(NamedTuple):
    """What the tables need of a record. Equal ones are shared, so that a large run takes little memory."""

    references: tuple[str, ...]
    choices: tuple[str, ...]
    lettered: bool
    read: str
    is_right: bool
    has_tries: bool


class _Samples:
    """A run's scored samples, by their readings."""

    def __init__(self, records: Iterable[Record], metric: str) -> None:
        self.readings: dict[_Reading, _Reading] = {}
        self.each: list[tuple[str, str, _Reading]] = []
        """With its id and its cluster."""
        self.prompts: set[str] = set()
        """The first two."""
        for record in (record for record in records if record.scores[metric] is not None):
            first, asked = (record.tries or [record])[0], (tuple(record.references), tuple(record.choices))
            reading = _Reading(*asked, record.lettered, first.read or "", first.scores[metric] == 1, bool(record.tries))
            self.each.append((record.id, record.cluster, self.readings.setdefault(reading, reading)))
            if len(self.prompts) < 2:
                self.prompts.add(record.prompt)


class _Labelled(NamedTuple):
    """One sample, with the keys of its true labels and of those that the reply gives."""

    id: str
    cluster: str
    true: set[str]
    said: set[str]


def classes_view(store: Store, runs: Sequence[Run]) -> list[Table]:
    """Return the tables of the runs whose samples all have one set of labels: as choices, or as answers that recur.

    Args:
        store: The store that holds the runs.
        runs: The newest 20 such runs get tables.
    """
    newest = sorted(runs, key=lambda run: run.updated, reverse=True)
    labelled = list(itertools.islice(filter(None, (_with_reader(store, run) for run in newest)), _MOST_RUNS + 1))
    shown = {run.id: run for run in labelled[:_MOST_RUNS]}
    tables = [table for run in runs if run.id in shown for table in _tables(store, shown[run.id])]
    note = f"Only the newest {_MOST_RUNS} runs have tables by class here. `hemm show RUN` has them for any run."
    return tables + [Table("More runs with classes", [], [], note)] * (len(labelled) > _MOST_RUNS)


def _with_reader(store: Store, run: Run) -> Run | None:
    """Return the run with only the metric that reads its labels, if its first samples look labelled."""
    readers = {summary.spec.partition(":")[0]: summary.spec for summary in run.metrics.values()}
    if not (name := next((name for name in _READERS if name in readers), None)):
        return None
    run = run.with_metrics([readers[name]])
    first = _Samples(store.records(run, [id for id, *_ in itertools.islice(store.scores(run, name), _PEEKED)]), name)
    return run if first.each and _labels(first, name in _SET_READERS, is_whole=len(first.each) < _PEEKED) else None


def _labels(samples: _Samples, reads_sets: bool, *, is_whole: bool = True) -> list[str]:
    """Return the labels that all these samples share, or nothing if they are not samples of classes."""
    readings, count = list(samples.readings), len(samples.each)
    choices = {frozenset(reading.choices) for reading in readings}
    if choices != {frozenset[str]()}:
        is_shared = len(choices) == 1 and (count > 1 or not readings[0].lettered)
        return list(readings[0].choices) if is_shared else []
    if reads_sets:
        return sorted({part.strip() for each in readings for text in each.references for part in SEPARATOR.split(text)})
    answers = {key(reading.references[0]): reading.references[0] for reading in readings}
    are_plain = all(len(each.references) == 1 and len(each.references[0]) <= _LONGEST_LABEL for each in readings)
    asks_one_thing = len(samples.prompts) == 1 or len(answers) <= 2
    recur = not is_whole or 1 < len(answers) < count * 0.7
    return sorted(answers.values(), key=lambda label: (label.isdecimal() and len(label), label)) * (
        are_plain and asks_one_thing and recur
    )


def _tables(store: Store, run: Run) -> list[Table]:
    (metric,) = run.metrics
    scored = _Samples(store.records(run), metric)
    if not (names := _labels(scored, metric in _SET_READERS)):
        return []
    labels = LabelSet(names)
    if len(labels.spellings) < len(names):  # labels that differ in punctuation alone, such as A+ and A-
        spellings, sets = {name: name for name in names}, {each: _as_written(each) for each in scored.readings}
    else:
        spellings = {key(name): name for name in names}
        sets = {each: _as_read(each, labels, metric) for each in scored.readings}
    samples = [_Labelled(id, cluster, *sets[each]) for id, cluster, each in scored.each if sets[each][0]]
    tables = [_by_class(run, samples, spellings, has_tries=any(each.has_tries for each in scored.readings))]
    if all(len(sample.true) == 1 and len(sample.said) <= 1 for sample in samples):
        tables.append(_confusions(run, samples, spellings))
    return tables


def _as_written(reading: _Reading) -> tuple[set[str], set[str]]:
    choices = set(reading.choices)
    return set(reading.references), {reading.read} & choices or set(reading.read.split(", ")) & choices


def _as_read(reading: _Reading, labels: LabelSet, metric: str) -> tuple[set[str], set[str]]:
    """Return the true labels and the reply's. They go by what the metric read, so that the tables agree with it."""
    true, said = labels.listed(reading.references), labels.named(reading.read)
    if metric not in _SET_READERS:  # any one of the references is right
        true = said & true if len(said & true) == 1 else set(sorted(true)[:1])
        said = true if reading.is_right else said - true if len(said) == 1 else set()
    return true, said


def _behind(run: Run, ids: Sequence[str]) -> SampleIds:
    (summary,) = run.metrics.values()
    return SampleIds(run.id, ids, metric=summary.spec)


def _share(samples: Sequence[_Labelled], label: str) -> Estimate:
    rows = np.array([[label in sample.true and label in sample.said] for sample in samples], float)
    return estimate(rows, [sample.cluster for sample in samples], bounds=(0, 1))


def _by_class(run: Run, samples: Sequence[_Labelled], spellings: dict[str, str], *, has_tries: bool) -> Table:
    having, given = defaultdict[str, list[_Labelled]](list), defaultdict[str, list[_Labelled]](list)
    for sample in samples:
        for side, labels in ((having, sample.true), (given, sample.said)):
            for label in labels:
                side[label].append(sample)
    hits = Counter(label for sample in samples for label in sample.true & sample.said)
    f1 = {label: 2 * hits[label] / total for label in spellings if (total := len(having[label]) + len(given[label]))}
    shown = list(f1) if len(f1) <= _MOST_ROWS else sorted(f1, key=f1.__getitem__)[:_MOST_ROWS]
    rows: list[list[Any]] = []
    behind: dict[tuple[int, int], SampleIds] = {}
    for row, label in enumerate(shown):
        shares = (_share(side[label], label) for side in (given, having))
        rows.append([spellings[label], len(having[label]), len(given[label]), *shares, f1[label]])
        for column, side in enumerate((having, having, given)):
            behind |= {(row, column): _behind(run, [each.id for each in side[label]])} if side[label] else {}
    notes = [f"The {_MOST_ROWS} classes with the lowest F1, of {len(f1):,}."] * (len(shown) < len(f1))
    notes += ["Of several tries, the first is counted."] * has_tries
    columns = ["Class", "Samples", "Predicted", "Precision %", "Recall %", "F1 %"]
    return Table(f"By class: {run.model} on {run.task}", columns, rows, "\n".join(notes), "percent", samples=behind)


def _confusions(run: Run, samples: Sequence[_Labelled], spellings: dict[str, str]) -> Table:
    cells = defaultdict[tuple[str, str], list[str]](list)
    for sample in samples:
        true, said = (spellings.get(min(labels, default=""), _OTHER) for labels in (sample.true, sample.said))
        cells[true, said].append(sample.id)
    used, what = {name for pair in cells for name in pair}, f"{run.model} on {run.task}"
    names = [name for name in spellings.values() if name in used]
    rows: list[list[Any]]
    if len(names) > _LARGEST_MATRIX:
        pairs = sorted((pair for pair in cells if pair[0] != pair[1]), key=lambda pair: -len(cells[pair]))[:_MOST_ROWS]
        rows = [[*pair, len(cells[pair])] for pair in pairs]
        behind = {(row, 0): _behind(run, cells[pair]) for row, pair in enumerate(pairs)}
        note = f"The confusion matrix of {len(names):,} classes is too wide, so these are its largest wrong cells."
        return Table(f"Confusions: {what}", ["True", "Predicted", "Samples"], rows, note, samples=behind)
    columns = [*names, *[_OTHER] * (_OTHER in used)]
    rows = [[true, *(len(cells.get((true, said), ())) for said in columns)] for true in names]
    behind = {(names.index(true), 1 + columns.index(said)): _behind(run, ids) for (true, said), ids in cells.items()}
    note = "Each row is a true class, and each column is what the model said."
    return Table(f"Confusion matrix: {what}", ["True", *columns], rows, note, samples=behind, matrix=True)
