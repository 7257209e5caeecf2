"""Feeds a hosted backend: bounded concurrency that adapts to rate limits, one retry layer, and time-outs."""

import asyncio
import math
import random
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from weakref import WeakValueDictionary

from hemm_core.errors import InputError
from hemm_core.models.errors import BrokenReplyError, QuotaError, RateLimitError, TransientError
from hemm_core.models.messages import Request
from hemm_core.models.model import Model
from hemm_core.models.protocols import Ability
from hemm_core.queues.limiter import RateLimiter
from hemm_core.queues.loop import BackgroundLoop
from hemm_core.queues.protocol import FATAL, Call, Finished, decode_media, is_decoded, lacks_only_checks, media_names
from hemm_core.reporter import Reporter

_AHEAD = 32
"""The most requests whose media are checked while they wait for a turn. Replies come in waves, which these fill."""
_LONGEST_WAIT = 600
"""Seconds. A service that asks for more ends the run, which can be resumed."""
_LONGEST_BLOCK = 90
"""Seconds of nothing but rate limits that end the run: more than a quota by the minute can explain."""
_FREE_RETRIES = 20
"""The rate limits that a sample may meet without using up its retries, while other samples get through."""
_QUIET = 10
"""Seconds after an announced wait in which further ones are not announced."""


class HostedCalls:
    """A `CallQueue` whose calls run on an event loop.

    A reply or a time-out keeps its turn until the `get` after the one that returned it, by when it is stored and
    charged. So a kill never loses more replies than the concurrency, and no call slips past a spent budget.
    """

    def __init__(
        self, model: Model, ability: Ability, loop: BackgroundLoop, limiter: RateLimiter, reporter: Reporter
    ) -> None:
        self._model, self._settings, self._method = model, model.settings, getattr(model.backend, ability)
        self._loop, self._limiter, self._reporter = loop, limiter, reporter
        self._finished: SimpleQueue[Finished | None] = SimpleQueue()  # `None` stands for a dropped call
        self._count = 0
        self._returned: list[Call] = []
        # The rest changes only on the loop.
        self._tasks: dict[Call, asyncio.Task[Finished]] = {}
        self._turns = WeakValueDictionary[tuple[str, ...], asyncio.Lock]()
        self._stopping = False
        self._replies = self._given_up = 0
        self._announced = -math.inf

    def __len__(self) -> int:
        return self._count

    def has_room(self) -> bool:
        return self._count < self._limiter.limit + min(self._limiter.limit, _AHEAD if self._replies else 2)

    def put(self, call: Call) -> None:
        self._count += 1
        self._loop.soon(self._start, call)

    def get(self, timeout: float | None) -> list[Finished]:
        if self._returned:
            self._loop.soon(self._limiter.leave, *self._returned)
        arrived = []
        with suppress(Empty):
            arrived.append(self._finished.get(timeout=timeout))
            while True:
                arrived.append(self._finished.get_nowait())
        self._returned = [entry.call for entry in arrived if entry]
        self._count -= sum(entry is None or entry.result is not None for entry in arrived)
        return list(filter(None, arrived))

    def stop(self) -> None:
        self._loop.soon(self._drop_waiting)

    def close(self) -> None:
        self._loop.complete(self._cancel_all())

    async def _cancel_all(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        self._limiter.leave(*self._limiter.flying)

    def _drop_waiting(self) -> None:
        """Make no further call. Those in flight are paid for, so they finish."""
        self._stopping = True
        for call in self._tasks.keys() - self._limiter.flying:
            self._tasks[call].cancel()

    def _start(self, call: Call) -> None:
        def report(task: asyncio.Task[Finished]) -> None:
            del self._tasks[call]
            self._finished.put(None if task.cancelled() else task.result())

        self._tasks[call] = asyncio.create_task(self._call(call))
        self._tasks[call].add_done_callback(report)
        if self._stopping:
            self._tasks[call].cancel()

    async def _call(self, call: Call) -> Finished:
        try:
            request = call.request if is_decoded(call.request) else await self._decoded(call.request)
            return await self._with_retries(call, request)
        except SystemExit as error:  # which would end the loop
            return Finished(call, InputError(f"The backend tried to end the program: {error}"))
        except Exception as error:
            if isinstance(error, FATAL):
                self._limiter.flying.add(call)  # so that it is not dropped with those that wait
                self._drop_waiting()
            return Finished(call, error)

    async def _decoded(self, request: Request) -> Request:
        """Of the requests about the same pictures, the first checks them while the others wait."""
        turn = asyncio.Lock()
        async with self._turns.setdefault(media_names(request), turn) if lacks_only_checks(request) else turn:
            if is_decoded(request):
                return request
            return await asyncio.to_thread(decode_media, request, takes_video=self._model.capabilities.takes_video)

    async def _with_retries(self, call: Call, request: Request) -> Finished:
        failures, free, replies = 0, _FREE_RETRIES, self._replies
        while True:
            started = await self._limiter.enter(call)
            if self._stopping:
                raise asyncio.CancelledError
            try:
                async with asyncio.timeout(self._settings.timeout):
                    response = await self._method(request)
            except TimeoutError:
                error = TransientError(f"No reply within {self._settings.timeout:g} s (-o timeout)")
                self._finished.put(Finished(call, None))
            except BrokenReplyError as raised:
                error = raised
                self._finished.put(Finished(call, None))
            except TransientError as raised:
                error = raised
                self._limiter.leave(call)
            else:
                self._replies, self._given_up = self._replies + 1, 0
                self._limiter.recover()
                result = response or TypeError(f"The backend returned {response!r} instead of a response.")
                return Finished(call, result, time.monotonic() - started)
            if self._stopping:
                raise asyncio.CancelledError
            wait = self._wait_after(error, started, failures)
            if isinstance(error, RateLimitError) and self._settings.retries and free and self._replies > replies:
                free, replies = free - 1, self._replies
            elif (failures := failures + 1) > self._settings.retries:
                raise self._give_up(error)
            self._announce(wait, error)
            await asyncio.sleep(wait)

    def _wait_after(self, error: TransientError, started: float, failures: int) -> float:
        """Return the seconds until the next try. A rate limit holds up every call for that long."""
        asked, limiter, limited = error.retry_after, self._limiter, isinstance(error, RateLimitError)
        if asked is not None and asked > _LONGEST_WAIT:
            raise QuotaError(f"The service asks for a wait of {asked / 60:,.0f} minutes. {error}")
        if limited:
            limiter.back_off(started)
            if limiter.rounds > self._settings.retries + 1 and started - limiter.blocked_since > _LONGEST_BLOCK:
                raise QuotaError(f"The service has turned away every call for {_LONGEST_BLOCK} s. {error}")
        growth = 3 ** min(max(0, limiter.rounds - 1), 9) if limited else 2 ** min(failures, 9)
        wait: float = min(60, 0.5 * growth) * random.uniform(1, 1.25)
        if asked is not None:  # the floor keeps a service that always says "at once" from being hammered
            wait = max(min(wait / 10, 1), asked)
        if limited:
            limiter.pause(wait)
        return wait

    def _give_up(self, error: TransientError) -> Exception:
        self._given_up += 1
        if self._given_up < min(max(self._settings.concurrency, 4), 16):
            return error
        return QuotaError(f"The service seems to be down: {self._given_up} samples in a row failed every try. {error}")

    def _announce(self, wait: float, error: TransientError) -> None:
        if (end := time.monotonic() + wait) > self._announced + _QUIET:
            self._announced, limit = end, self._limiter.limit
            fewer = f", {limit} at a time" if limit < self._settings.concurrency else ""
            self._reporter.warn(f"Waiting {round(wait, 1):g} s to try again{fewer}: {self._model.explain(error)}")
