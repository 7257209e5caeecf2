"""A run on a cluster gives what a local one gives."""

import os
import random
import re
import sys

import av
import numpy as np
import pytest


def same_as_local(rig, *arguments, code=0):
    """Return the results on Ray, having compared their ids, scores, samples and cache keys with a local run's."""
    local = rig("run", *arguments, "--store", "local", "--json", code=code).json["results"]
    rig.forget()
    spread = rig.run(*arguments, code=code).json["results"]
    for ours, theirs in zip(spread, local, strict=True):
        for key in ("run", "answered", "failed", "metrics", "warnings"):
            assert ours[key] == theirs[key]
    assert exported(rig, ".hemm") == exported(rig, "local")
    assert rig.responses() == rig.responses("local")
    return spread


def exported(rig, store):
    """Without the store's own name, and its row numbers, which follow the order of arrival."""
    text = rig("export", "last", "--store", store).out.replace(f'"{store}/', '"')
    return re.sub(r'"responses": \[.*?\]', "", text)


def clip(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", 10)
        stream.width = stream.height = 32
        frames = [av.VideoFrame.from_ndarray(np.full((32, 32, 3), 20 * at, np.uint8)) for at in range(10)]
        for frame in [*frames, None]:
            container.mux(stream.encode(frame))
    return path.name


def test_answers_and_a_costly_metric(rig, pictures, write_rows, workdir):
    rows = [{"image": it, "question": f"q{n}", "answer": "-"} for it in pictures(12) for n in range(5)]
    random.Random(0).shuffle(rows)
    (workdir / "broken.png").write_text("no picture")
    rows += [{"image": "broken.png", "question": "q"}, {"image": "0.png", "question": "raise"}]
    task = ["-t", write_rows(rows), "--batch-size", 2, "--metric", "costly", "--metric", "exact-match"]
    (result,) = same_as_local(rig, "-m", "local:a", "-o", "sleep=0.02", *task, code=3)
    assert (result["answered"], result["failed"]) == (60, 2)
    assert result["metrics"]["costly"]["warnings"] == ["Scores are made up."]
    assert result["provenance"]["loaded"] == {"executor": "ray", "workers": 2}
    assert result["usage"]["peak_memory"] > 0

    batches = rig.events("batch")
    for event in ("load", "close"):
        assert sorted(it["node"] for it in rig.events(event)) == ["head", "second"]
    assert {it["node"] for it in batches} == {it["node"] for it in rig.events("score")} == {"head", "second"}
    assert len({(image, it["pid"]) for it in batches for image in it["images"]}) == 12
    assert rig.events("close")[-1]["time"] < rig.events("score")[0]["time"]

    rig.forget()
    assert rig("run", "-m", "local:a", *task, "--json", code=3).result["reused"] == 60


def test_retrieval_by_embeddings_by_pairs_and_by_both(rig, pictures, write_rows):
    task = ["-t", write_rows([{"image": it, "query": f"{it} {n}"} for it in pictures(8) for n in range(4)])]
    same_as_local(rig, "-m", "encoder:a", "-m", "cross:a", *task, "--batch-size", 2)
    pairs = [it for it in rig.events("batch") if "galleries" in it]
    assert len(pairs) > 4
    assert len({(it["pid"], gallery) for it in pairs for gallery in it["galleries"]}) <= 2  # each got the gallery once
    same_as_local(rig, "-m", "cross:b", "-o", "candidates_from=encoder:b", "-o", "candidates=3", *task)


def test_drawings(rig, pictures, write_rows, workdir):
    write_rows([{"image": it, "question": "Turn it."} for it in pictures(4)])
    (workdir / "task.yaml").write_text("{name: turn, kind: draw, data: {loader: file, path: data.jsonl}}")
    assert same_as_local(rig, "-m", "local:a", "-t", "task.yaml")[0]["answered"] == 4
    assert len(list(workdir.glob(".hemm/drawings/*/*"))) == 4


def test_videos_and_probes(rig, pictures, write_rows, workdir):
    for name in ("large.mp4", "broken.mp4"):  # these travel as their frames
        os.truncate(workdir / clip(workdir / name), 33 << 20)
    (workdir / "broken.mp4").write_bytes(b"\1" * (33 << 20))
    media = [{"video": it} for it in (clip(workdir / "small.mp4"), "large.mp4", "broken.mp4")]
    rows = [{**it, "question": "q", "answer": "-"} for it in [*media, {"image": pictures(1)[0]}]]
    results = same_as_local(rig, "-m", "local:a", "-t", write_rows(rows), "--probe", "noise", code=3)
    assert [it["answered"] for it in results] == [3, 3]


def test_a_clip_travels_once_and_a_huge_gallery_not_at_all(rig, write_rows, workdir):
    rig.run("-m", "watcher:a", "-t", write_rows([{"video": clip(workdir / "a.mp4"), "question": n} for n in range(9)]))
    assert [it["copies"] for it in rig.events("batch")] == [1]
    rows = [{"video": clip(workdir / f"{n}.mp4"), "query": f"q{n}"} for n in range(3)]
    for at, row in enumerate(rows):
        os.truncate(workdir / row["video"], (700 << 20) + at)
    refused = rig.run("-m", "watcher:a", "-t", write_rows(rows), "--max-tokens-total", 9, code=2).err
    assert "the whole gallery of 2.1 GB, and the limit is 2 GB" in refused


def test_a_hosted_model_a_judge_and_a_metric_that_asks(rig, questions):
    metrics = ["--metric", "asking", "--metric", "judge:model=constant:correct"]
    (result,) = same_as_local(rig, "-m", "hosted:a", "-t", questions(12), *metrics)
    assert result["metrics"]["judge"]["value"] == 1
    assert None not in {it["node"] for it in rig.events("call") + rig.events("batch")}


def test_two_models_in_turn_until_decided(rig, write_rows):
    task = ["-t", write_rows([{"question": f"q{n}", "answer": "yes"} for n in range(200)]), "--metric", "accuracy"]
    results = same_as_local(rig, "-m", "constant:yes", "-m", "constant:no", *task, "--until-decided")
    assert results[0]["samples"] < 50


def test_no_sample_is_repeated_to_fill_a_worker(rig, write_rows):
    rows = [{"question": f"q{n}", "answer": "no" if n else "yes"} for n in range(5)]
    result = rig.run("-m", "constant:yes", "-t", write_rows(rows), "--metric", "exact-match").result
    assert (result["samples"], result["metrics"]["exact-match"]["value"]) == (5, 0.2)
    assert rig.run("-m", "constant:no", "-t", write_rows(rows[:1])).result["answered"] == 1


def test_a_stored_run_is_scored_on_the_workers(rig, pictures, write_rows):
    rig("run", "-m", "local:a", "-t", write_rows([{"image": it, "question": "q"} for it in pictures(6)]))
    assert rig("score", "last", "--metric", "costly", *rig.executor(), "--json").result["metrics"]["costly"]["n"] == 6
    assert [it["count"] for it in rig.events("score")] == [3, 3]


@pytest.mark.skipif(sys.platform != "linux", reason="it hides a folder behind /proc")
def test_workers_need_no_shared_disk(rig, nodes, pictures, write_rows, workdir):
    (workdir / "model").mkdir(), (workdir / "base").mkdir()
    (workdir / "base" / "reply.txt").write_text("yes")
    (workdir / "model" / "part").symlink_to("../base"), (workdir / "model" / "circle").symlink_to(".")
    (workdir / "model" / "weights").write_bytes(random.Random(0).randbytes(40 << 20))
    os.dup2(opened := os.open(workdir, os.O_RDONLY), 900)
    only_here = "/proc/self/fd/900"  # a path that leads somewhere in the driver's process alone
    try:
        rows = [{"image": f"{only_here}/{it}", "question": "q", "answer": "yes"} for it in pictures(8)]
        arguments = ["-m", f"weights:{only_here}/model", "-t", write_rows(rows), "--metric", "accuracy"]
        done = rig.run(*arguments, "--metric", "costly", ray="workers=4", pass_fds=[900])
        again = rig.run(*arguments, "--refresh", pass_fds=[900])
    finally:
        os.close(900), os.close(opened)
    assert done.result["metrics"]["accuracy"]["value"] == 1
    assert done.result["metrics"]["costly"]["n"] == 8
    assert (done.err.count("Sending"), again.err.count("Sending")) == (2, 0)
    assert all(re.fullmatch(f"{nodes.site / it['node']}/.*/model", it["folder"]) for it in rig.events("batch"))


def test_what_the_driver_resolved_holds_on_the_workers(rig, questions):
    rig.run("-m", "local:a", "-t", questions(2))
    assert {it["flavour"] for it in rig.events("load")} == {"driver"}
    refused = rig.run("-m", "local:uneven", "-t", questions(2), code=2).err
    assert "cannot make local:uneven: its build is worker there, and driver on the driver" in refused


def test_a_real_model_and_a_neural_metric(rig):
    model = ["-m", "hf:HuggingFaceTB/SmolVLM-256M-Instruct", "-o", "processor.do_image_splitting=false"]
    arguments = [*model, "-t", "starter", "--limit", 2, "--metric", "bartscore"]
    local, spread = rig("run", *arguments, "--store", "local", "--json").result, rig.run(*arguments).result
    assert rig.responses() == rig.responses("local")
    assert spread["metrics"]["bartscore"]["value"] == pytest.approx(local["metrics"]["bartscore"]["value"], abs=1e-4)
