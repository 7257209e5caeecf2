"""The regression gate: is a new model worse than the baseline?"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hemm_core.analysis.compare_runs import Comparison
from hemm_core.analysis.compare_samples import Samples, share
from hemm_core.analysis.lineup import best_runs
from hemm_core.comparing.pairs import Pair, compare_matched, correct
from hemm_core.comparing.sides import Side, newest_model
from hemm_core.errors import InputError
from hemm_core.formatting import cell_text, number, p_text
from hemm_core.stats.design import TIE, Z
from hemm_core.stats.paired import ALPHA, Difference, holm
from hemm_core.store.records import Run

FAILED = 4
"""The exit code."""


@dataclass(frozen=True)
class Gate:
    """Whether a new model may replace the baseline."""

    margin: float
    """The drop that passes, in the metric's units."""
    worse: Sequence[str]
    """A sentence for each task and metric on which it is significantly worse, by more than the margin."""
    incomplete: Sequence[str]
    """A sentence for each part of the baseline against which it could not be tested in full."""
    of_rates: bool = False
    """Whether every metric is a rate, so that the margin is shown in points."""

    @property
    def passed(self) -> bool:
        """Whether nothing is worse, and nothing was left untested."""
        return not self.worse and not self.incomplete

    @property
    def headline(self) -> str:
        """The verdict as a sentence."""
        points = f"{100 * self.margin:g} point{'s' * (self.margin != 0.01)}"
        beyond = f" by more than {points if self.of_rates else format(self.margin, 'g')}" if self.margin else ""
        if self.worse:
            return f"The gate failed: the new model is significantly worse{beyond}."
        if self.incomplete:
            return "The gate failed: the new model could not be tested in full."
        return f"The gate passed: the new model is nowhere significantly worse{beyond}."

    def to_json(self) -> dict[str, Any]:
        return {"passed": self.passed, "margin": self.margin, "worse": self.worse, "incomplete": self.incomplete}


def check_gate(new: Side, baseline: Side, wanted: Callable[[str], bool], margin: float) -> tuple[Pair, Gate]:
    """Compare the newest model's newest run on each task, so that no earlier run passes in its place."""
    pair, incomplete = Pair(new.name, baseline.name), []
    ours = {run.task: run for run in newest_model(new, pair.warnings.append)}
    earlier = newest_model(baseline, pair.warnings.append)
    theirs = {run.task: run for run in best_runs(earlier) or earlier}
    if len(new.runs) == len(theirs) == 1:  # their samples say whether they are of one task
        ours = dict(zip(theirs, new.runs, strict=True))
    for task, run in theirs.items():
        if task not in ours:
            incomplete.append(f"{task}: {new.name} has no run on it.")
            continue
        first, second = Samples(new.store, ours[task]), Samples(baseline.store, run)
        compared = compare_matched(pair, first, second, wanted)
        incomplete += [f"{task}: {reason}" for reason in _gaps(first, second, compared, wanted)]
    for task in ours.keys() - theirs.keys():
        pair.warnings.append(f"The baseline has no run on {task}, so the gate says nothing of it.")
        incomplete += [f"{task}: the new run is partial."] * ours[task].partial
    if not pair.comparisons and not incomplete:
        incomplete.append("The baseline has no score to compare with.")
    if margin >= 1 and any(comparison.summary.rate for comparison in pair.comparisons):
        raise InputError(f"A rate's margin is a fraction: write {margin / 100:g} for {margin:g} points.")
    correct([pair])
    verdicts = regressions([(each.difference, each.summary.higher_is_better) for each in pair.comparisons], margin)
    worse = [_sentence(each, p) for each, p in zip(pair.comparisons, verdicts, strict=True) if p is not None]
    return pair, Gate(margin, worse, incomplete, all(each.summary.rate for each in pair.comparisons))


def regressions(differences: Sequence[tuple[Difference, bool]], margin: float) -> list[float | None]:
    """Return the corrected p of each difference that is significantly worse by more than the margin, or else `None`.

    With each difference goes whether higher is better. The p is two-sided, as in the table, so under 2.5% are false.
    """
    ps, is_worse = [], []
    for difference, higher_is_better in differences:
        p, value = 1.0 if difference.p is None else difference.p, difference.value or 0
        drop, nearest = (-value, difference.high) if higher_is_better else (value, difference.low)
        if margin and drop > 0:
            error = 0 if nearest is None else abs(nearest - value) / Z
            p = max(p, math.erfc(max(0, drop - margin) / (math.sqrt(2) * max(error, TIE))))
        ps.append(p)
        is_worse.append(drop > margin and difference.excludes_zero)
    return [p if worse and p < ALPHA else None for p, worse in zip(holm(ps), is_worse, strict=True)]


def _gaps(new: Samples, old: Samples, compared: Sequence[Comparison], wanted: Callable[[str], bool]) -> Iterator[str]:
    for name, run in (("the new run", new.run), ("the baseline", old.run)):
        if _is_partial(run, wanted):
            yield f"{name} ({run.id}) is partial."
    if lacking := len(old) - len(share(new, old).first):
        yield f"the new run lacks {lacking:,} of the baseline's {len(old):,} samples, or has other references for them."
    tested = {comparison.summary.spec: comparison for comparison in compared}
    for summary in (summary for summary in old.run.metrics.values() if wanted(summary.spec) and not lacking):
        if summary.spec not in tested and summary.value is not None:
            yield f"the new run has no score by {summary.spec}."
        elif summary.spec in tested and "versions differ" in tested[summary.spec].barred.values():
            yield f"the two were scored by different versions of {summary.spec}. Score the baseline again."
        elif (
            summary.spec in tested
            and tested[summary.spec].difference.n < summary.n
            and not _is_partial(new.run, wanted)
        ):
            yield f"the new run has fewer scores by {summary.spec} than the baseline."


def _is_partial(run: Run, wanted: Callable[[str], bool]) -> bool:
    missing = any(summary.missing for summary in run.metrics.values() if wanted(summary.spec))
    return run.partial or missing or run.status != "done"


def _sentence(comparison: Comparison, p: float) -> str:
    difference, rate = comparison.difference, comparison.summary.rate
    return (
        f"{comparison.task or 'The mean over tasks'}: {comparison.summary.spec.partition(':')[0]} went from "
        f"{number(difference.second, rate)} to {number(difference.first, rate)}, a change of "
        f"{cell_text(difference, rate)}; corrected p {p_text(p)}."
    )
