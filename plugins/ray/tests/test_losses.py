"""Workers, nodes and the driver die, and limits hold across the workers."""

import itertools
import json
import os
import signal

import psutil


def asked(rig):
    return [text for it in rig.events("batch") for text in it["texts"]]


def test_a_worker_then_a_node_then_the_driver_are_killed(rig, nodes, questions):
    arguments = ["-m", "local:a", "-t", questions(400), "--batch-size", 4]
    driver = rig.start(*arguments, "-o", "sleep=0.15", ray="workers=2,cpus=1")
    try:
        first = rig.until(lambda: [it["pid"] for it in rig.events("batch") if it["node"] == "head"])[0]
        os.kill(first, signal.SIGKILL)
        rig.until(lambda: len({it["pid"] for it in rig.events("batch")}) == 3)
        assert "second" in {it["node"] for it in rig.events("batch")}
        nodes.kill("second")
        rig.until(lambda: len({it["pid"] for it in rig.events("batch")}) >= 4)
        assert driver.poll() is None
    finally:
        driver.kill()
    assert driver.communicate()[1].count("A worker was lost") >= 2
    workers = {it["pid"] for it in rig.events("load")}
    rig.until(lambda: not any(psutil.pid_exists(it) and psutil.Process(it).status() != "zombie" for it in workers))
    stored = len(rig.responses())
    assert 0 < stored < 400

    nodes.add("second")
    rig.forget()
    result = rig.run(*arguments, ray="workers=3").result
    assert (result["answered"], result["reused"], len(asked(rig))) == (400, stored, 400 - stored)
    rig("run", *arguments, "--store", "local")
    assert rig.responses() == rig.responses("local")


def test_a_sample_that_always_kills_its_worker_fails_alone(rig, questions):
    done = rig.run("-m", "local:a", "-t", questions(40, "poison"), code=3)
    assert (done.result["answered"], done.result["failed"], len(rig.responses())) == (40, 1, 40)
    assert "Sample 1 failed: it killed its worker 2 times" in done.result["warnings"][-1]
    assert asked(rig).count("poison") == 3


def test_so_does_one_for_a_hosted_model(rig, questions):
    result = rig.run("-m", "hosted:a", "-t", questions(20, "poison"), "-o", "sleep=0.1", code=3).result
    assert (result["answered"], result["failed"]) == (20, 1)


def test_and_one_for_a_metric(rig, pictures, write_rows):
    rows = [{"image": it, "question": "q", "metric": "poison" * (it == "3.png")} for it in pictures(6)]
    summary = rig.run("-m", "local:a", "-t", write_rows(rows), "--metric", "costly", code=3).result["metrics"]["costly"]
    assert (summary["n"], summary["notes"]["error"]) == (5, 1)


def test_a_metric_that_raises_leaves_the_responses(rig, pictures, write_rows):
    rows = [{"image": it, "question": "q", "metric": "raise"} for it in pictures(2)]
    done = rig.run("-m", "local:a", "-t", write_rows(rows), "--metric", "costly", code=3)
    assert "The metric 'costly' failed: ValueError: told to." in done.err
    assert done.result["answered"] == 2


def test_a_model_that_cannot_be_loaded(rig, questions):
    assert (
        "local:raise cannot be loaded: ValueError: told to"
        in rig.run("-m", "local:raise", "-t", questions(2), code=2).err
    )
    assert (
        "3 workers died while loading" in rig.run("-m", "local:poison", "-t", questions(2), ray="workers=1", code=2).err
    )


def test_a_fatal_error_stops_all_workers_and_keeps_their_work(rig, write_rows):
    rows = [{"question": "fatal" if n == 20 else f"q{n}"} for n in range(500)]
    done = rig.run("-m", "local:a", "-t", write_rows(rows), "--batch-size", 2, "-o", "sleep=0.02", code=2)
    assert "The key is wrong." in done.err
    assert 20 <= len(rig.responses()) == len(asked(rig)) - 2 < 60


def test_a_slow_worker_gets_less(rig, questions):
    rig.run("-m", "local:slow-head", "-t", questions(120), "--batch-size", 2, "-o", "sleep=0.02")
    assert sum(len(it["texts"]) for it in rig.events("batch") if it["node"] == "head") < 40


def test_a_budget_holds_for_all_workers_together(rig, questions):
    for model in ("local:a", "hosted:a"):
        done = rig.run("-m", model, "-t", questions(100), "--max-tokens-total", 1000, ray="workers=4", code=3)
        assert (done.result["answered"], done.result["pending"]) == (10, 90)
    assert len(asked(rig)) == len(rig.events("call")) == 10


def test_so_do_concurrency_and_the_rate(rig, questions):
    rig.run("-m", "hosted:a", "-t", questions(24), "--concurrency", 3, "-o", "sleep=0.1")
    changes = sorted((it["time"], step) for event, step in [("call", 1), ("reply", -1)] for it in rig.events(event))
    assert 2 <= max(itertools.accumulate(step for _, step in changes)) <= 3
    assert len({it["pid"] for it in rig.events("call")}) == 2
    rig.forget()
    rig.run("-m", "hosted:b", "-t", questions(13), "-o", "rpm=240", "-o", "sleep=0.4")
    calls = rig.events("call")
    assert len({it["pid"] for it in calls}) == 2
    assert calls[-1]["time"] - calls[1]["time"] > 11 * 0.25 * 0.8


def test_one_workers_rate_limit_is_retried_and_keys_stay_hidden(rig, questions, workdir):
    done = rig.run("-m", "hosted:a", "-t", questions(4, "limit", "leak"), "-o", "key=sk-test-123", code=3)
    assert "Waiting 1 s to try again" in done.err
    assert done.err.count("Loaded with the key '[hidden]'.") == 1
    assert (done.result["answered"], done.result["warnings"][-1][-16:]) == (5, "bad key [hidden]")
    assert "sk-test-123" not in done.out + done.err
    assert not any(b"sk-test-123" in it.read_bytes() for it in workdir.glob(".hemm/store.*"))


def test_ctrl_c_stops_the_workers_and_keeps_finished_work(rig, pictures, write_rows):
    rows = [{"image": it, "question": f"q{n}"} for it in pictures(4) for n in range(250)]  # long chunks
    driver = rig.start("-m", "local:a", "-t", write_rows(rows), "--batch-size", 2, "-o", "sleep=0.1")
    rig.until(lambda: len(rig.events("batch")) > 6)
    driver.send_signal(signal.SIGINT)
    assert "Interrupted. Finished work is kept" in driver.communicate(timeout=60)[1]
    assert driver.returncode == 130
    (run,) = json.loads(rig("list", "runs", "--json").out)["runs"]
    assert (run["status"], run["answered"]) == ("stopped", len(rig.responses()))
    assert run["answered"] > 0


def test_a_cluster_without_room_stops_the_run(rig, questions):
    done = rig.run("-m", "local:a", "-t", questions(2), ray="gpus=1,wait=1", code=3)
    assert "room for 0 of 1 workers" in done.err
    assert "Stopped early: Ray had no room for a worker with 1 GPUs" in done.err
    assert rig.run("-m", "local:a", "-t", questions(9), ray="workers=3,cpus=2").result["answered"] == 9
