"""Asks one model through the cache: each distinct request is made once, and stored as it arrives."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hemm_core.calls.budget import Account
from hemm_core.calls.context import RunContext
from hemm_core.calls.round import Answer, Item, Round
from hemm_core.errors import InputError, SampleError
from hemm_core.models.messages import Request
from hemm_core.models.model import Model
from hemm_core.models.protocols import Ability
from hemm_core.queues.local import LocalCaller
from hemm_core.queues.memory import PeakMemory
from hemm_core.queues.prefixes import WritersFirst
from hemm_core.queues.protocol import Caller, CallQueue
from hemm_core.store.open_run import OpenRun


class Client:
    """What a kind asks its model through. It does the caching, batching, retries and budgets."""

    def __init__(self, model: Model, context: RunContext, run: OpenRun | None = None) -> None:
        self.model, self.context = model, context
        self.run = run
        """The run that is being made, which is told of each response that it stands on."""
        self.stopped: str | None = None
        """Why no more calls are made."""
        self.loaded: dict[Ability, Mapping[str, Any]] = {}
        """What the backend said on loading. It is not loaded while the store has every response."""
        self.account = Account(context.budget, model)
        self._callers: dict[bool, Caller] = {}
        self._round: Round[Any] | None = None

    def ask(
        self, ability: Ability, requests: Iterable[tuple[Item, Request | SampleError]]
    ) -> Iterator[tuple[Item, Answer]]:
        """Yield each item with its response or its error, in any order. A response is stored before it is yielded.

        Once `stopped` is set, as by a spent budget, the remaining items are left out. So are those that wait in a
        batch job, and `stopped` is then set at the end.

        Args:
            ability: The backend's method, such as `generate`.
            requests: Pairs of anything, such as a sample, and its request. An error in a request's place is passed on.
        """
        batches = self.context.batches
        return batches.ask(self, ability, requests) if batches else self.ask_live(ability, requests)

    def ask_live(
        self, ability: Ability, requests: Iterable[tuple[Item, Request | SampleError]]
    ) -> Iterator[tuple[Item, Answer]]:
        """As `ask`, but never through a batch job.

        Args:
            ability: The backend's method.
            requests: Pairs of anything and its request.
        """
        self._round = Round(self, ability)
        try:
            yield from self._round.answers(iter(requests))
        except InputError as error:
            raise InputError(self.model.explain(error)) from None
        finally:
            self.settle()

    def open(self, ability: Ability) -> CallQueue:
        """Return a queue for calls, loading the model if need be."""
        if self.model.unreachable:
            raise InputError(self.model.unreachable)
        workers = None if self.model.hosted(ability) else self.context.workers
        if (remote := bool(workers)) not in self._callers:
            caller = workers.caller(self.model) if workers else LocalCaller(self.model, self.context.reporter)
            self._callers[remote] = caller
        if ability not in self.loaded:
            self.loaded[ability] = self._callers[remote].load(ability)
        queue = self._callers[remote].open(ability)
        caches = self.model.caches_prompts and ability in ("generate", "choose")
        return WritersFirst(queue, self.model.settings.concurrency) if caches else queue

    def settle(self) -> None:
        """End an `ask` that was cut short, keeping the replies that arrive within a short grace."""
        unfinished, self._round = self._round, None
        if unfinished:
            unfinished.close()

    def take_peak_memory(self) -> PeakMemory:
        peaks = (caller.take_peak_memory() for caller in self._callers.values())
        return functools.reduce(PeakMemory.combined, peaks, PeakMemory())

    def close(self) -> None:
        self.settle()
        for caller in self._callers.values():
            caller.close()
