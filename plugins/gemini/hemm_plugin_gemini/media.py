"""Images, videos and sound as parts of a request: inline where they fit, else through the Files API."""

import asyncio
import io
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import av
from google import genai
from google.genai import types

from hemm_core import Audio, Content, Image, Message, Prompt, SampleError, Video
from hemm_plugin_gemini.errors import GeminiErrors

_INLINE_BYTES = 14_000_000  # 20 MB once in base64, with room for the text
_UPLOAD_BYTES = 2_000_000_000
_KEPT_UPLOADS = 8
_ROLES = {"system": "system", "user": "user", "assistant": "model"}
_VIDEO_TYPES = {"mov": "video/mp4", "avi": "video/avi", "flv": "video/x-flv", "mpeg": "video/mpeg", "asf": "video/wmv"}


class Media:
    """Builds a request's content, and keeps track of the videos that it uploaded.

    With `lasting`, as for batch jobs, it deletes no upload: the caller does, and tells `forget`.
    """

    def __init__(self, client: genai.Client, fps: float | None, errors: GeminiErrors, *, lasting: bool = False) -> None:
        self._lasting = lasting
        self._files, self._fps, self._errors = client.aio.files, fps, errors
        self._can_upload = not client.vertexai  # Vertex has no Files API
        self._uploads: dict[str, types.File] = {}
        self._locks: dict[str, asyncio.Lock] = {}
        self._users: Counter[str] = Counter()

    @asynccontextmanager
    async def contents(
        self, request: Content, embedding: bool = False
    ) -> AsyncIterator[tuple[list[types.Content], dict[str, Any]]]:
        """Yield the request's turns, a system turn among them, and the details that record any conversion.

        Args:
            request: The text and the media to send.
            embedding: Whether it is for an embedding model, which takes fewer types of image.
        """
        chat = request.chat() if isinstance(request, Prompt) else [Message("user", [*request.media, request.text])]
        details: dict[str, Any] = {}
        room, has_images = _INLINE_BYTES, bool(request.images)
        turns: list[tuple[str, list[types.Part | Image]]] = [(_ROLES[role], []) for role, _ in chat]
        async with AsyncExitStack() as stack:
            for said, parts in (
                (said, parts) for message, (_, parts) in zip(chat, turns, strict=True) for said in message.parts
            ):
                if isinstance(said, str | Image):
                    parts += [said] if isinstance(said, Image) else [types.Part(text=said)] if said else []
                    continue
                kind, size, read = await asyncio.to_thread(_inspect, said)
                fits = size <= (room // 2 if has_images else room)
                if isinstance(said, Video) and (
                    kind is None or not (fits or (self._can_upload and size <= _UPLOAD_BYTES))
                ):
                    parts += (frames := await asyncio.to_thread(said.frames, request.frames))
                    details["changed"] = [f"video sent as {len(frames)} frames: the service does not take this file"]
                    continue
                if not fits and not self._can_upload:
                    raise SampleError(
                        f"{said.name}: {size / 1e6:.0f} MB of sound are too much for one request to Vertex."
                    )
                if fits:
                    part, room = (
                        types.Part.from_bytes(data=await asyncio.to_thread(read), mime_type=str(kind)),
                        room - size,
                    )
                else:
                    part = await stack.enter_async_context(self._uploaded(said, str(kind), read))
                part.video_metadata = self._window(said) if isinstance(said, Video) else None
                parts.append(part)
            images = [part for _, parts in turns for part in parts if isinstance(part, Image)]
            encoded, conversions = await asyncio.to_thread(_image_parts, images, room, embedding)
            pictures = iter(encoded)
            details |= {"conversions": conversions} if any(conversions) else {}
            contents = [
                types.Content(role=role, parts=[next(pictures) if isinstance(part, Image) else part for part in parts])
                for role, parts in turns
            ]
            yield contents, details

    def uploads_in(self, contents: Sequence[types.Content]) -> list[str]:
        """Return the service's names for the uploads that these turns point to.

        Args:
            contents: As `contents` gave them.
        """
        uris = {part.file_data.file_uri for turn in contents for part in turn.parts or () if part.file_data}
        return [file.name for file in self._uploads.values() if file.name and file.uri in uris] if uris else []

    def forget(self, names: Sequence[str]) -> None:
        """Upload these again if they are needed again.

        Args:
            names: The service's names for deleted uploads.
        """
        self._uploads = {key: file for key, file in self._uploads.items() if file.name not in names}

    async def close(self) -> None:
        await self._delete_uploads(keep=0)

    def _window(self, video: Video) -> types.VideoMetadata | None:
        start, end = (None if second is None else f"{second:.3f}s" for second in (video.start, video.end))
        wanted = start or end or self._fps
        return types.VideoMetadata(start_offset=start, end_offset=end, fps=self._fps) if wanted else None

    @asynccontextmanager
    async def _uploaded(self, media: Video | Audio, kind: str, read: Callable[[], bytes]) -> AsyncIterator[types.Part]:
        """Upload a file, a video once for all its windows, and wait until the service has processed it."""
        whole = isinstance(media, Video)
        key = media.name if whole else f"{media.name} from {media.start} to {media.end}"
        self._users[key] += 1
        try:
            async with self._locks.setdefault(key, asyncio.Lock()):
                with self._errors.translated():
                    if key not in self._uploads:
                        source = (whole and media.path) or io.BytesIO(await asyncio.to_thread(read))
                        self._uploads[key] = await self._files.upload(file=source, config={"mime_type": kind})
                    pause = 0.1
                    while (file := self._uploads[key]).state == types.FileState.PROCESSING:
                        await asyncio.sleep(pause)
                        pause = min(2 * pause, 2)
                        self._uploads[key] = await self._files.get(name=file.name or "")
            if file.state == types.FileState.FAILED or not file.uri:
                raise SampleError(
                    f"{media.name}: the service could not process it ({file.error and file.error.message})"
                )
            yield types.Part.from_uri(file_uri=file.uri, mime_type=kind)
        finally:
            self._users[key] -= 1
        if not self._lasting:
            await self._delete_uploads(keep=_KEPT_UPLOADS)

    async def _delete_uploads(self, keep: int) -> None:
        idle = [key for key in self._uploads if not self._users[key]]
        for file in [self._uploads.pop(key) for key in idle[: max(0, len(idle) - keep)]]:
            with suppress(Exception):  # the service deletes it after two days anyway
                await asyncio.wait_for(self._files.delete(name=file.name or ""), 5)


def _inspect(media: Video | Audio) -> tuple[str | None, int, Callable[[], bytes]]:
    """Check that it plays. Return its type, if the service takes that, its size, and what gives its bytes."""
    if isinstance(media, Audio):
        sound = media.encoded()
        return "audio/wav", len(sound), lambda: sound
    media.frames(1)
    data = b"" if media.path else media.read()
    with av.open(str(media.path) if media.path else io.BytesIO(data), "r") as container:
        name = container.format.name.partition(",")[0]
        codec = container.streams.video[0].codec_context.codec.canonical_name
    kind = "video/webm" if name == "matroska" and codec in ("vp8", "vp9", "av1") else _VIDEO_TYPES.get(name)
    return kind, media.path.stat().st_size if media.path else len(data), media.read


def _image_parts(images: Sequence[Image], room: int, embedding: bool) -> tuple[list[types.Part], list[str | None]]:
    kinds = ("image/jpeg", "image/png") if embedding else ("image/jpeg", "image/png", "image/webp")
    files = [image.encoded(types=kinds, max_bytes=room) for image in images]
    if sum(len(file.data) for file in files) > room:
        files = [image.encoded(types=kinds, max_bytes=room // len(images)) for image in images]
    parts = [types.Part.from_bytes(data=file.data, mime_type=file.mime_type) for file in files]
    return parts, [file.conversion for file in files]
