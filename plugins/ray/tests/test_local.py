"""Ray on this machine alone, and the executor's options."""

import ipaddress
import os
import signal
import socket
import subprocess
import sys
import threading

import psutil
import pytest
import ray
from hemm_plugin_ray.cluster import on_loopback
from hemm_plugin_ray.options import RayOptions
from hemm_plugin_ray.sizing import size
from hypothesis import given
from hypothesis import strategies as st

from hemm_core import InputError, Reply, evaluate, open_store

ROWS = [{"question": f"q{n}", "answer": "yes"} for n in range(24)]


def replies(run):
    with open_store() as store:
        return {it.response for it in store.records(run)}


def test_it_starts_on_loopback_and_leaves_nothing_behind(workdir):
    driver, before = os.getpid(), set(psutil.Process().children(recursive=True))
    handler, environment = signal.getsignal(signal.SIGTERM), dict(os.environ)

    class Looking:
        def generate(self, requests):
            family = [psutil.Process(driver), *psutil.Process(driver).children(recursive=True)]
            sockets = [it for each in family if each.pid not in others for it in each.net_connections()]
            hosts = {end.ip for it in sockets if it.laddr not in earlier for end in (it.laddr, it.raddr) if end}
            dashboards = sum("dashboard.py" in " ".join(it.cmdline()) for it in family)
            return [Reply(f"{dashboards} {' '.join(sorted(hosts))}") for _ in requests]

    others = {it.pid for it in before}
    earlier = {tuple(it.laddr) for it in psutil.Process().net_connections()}  # such as another test's, to the hub
    (run,) = evaluate(Looking(), ROWS[:1], executor="ray", progress=False)
    dashboards, *hosts = replies(run).pop().split()
    assert dashboards == "0"
    assert hosts and all(ipaddress.ip_address(it.removeprefix("::ffff:")).is_loopback for it in hosts), hosts
    assert not psutil.wait_procs(set(psutil.Process().children(recursive=True)) - before, timeout=30)[1]
    assert (signal.getsignal(signal.SIGTERM), ray.is_initialized()) == (handler, False)
    assert os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") == environment.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")


def test_each_gpu_gets_a_worker_in_a_ray_that_the_program_started(workdir):
    class Device:
        def generate(self, requests):
            threading.Event().wait(0.2)
            return [Reply(os.environ["CUDA_VISIBLE_DEVICES"]) for _ in requests]

    class Locked(Device):
        def __init__(self):
            self.lock = threading.Lock()

    with on_loopback():
        ray.init("local", num_gpus=2, num_cpus=2, include_dashboard=False)  # Ray only counts them
    try:
        (run,) = evaluate(Device(), ROWS, executor="ray", batch_size=1, progress=False)
        with pytest.raises(InputError, match="must be picklable"):
            evaluate(Locked(), ROWS, executor="ray", progress=False)
        assert ray.is_initialized()
    finally:
        ray.shutdown()
    assert replies(run) == {"0", "1"}


def test_a_finished_run_repeats_without_ray(hemm, workdir):
    hemm("run", "-m", "constant:yes", "-t", "starter")
    (workdir / "run.yaml").write_text("{models: constant:yes, tasks: starter, executor: 'ray:workers=2'}")
    command = [sys.executable, "-X", "importtime", "-m", "hemm_core", "run", "run.yaml"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "hemm_plugin_ray.sizing" in imported
    assert " ray\n" not in imported


@pytest.mark.parametrize(
    ("executor", "message"),
    [
        ("rey", "Unknown executor 'rey'. Did you mean 'ray'?"),
        ("locl", "Did you mean 'local'?"),
        ("ray:worker=2", "has no option 'worker'. Did you mean 'workers'?"),
        ("ray:workers=0", "option 'workers'"),
        ("ray:gpus=1.5", "a whole number, or a part of one"),
        ("ray:address=ray://head:10001", "write the head's HOST:PORT"),
        ("ray:gpus=512", "This machine has room for 0 of 1 workers with 512 GPUs"),
    ],
)
def test_bad_options(hemm, executor, message):
    assert message in hemm("run", "-m", "constant:yes", "-t", "starter", "--executor", executor, code=2).err


def test_an_address_where_nothing_listens(hemm):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        done = hemm("run", "-m", "constant:yes", "-t", "starter", "--executor", f"ray:address={address}", code=2)
    assert f"Ray cannot join the cluster at {address}" in done.err


@pytest.mark.parametrize(
    ("options", "nodes", "expected"),
    [
        ({}, [{"CPU": 64, "GPU": 8}], (8, 1, 4, 8)),
        ({}, [{"CPU": 4}, {"CPU": 8, "GPU": 4}, {"CPU": 8, "GPU": 4}], (8, 1, 2, 8)),
        ({"gpus": 0.5}, [{"CPU": 16, "GPU": 2}], (4, 0.5, 4, 4)),
        ({"gpus": 2}, [{"CPU": 16, "GPU": 3}], (1, 2, 8, 1)),
        ({}, [{}, {"CPU": 8}, {"CPU": 8}], (2, 0, 8, 2)),
        ({"cpus": 2}, [{"CPU": 8}], (4, 0, 2, 4)),
        ({"cpus": 0}, [{"CPU": 8}], (1, 0, 0, 1)),
        ({"workers": 8}, [{"CPU": 2}], (8, 0, 0.25, 8)),
        ({"workers": 4}, [{"CPU": 16, "GPU": 2}], (4, 1, 4, 2)),
    ],
)
def test_sizes(options, nodes, expected):
    assert size(RayOptions(**options), nodes) == expected


@given(st.integers(1, 64), st.lists(st.integers(1, 96), min_size=1, max_size=5))
def test_any_number_of_workers_fits_the_cpus(workers, cores):
    found = size(RayOptions(workers=workers), [{"CPU": it} for it in cores])
    assert found.fitting == workers
    assert sum(own * 10_000 // round(found.cpus * 10_000) for own in cores) >= workers
