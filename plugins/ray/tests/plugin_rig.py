"""Models and metrics for the tests, installed as a plugin. Each call is logged in a file named after its process."""

import asyncio
import hashlib
import json
import logging
import os
import signal
import time
from pathlib import Path

import numpy as np
from pydantic import SecretStr

from hemm_core import (
    Drawing,
    Entry,
    InputError,
    MetricInfo,
    Options,
    Prompt,
    RateLimitError,
    Reply,
    Score,
    Tokens,
    Vector,
    fingerprint,
    hookimpl,
)


@hookimpl
def hemm_backends():
    return [
        Entry(it.lower(), it, f"plugin_rig:{it}")
        for it in ("Local", "Hosted", "Encoder", "Cross", "Watcher", "Weights")
    ]


@hookimpl
def hemm_metrics():
    return [Entry(it.lower(), it, f"plugin_rig:{it}") for it in ("Costly", "Asking")]


def log(event, **values):
    Path("log").mkdir(exist_ok=True)
    entry = {"event": event, "pid": os.getpid(), "node": os.environ.get("RIG_NODE"), "time": time.time(), **values}
    with Path("log", str(os.getpid())).open("a") as file:
        print(json.dumps(entry), file=file)


def seen(content):
    """A digest of the text and of every pixel."""
    pixels = b"".join(it.decode().tobytes() for it in content.images)
    return hashlib.sha256(content.text.encode() + pixels).hexdigest()[:12]


def obey(text):
    if "poison" in text:
        os.kill(os.getpid(), signal.SIGKILL)
    if "raise" in text:
        raise ValueError("told to")
    if "fatal" in text:
        raise InputError("The key is wrong.")


class RigOptions(Options):
    sleep: float = 0
    key: SecretStr = SecretStr("")
    flavour: str = "auto"


class Base:
    def __init__(self, name, options: RigOptions):
        self.name, self.options = name, options

    def identity(self):
        place = "worker" if "RIG_NODE" in os.environ else "driver"
        flavour = place if self.options.flavour == "auto" else self.options.flavour
        return {"name": self.name, "flavour": flavour, **({"build": place} if self.name == "uneven" else {})}

    def load(self, ability):
        log("load", flavour=self.identity()["flavour"])
        logging.getLogger("hemm.rig").warning("Loaded with the key '%s'.", self.options.key.get_secret_value())
        obey(self.name)

    def close(self):
        log("close")


class Local(Base):
    def generate(self, requests):
        log("batch", texts=[it.text for it in requests], images=[image.name for it in requests for image in it.images])
        slow = self.name == "slow-head" and os.environ["RIG_NODE"] == "head"
        for request in requests:
            obey(request.text)
            time.sleep(self.options.sleep * (10 if slow else 1))
        return [Reply(seen(it), tokens=Tokens(90, 10)) for it in requests]

    def draw(self, requests):
        return [Drawing(type(it.images[0])(it.images[0].decode().rotate(it.seed % 90))) for it in requests]


class Hosted(Base):
    limited = False

    async def generate(self, request):
        log("call", text=request.text)
        await asyncio.sleep(self.options.sleep)
        log("reply")
        obey(request.text)
        if "leak" in request.text:
            raise ValueError(f"bad key {self.options.key.get_secret_value()}")
        if "limit" in request.text and not Path("limited").exists():
            Path("limited").touch()
            raise RateLimitError("slow down", retry_after=1)
        return Reply(seen(request), tokens=Tokens(90, 10))


class Encoder(Base):
    def embed(self, requests):
        log("batch", texts=[it.text for it in requests])
        return [Vector(np.random.default_rng(int(seen(it), 16)).normal(size=8)) for it in requests]


class Watcher(Base):
    takes_video = True

    def generate(self, requests):
        log("batch", copies=len({id(it.video.read()) for it in requests}))
        return [Reply("seen") for _ in requests]

    def score_pairs(self, requests):
        return [Vector([0] * len(it.candidates)) for it in requests]


class Cross(Base):
    def score_pairs(self, requests):
        log("batch", galleries=[id(it.candidates[0]) for it in requests])
        return [Vector([(int(seen(it.query), 16) ^ int(seen(c), 16)) % 997 for c in it.candidates]) for it in requests]


class Weights:
    def __init__(self, name, options: RigOptions):
        self.folder = Path(name)

    def identity(self):
        return {"weights": fingerprint(self.folder)}

    def generate(self, requests):
        log("batch", folder=str(self.folder))
        return [Reply((self.folder / "part" / "reply.txt").read_text()) for _ in requests]


class Costly:
    info = MetricInfo(low=0, high=None, costly=True, needs_media=True, needs_references=False)

    def score(self, cases, context):
        log("score", count=len(cases))
        context.warn("Scores are made up.")
        for case in cases:
            obey(case.tags.get("metric", ""))
        return [Score(np.asarray(it.images[0].decode()).mean() + len(it.prediction), note="seen") for it in cases]


class Asking:
    info = MetricInfo(low=0, high=None, costly=True, needs_references=False)

    def score(self, cases, context):
        return [int(it.text, 16) for it in context.generate("local:judge", {}, [Prompt(it.id) for it in cases])]
