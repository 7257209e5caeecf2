"""Cuts a run's calls into the pieces that workers get."""

import itertools
import math
from collections import deque
from collections.abc import Iterator

from hemm_core.engine.work import Call, Work, media_names
from hemm_core.models.messages import Pairs, Request

_TOGETHER = 256
"""Past this many calls about one picture, it is a fixed part of the task, and they are spread."""
_CHUNK_BYTES = 64 << 20


class Chunks:
    """A chunk is one batch, made longer to keep calls with the same media together.

    The last ones are smaller, so that all workers finish at about the same time.
    """

    def __init__(self, work: Work, size: int, workers: int) -> None:
        self._work, self._size, self._shares = work, size, 2 * workers - 1
        self._waiting: deque[Call] = deque()
        self._fill(2)
        pools = [it.request.candidates for it in self._waiting if isinstance(it.request, Pairs)]
        self.gallery = pools[0] if len(pools) == 2 and pools[0] is pools[1] else None
        """The candidates that the calls share, which each worker needs only once."""

    def next(self) -> list[Call]:
        """Return no calls when none is left, or when the budget allows none for now."""
        if not self._fill(self._size * self._shares) or self._work.spent():
            return []
        wanted, chunk, weight = math.ceil(len(self._waiting) / self._shares), list[Call](), 0
        while self._waiting and len(chunk) < wanted and weight < _CHUNK_BYTES:
            chunk += itertools.islice(self._group(), max(_TOGETHER, self._size))
            weight += self._bytes(chunk[-1].request)
        return chunk

    def without_gallery(self, request: Request) -> Request:
        if isinstance(request, Pairs) and request.candidates is self.gallery:
            return Pairs(request.query, ())
        return request

    def _fill(self, count: int) -> bool:
        wanted = min(count - len(self._waiting), self._work.room())
        self._waiting.extend(itertools.islice(iter(self._work.take, None), max(0, wanted)))
        return bool(self._waiting)

    def _group(self) -> Iterator[Call]:
        names = media_names(self._waiting[0].request)
        yield self._waiting.popleft()
        while names and self._fill(1) and media_names(self._waiting[0].request) == names:
            yield self._waiting.popleft()

    def _bytes(self, request: Request) -> int:
        sent = self.without_gallery(request)
        contents = [sent.query, *sent.candidates] if isinstance(sent, Pairs) else [sent]
        return sum(it._size() for content in contents for it in (*content.images, content.video) if it)
