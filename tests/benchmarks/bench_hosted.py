"""Whole-process time and memory of a hosted run, beside a bare loop over the OpenAI SDK, Inspect and lmms-eval.

A loopback server answers questions about 1,000 JPEGs of 50 KB, 32 at a time. `--no-peers` leaves the two harnesses out.
"""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import peers
from PIL import Image
from run import report

CONCURRENCY = 32
PICTURES = 1000
LATENCY = 0.2
MANY = 10_000
INSPECT, LMMS_EVAL = f"Inspect {peers.VERSIONS['inspect-ai']}", f"lmms-eval {peers.VERSIONS['lmms-eval']}"
PHASES = "Of that: before the first request + calling + after the last reply"
THROUGH_SDK = {"OPENAI_ORG_ID": "none"}
"""With this, hemm calls a plain server as it calls one with TLS."""

REPLY = {
    "id": "1",
    "object": "chat.completion",
    "created": 0,
    "model": "mock",
    "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "yes"}}],
    "usage": {"prompt_tokens": 200, "completion_tokens": 1, "total_tokens": 201},
}


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    before: float
    """Seconds until the server had the first request."""
    after: float
    """Seconds from its last reply until the process had ended."""


class Server:
    """As little work as a server can do, since it shares the machine with what is measured."""

    def __init__(self):
        self.latency, self.calls = 0, 0
        self.first_request = self.last_reply = None
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", limit=1 << 20))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, reader, writer):
        body = json.dumps(REPLY).encode()
        reply = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                if head.startswith(b"GET"):  # hemm asks what the server holds
                    writer.write(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n")
                    continue
                sent = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                self.calls += len(sent) > 50_000  # only a request with its picture counts
                self.first_request = self.first_request or time.perf_counter()
                await asyncio.sleep(self.latency)
                writer.write(reply)
                self.last_reply = time.perf_counter()
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()


class Bench:
    def __init__(self, folder):
        self.folder, self.server = folder, Server()
        peers.write_files(folder)
        seeded = random.Random(0)
        for at in range(PICTURES):
            noise = Image.frombytes("RGB", (92, 69), seeded.randbytes(92 * 69 * 3))
            noise.resize((512, 384), Image.Resampling.BICUBIC).save(folder / f"{at}.jpg", quality=75)
        print(f"a picture has {(folder / '0.jpg').stat().st_size:,} bytes", file=sys.stderr)

    def data(self, count):
        path = self.folder / f"{count}.jsonl"
        with path.open("w") as file:
            for at in range(count):
                row = {"image": str(self.folder / f"{at % PICTURES}.jpg"), "question": f"Is it {at}?", "answer": "yes"}
                print(json.dumps(row), file=file)
        return path

    def peer(self, peer, count, calls=None):
        command, environment = peer(self.folder, self.data(count), self.server.url, CONCURRENCY)
        return self.measure(peer.__name__, command, count if calls is None else calls, **environment)

    def hemm(self, count, store, calls=None, **environment):
        model = ["-m", "openai:mock", "-o", f"base_url={self.server.url}", "--concurrency", CONCURRENCY]
        task = ["-t", self.data(count), "--metric", "exact-match", "--store", store]
        command = [sys.executable, "-m", "hemm_core", "run", *model, *task]
        return self.measure(
            "hemm", command, count if calls is None else calls, HEMM_CACHE=f"{store}-cache", **environment
        )

    def measure(self, name, command, calls, **environment):
        self.server.calls, self.server.first_request, self.server.last_reply = 0, None, None
        left_out = ("OPENAI", "INSPECT", "PYTHONDONTWRITEBYTECODE")  # an installed package has its bytecode
        environment = {key: value for key, value in os.environ.items() if not key.startswith(left_out)} | environment
        with tempfile.TemporaryFile("w+") as log:
            started = time.perf_counter()
            process = subprocess.Popen([*map(str, command)], cwd=self.folder, env=environment, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            if status or self.server.calls != calls:
                log.seek(0)
                sys.exit(f"{name} made {self.server.calls} calls of {calls}, with status {status}:\n{log.read()}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        busy = usage.ru_utime + usage.ru_stime
        before = (self.server.first_request or started) - started
        measured = Measured(seconds, megabytes, before, started + seconds - (self.server.last_reply or started))
        print(f"{name}: {calls} calls, {phases(measured)}, {busy:.2f} s of CPU, {megabytes:.0f} MB", file=sys.stderr)
        return measured


def phases(measured):
    calling = measured.seconds - measured.before - measured.after
    return f"{measured.before:.2f} + {calling:.2f} + {measured.after:.2f} s"


def floor(count):
    return count * LATENCY / CONCURRENCY


def few_slow_calls(bench, with_peers):
    bench.server.latency = LATENCY
    pairs = [(bench.peer(peers.bare_loop, PICTURES), bench.hemm(PICTURES, f"few{at}")) for at in range(3)]
    bare, ours = (min(runs) for runs in zip(*pairs, strict=True))
    times = {"a bare SDK loop": bare, "hemm through the SDK": bench.hemm(PICTURES, "sdk", **THROUGH_SDK)}
    if with_peers:
        times[INSPECT], times[LMMS_EVAL] = bench.peer(peers.inspect, PICTURES), bench.peer(peers.lmms_eval, PICTURES)
    others = ", ".join(f"{name} {taken.seconds / floor(PICTURES):.2f}" for name, taken in times.items())
    measured = f"{ours.seconds / floor(PICTURES):.2f} times ({others})"
    report(f"{PICTURES:,} hosted calls of 200 ms, 32 at a time", f"the floor of {floor(PICTURES)} s", measured)
    report(PHASES, f"a bare SDK loop: {phases(bare)}", phases(ours))
    if with_peers:
        again, theirs = bench.hemm(PICTURES, "few0", 0).seconds, bench.peer(peers.inspect, PICTURES, 0).seconds
        report(
            "The same again, all cached", f"{INSPECT}: {theirs:.1f} s", f"{again / theirs:.3f} times ({again:.1f} s)"
        )
        memory = ", ".join(f"{name}: {times[name].megabytes:.0f} MB" for name in (INSPECT, LMMS_EVAL))
        report("Peak memory of those calls", memory, f"{ours.megabytes:.0f} MB")


def many_slow_calls(bench, with_peers):
    bench.server.latency = LATENCY
    ours, least = bench.hemm(MANY, "many"), bench.peer(peers.least_loop, MANY)
    measured = f"{ours.seconds / floor(MANY):.2f} times (the least loop {least.seconds / floor(MANY):.2f})"
    report(f"{MANY:,} hosted calls of 200 ms, 32 at a time", f"the floor of {floor(MANY)} s", measured)
    report(PHASES, f"the least loop: {phases(least)}", phases(ours))


def instant_calls(bench, with_peers):
    bench.server.latency = 0
    bare, ours = bench.peer(peers.bare_loop, MANY).seconds, bench.hemm(MANY, "instant")
    least = bench.peer(peers.least_loop, MANY)
    work, against = f"{MANY:,} hosted calls at no latency", f"a bare SDK loop: {MANY / bare:.0f} a second"
    aside = f"{MANY / ours.seconds:.0f} a second; the least loop {bare / least.seconds:.1f}"
    report(work, against, f"{bare / ours.seconds:.1f} times its rate ({aside})")
    report(PHASES, f"the least loop: {phases(least)}", phases(ours))


if __name__ == "__main__":
    parts = {"few": few_slow_calls, "many": many_slow_calls, "instant": instant_calls}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        shared = Bench(Path(temporary))
        shared.hemm(2, "warm")
        if not arguments.no_peers:
            shared.peer(peers.lmms_eval, 2)
        for part in [arguments.only] if arguments.only else parts:
            parts[part](shared, not arguments.no_peers)
