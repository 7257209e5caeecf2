"""A real cluster of two Ray nodes on loopback, and a plugin of test models that its workers and the driver find."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import PIL.Image
import pytest
from hemm_plugin_ray.cluster import on_loopback
from ray.cluster_utils import Cluster


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (info := folder / "hemm_plugin_rig-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: hemm-plugin-rig\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[hemm]\nrig = plugin_rig\n")
    shutil.copy(Path(__file__).with_name("plugin_rig.py"), folder)
    return folder


class Nodes:
    """Each node has its own cache folder. Its GPUs are only counted, which is all that Ray does with them."""

    def __init__(self, site):
        self.site, self.nodes = site, {}
        with on_loopback():
            self.cluster = Cluster(enable_token_auth=False)
        self.add("head", include_dashboard=False, _system_config={"health_check_period_ms": 1000})
        self.add("second")
        self.address = self.cluster.address

    def add(self, name, **settings):
        own = {"PYTHONPATH": str(self.site), "RIG_NODE": name, "XDG_CACHE_HOME": str(self.site / name)}
        with on_loopback(), mock.patch.dict(os.environ, own, RAY_AUTH_MODE="disabled"):
            self.nodes[name] = self.cluster.add_node(num_cpus=2, **settings)

    def kill(self, name):
        self.cluster.remove_node(self.nodes.pop(name), allow_graceful=False)


@pytest.fixture(scope="module")
def nodes(site):
    started = Nodes(site)
    yield started
    started.cluster.shutdown()


class Rig:
    """Runs hemm in processes of its own, and reads what the test models logged."""

    def __init__(self, hemm_process, workdir, site, address):
        self._hemm, self._folder, self.address = hemm_process, workdir, address
        self.env = {"PYTHONPATH": str(site), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "disabled"}

    def executor(self, options=""):
        return ["--executor", ",".join(filter(None, [f"ray:address={self.address}", options]))]

    def __call__(self, *arguments, **settings):
        return self._hemm(*arguments, env=self.env, **settings)

    def run(self, *arguments, ray="", **settings):
        return self("run", *arguments, *self.executor(ray), "--json", **settings)

    def start(self, *arguments, ray=""):
        command = [sys.executable, "-m", "hemm_core", "run", *map(str, arguments), *self.executor(ray), "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=os.environ | self.env, text=True, **pipes)

    def events(self, event):
        lines = [line for path in self._folder.glob("log/*") for line in path.read_text().split("\n")[:-1]]
        return sorted((it for it in map(json.loads, lines) if it["event"] == event), key=lambda it: it["time"])

    def forget(self):
        shutil.rmtree(self._folder / "log", ignore_errors=True)

    def responses(self, store=".hemm"):
        """The key, text, vector and drawing of every stored response."""
        with closing(sqlite3.connect(self._folder / store / "store.sqlite")) as database:
            return database.execute("SELECT key, text, vector, file FROM responses ORDER BY key").fetchall()

    @staticmethod
    def until(holds):
        deadline = time.monotonic() + 120
        while not (found := holds()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)
        return found


@pytest.fixture
def rig(hemm_process, workdir, site, nodes):
    return Rig(hemm_process, workdir, site, nodes.address)


@pytest.fixture
def pictures(workdir):
    """Saves distinct pictures, and returns their names."""

    def save(count):
        for number in range(count):
            PIL.Image.radial_gradient("L").resize((16 + number, 16)).convert("RGB").save(workdir / f"{number}.png")
        return [f"{number}.png" for number in range(count)]

    return save


@pytest.fixture
def questions(write_rows):
    """Writes a task of numbered questions, followed by any others."""

    def write(count, *others):
        return write_rows([{"question": it, "answer": "-"} for it in [*others, *(f"q{n}" for n in range(count))]])

    return write
