"""Makes previews beside the run, never in a request's way."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from hemm_core.data.chat import AnyMedia
from hemm_core.data.image import Image
from hemm_core.data.stored import media_digest
from hemm_core.data.video import Video
from hemm_core.errors import SampleError
from hemm_core.reporter import Reporter
from hemm_core.store.files import Files

if TYPE_CHECKING:  # the process that makes previews imports this module, and needs no tasks
    from hemm_core.samples.sample_set import SampleSet

_FEW = 50
"""Past this many, or in a large task, files go to another process: a thread takes the interpreter from the requests."""
_AT_ONCE = 32

_Preview = tuple[str, AnyMedia]
"""A file's name in the store, and the media that it shows."""


@contextmanager
def previews(samples: "SampleSet", files: Files, reporter: Reporter) -> Iterator[Callable[[], object]]:
    """Give a function that starts on the missing previews, and wait for them at the end.

    If that is cut short, the next run goes on.
    """
    stop = threading.Event()
    with ThreadPoolExecutor(1, "previews") as thread:
        start = functools.cache(lambda: thread.submit(_make_missing, samples, files, stop))
        try:
            yield start
            with reporter.stage("Making previews"):
                failure = start().exception()
        finally:
            stop.set()
    if failure:
        reporter.warn(f"Some previews were not made: {failure}")


def _make_missing(samples: "SampleSet", files: Files, stop: threading.Event) -> None:
    process, sent, group = None, deque[Future[None]](), list[_Preview]()
    count, seen = 0, set[int]()

    def is_missing(name: str) -> bool:
        if hash(name) in seen:  # a number takes less memory than its text
            return False
        seen.add(hash(name))
        return not files.has(name)

    def send(left_running: int) -> None:
        nonlocal process
        from hemm_core.workers.processes import child_process

        process = process or child_process({"PYTHONWARNINGS": "ignore"})
        sent.append(process.submit(_write_in_child, files, group.copy()))
        group.clear()
        while len(sent) > left_running and not stop.is_set():
            with suppress(TimeoutError):
                sent[0].result(timeout=0.1)
                sent.popleft()

    try:
        for media in samples.media(is_missing):
            if stop.is_set():
                return
            count, name = count + 1, media_digest(media)
            if (
                max(count, samples.count // 10) > _FEW
                and isinstance(media.source, str)
                and type(media) in (Image, Video)
            ):
                group.append((name, media))
            else:
                _write(files, [(name, media)])
            if len(group) == _AT_ONCE:
                send(left_running=2)
        if group or sent:
            send(left_running=0)
    finally:
        if process:
            process.shutdown(kill_workers=True)


def _write_in_child(files: Files, group: Sequence[_Preview]) -> None:
    if hasattr(os, "nice"):
        os.nice(max(0, 10 - os.nice(0)))
    _write(files, group)


def _write(files: Files, group: Sequence[_Preview]) -> None:
    for name, media in group:
        if not files.has(name):
            with suppress(SampleError):  # the sample reports it
                files.write(name, media.preview())
