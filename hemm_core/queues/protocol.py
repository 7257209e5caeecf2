"""What the client needs from whatever runs a model: this process, or workers."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from hemm_core.data.chat import media_in, with_parts
from hemm_core.data.image import Image
from hemm_core.data.video import Video
from hemm_core.errors import InputError
from hemm_core.models.errors import QuotaError
from hemm_core.models.messages import Content, Pairs, Prompt, Request, Response
from hemm_core.models.protocols import Ability
from hemm_core.queues.memory import PeakMemory

FATAL = (InputError, QuotaError)
"""Errors from a backend that end the run. Any other fails its sample alone."""


@dataclass(frozen=True, eq=False)
class Call:
    """A request that the store cannot answer, with its cache key if it has one."""

    request: Request
    key: str | None = None


class Finished(NamedTuple):
    call: Call
    result: Response | Exception | None
    """An error is returned, never raised, even a `FATAL` one. `None` is a try that was cut short; more will follow."""
    seconds: float = 0.0


class CallQueue(Protocol):
    """Takes calls, and gives their results in any order. Only the command's main thread uses it."""

    def __len__(self) -> int:
        """The calls that were put, and have been neither returned by `get` nor dropped by `stop`."""

    def has_room(self) -> bool:
        """Whether it wants another call now. An empty queue always does."""

    def put(self, call: Call) -> None: ...

    def get(self, timeout: float | None) -> list[Finished]:
        """Return the results that are in, waiting up to `timeout` seconds for one; with `None`, for any time.

        It may return none sooner, to be given more calls. Work that blocks the thread is done only with `None`.
        """

    def stop(self) -> None:
        """Drop the calls that have not begun. The others still finish."""

    def close(self) -> None:
        """Give up whatever is left."""


class Caller(Protocol):
    """Runs one model. It holds nothing heavy until `load`."""

    def load(self, ability: Ability) -> Mapping[str, Any]:
        """Load the model, and return what its backend says of that. It is called once for each ability."""

    def open(self, ability: Ability) -> CallQueue: ...

    def take_peak_memory(self) -> PeakMemory:
        """Return the most bytes held while a local model worked since the last time."""

    def close(self) -> None: ...


def media_names(request: Request) -> tuple[str, ...]:
    """Equal, and not empty, for requests that a model can answer with less work when it gets them together."""
    return () if isinstance(request, Pairs) else tuple(media.name for media in request.media)


def lacks_only_checks(request: Request) -> bool:
    """Whether all that `decode_media` would do is to check pictures, each of which remembers that it has passed."""
    return not isinstance(request, Pairs) and all(isinstance(media, Image) for media in request.media)


def is_decoded(request: Request) -> bool:
    """Whether the backend can get the request as it is."""
    return not isinstance(request, Pairs) and all(isinstance(part, Image) and part.is_checked for part in request.media)


def decode_media(request: Request, *, takes_video: bool) -> Request:
    """Return the request as the backend gets it, or raise `SampleError` for broken media."""
    if isinstance(request, Pairs):
        query, *candidates = (decode_content(part, takes_video) for part in (request.query, *request.candidates))
        return Pairs(query, candidates)
    return decode_content(request, takes_video)


def decode_content(content: Content, takes_video: bool) -> Content:
    frames: dict[int, Sequence[Image]] = {}
    for media in content.media:
        if isinstance(media, Video) and not takes_video:
            frames[id(media)] = media.frames(content.frames)
        else:
            media.check()
    if not frames and not (isinstance(content, Prompt) and content.messages):
        return content
    if isinstance(content, Prompt) and content.shared:
        sizes = [len(frames.get(id(part), [part])) for message in content.chat() for part in message.parts]
        content = dataclasses.replace(content, shared=[sum(sizes[:length]) for length in content.shared])
    if isinstance(content, Prompt) and content.messages:
        messages = with_parts(content.messages, lambda media: frames.get(id(media), [media]))
        images = [media for media in media_in(messages) if isinstance(media, Image)]
        return dataclasses.replace(content, messages=messages, images=images)
    return dataclasses.replace(content, images=(*content.images, *frames[id(content.video)]), video=None)
