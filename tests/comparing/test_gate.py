"""`hemm compare --fail-if-worse`, and the bundles that hold its baseline."""

import functools
import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

from hemm_core import Vector, compare, evaluate, export, merge, open_store, score

BOTH = ["a.jsonl", "b.jsonl"]


@pytest.fixture
def gate(hemm, knows):
    """Sets the model `new` against a bundle from another store, whose model knows 40 of 60 on both tasks."""
    knows("old", 40, BOTH, store="theirs")
    hemm("export", "old", "--format", "bundle", "--output", "base.hemm", "--store", "theirs")
    return lambda *flags, code=0: hemm("compare", "new", "base.hemm", "--fail-if-worse", *flags, code=code)


@pytest.mark.parametrize(("right", "margin", "code"), [(60, 0, 0), (38, 0, 0), (20, 0, 4), (20, 0.1, 4), (20, 0.3, 0)])
def test_only_a_significant_drop_beyond_the_margin_fails(gate, knows, right, margin, code):
    knows("new", right, BOTH)
    assert ("a.jsonl: exact-match went from 66.7 to 33.3" in gate("--margin", margin, code=code).out) == bool(code)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"tasks": "a.jsonl"}, "b.jsonl: new has no run on it"),
        ({"tasks": "starter"}, "a.jsonl: new has no run on it"),
        ({"fails": [59]}, "is partial"),
        ({"limit": 59}, "lacks 1 of the baseline's 60 samples"),
        ({"shard": "1/2"}, "of the baseline's 60 samples"),
        ({"metrics": "accuracy"}, "no score by exact-match"),
    ],
)
def test_what_was_not_tested_in_full_never_passes(gate, knows, settings, cause):
    knows("new", 60, **{"tasks": BOTH, **settings})
    result = gate("--json", code=4).json["gate"]
    assert not result["passed"] and not result["worse"] and cause in " ".join(result["incomplete"])


def test_an_earlier_run_does_not_pass_in_place_of_the_newest(gate, knows):
    knows("new", 40, BOTH)
    gate()
    knows("new", 40, BOTH, limit=10)
    gate(code=4)
    knows("new", 60, BOTH, fails=[0])
    assert "The newest is used" in gate(code=4).err


def test_earlier_weights_that_are_scored_again_do_not_pass_in_place_of_the_newest(knows, write_rows):
    knows("new", 60)
    write_rows([{"id": n, "question": f"{n} a.jsonl", "answer": "yes" if n else "no"} for n in range(60)], "a.jsonl")
    knows("new", 5)  # which scores the first model again, after this one
    baseline = knows("old", 40, store="theirs")
    assert compare("new", baseline, fail_if_worse=True).gate.worse
    knows("new", 60)
    assert compare("new", baseline, fail_if_worse=True).gate.passed


@pytest.mark.parametrize(
    "history",
    [
        lambda knows: (knows("new", 60), knows("new", 5, options={"max_tokens": 9})),
        lambda knows: (knows("new", 60), knows("trial", 5), knows("new", 5)),
        lambda knows: (knows("new", 60), knows("new", 5), knows("shipped", 60)),
        lambda knows: score([knows("new", 60), knows("new", 5)][0], metrics="accuracy"),
        lambda knows: (knows("trial", 5), knows("new", 60), knows("new", 5, store="job"), merge("job")),
    ],
    ids=["more options", "weights seen before", "old weights renamed", "old run scored again", "merged"],
)
def test_a_label_means_the_model_that_had_it_last(hemm, knows, history):
    history(functools.partial(knows, weights="one model"))
    baseline = knows("old", 40, store="theirs")
    assert compare("new", baseline, fail_if_worse=True).gate.worse
    assert "The newest is used" in hemm("export", "new", "--output", "new.hemm").err
    assert compare("new.hemm", baseline, fail_if_worse=True).gate.worse


def test_a_model_with_more_options_is_not_its_own_baseline(knows):
    knows("model", 60)
    assert compare(knows("model", 5, options={"max_tokens": 9}), "model", fail_if_worse=True).gate.worse


def test_a_partial_baseline_passes_nothing(knows):
    assert compare(knows("new", 60), knows("old", 9, fails=[0]), fail_if_worse=True).exit_code == 4


def test_a_rates_margin_is_shown_in_points(gate, knows):
    knows("new", 40, BOTH)
    assert "nowhere significantly worse by more than 2.5 points." in gate("--margin", 0.025).out


def test_bad_flags(hemm, gate, knows):
    knows("new", 40, BOTH)
    assert "write 0.02 for 2 points" in gate("--margin", 2, code=2).err
    assert "from 0 up" in gate("--margin", "nan", code=2).err
    assert "takes two" in gate("last", code=2).err
    assert "goes with --fail-if-worse" in hemm("compare", "new", "base.hemm", "--margin", 0.1, code=2).err
    assert "only a bundle holds several" in hemm("export", "new", code=2).err


def test_markdown_holds_the_verdict_and_keeps_names_as_text(hemm, gate, knows):
    label = "<img> | *x* [a](b) @team"
    knows(label, 10, BOTH)
    text = hemm("compare", label, "base.hemm", "--fail-if-worse", "--markdown", code=4).out
    page = MarkdownIt().enable("table").render(text)
    assert page.startswith("<h3>The gate failed") and page.count("<td>") == 3 * 7
    assert "&lt;img&gt; | *x* [a](b) @\u2060team" in page


def test_a_bundle_is_the_same_each_time_and_merges_into_a_run_that_resumes(hemm, gate, knows, workdir, monkeypatch):
    export("old", output="again.hemm", store="theirs")
    assert Path("again.hemm").read_bytes() == Path("base.hemm").read_bytes()
    assert [merge("base.hemm")[0]["runs"] for _ in range(2)] == [2, 0]
    assert hemm("export", "last").out == hemm("export", "last", "--store", "theirs").out
    assert [run.reused for run in knows("old", 40, BOTH)] == [60, 60]
    monkeypatch.setenv("HOME", str(workdir))
    export("old", output="again.hemm")
    assert str(workdir).encode() not in gzip.decompress(Path("again.hemm").read_bytes())


def test_bundles_of_two_stores_can_be_joined_and_need_no_store(hemm, gate, knows):
    export(knows("weak", 5, BOTH, store="mine"), output="weak.hemm")
    Path("joined").write_bytes(Path("base.hemm").read_bytes() + Path("weak.hemm").read_bytes())
    mean = hemm("compare", "joined", "--json").json["comparisons"][-1]
    assert (mean["first"], mean["second"]) == pytest.approx((40 / 60, 5 / 60)) and not Path(".hemm").exists()


def test_a_bundle_leaves_vectors_out_and_is_no_cache_for_them(hemm, picture, write_rows):
    class Embedder:
        def identity(self):
            return {}

        def embed(self, requests):
            return [Vector(np.random.default_rng(len(request.text)).normal(size=4096)) for request in requests]

    task = write_rows([{"query": "x" * side, "image": picture(f"{side}.png", size=(side, 9))} for side in (8, 9, 10)])
    (original,) = results = evaluate(Embedder(), task, store="theirs")
    export(results, output="base.hemm")
    assert Path("base.hemm").stat().st_size < 4096 * 4
    assert compare(results, "base.hemm", fail_if_worse=True).gate.passed
    merge("base.hemm")
    hemm("report", "--output", "report.html")
    assert evaluate(Embedder(), task)[0].metrics == original.metrics
    with open_store() as store:
        assert len(store.runs()) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda good: b"version https://git-lfs", "git lfs pull"),
        (lambda good: good[:-30], "is damaged"),
        (lambda good: b"", "is not a bundle"),
        (lambda good: gzip.compress(b"[1]"), "is not a bundle"),
        (lambda good: gzip.compress(json.dumps({"hemm_bundle": 99}).encode()), "newer hemm"),
    ],
)
def test_a_damaged_bundle_is_named(hemm, gate, content, cause):
    Path("bad.hemm").write_bytes(content(Path("base.hemm").read_bytes()))
    assert cause in hemm("compare", "base.hemm", "bad.hemm", code=2).err
    assert cause in hemm("merge", "bad.hemm", code=2).err
    assert "Cannot read gone.hemm" in hemm("compare", "base.hemm", "gone.hemm", code=2).err


def test_false_alarms_are_rare_and_a_drop_of_five_points_is_caught(simulated):
    assert simulated.gate_failures([0] * 10, 80) <= 0.05
    assert simulated.gate_failures([0.05] + [0] * 9, 80) >= 0.8
    assert simulated.gate_failures([0.05], 80) >= 0.8


@pytest.mark.release
def test_a_drop_as_large_as_the_margin_seldom_fails(simulated):
    assert simulated.gate_failures([0.02] * 10, 500, margin=0.02) <= 0.05
