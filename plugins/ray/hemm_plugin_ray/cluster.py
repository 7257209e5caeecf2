"""Joins a cluster, or starts one that only this machine can reach."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from unittest import mock

import ray

from hemm_core import InputError

_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def connected(address: str) -> Iterator[bool]:
    """Yield whether Ray was started here. A connection that the program has made itself is used, and left open."""
    if ray.is_initialized():
        yield False
        return
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # Ray sets a handler, and leaves it
            stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        stack.callback(ray.shutdown)
        try:
            _start() if address == "local" else _join(address)
        except Exception as error:
            reason = " ".join(str(error).split())[:400]
            doing = "start on this machine" if address == "local" else f"join the cluster at {address}"
            raise InputError(f"Ray cannot {doing}: {reason}") from None
        yield address == "local"


def nodes() -> list[Mapping[str, float]]:
    return [it["Resources"] for it in ray.nodes() if it["Alive"]]


@contextmanager
def on_loopback() -> Iterator[None]:
    """Keep the nodes that start inside off the network.

    Ray listens on the outward address unless clusters are turned off. Its dashboard process starts even when no
    dashboard is wanted, and asks the clouds' metadata servers where it is. `ray.init` has an argument for neither.
    """
    with (
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def _start() -> None:
    with on_loopback():
        ray.init("local", include_dashboard=False, **_QUIET)


def _join(address: str) -> None:
    if address != "auto":  # Ray would keep trying for minutes
        host, _, port = address.rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    ray.init(address, **_QUIET)
