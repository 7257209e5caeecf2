"""A request's conversation in the format of Chat Completions, or of the Responses API."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pybase64 import b64encode_as_string

from hemm_core import Audio, Image, Prompt

PLAIN_TYPES = ("image/jpeg", "image/png")
EDIT_TYPES = (*PLAIN_TYPES, "image/webp")
CHAT_TYPES = (*EDIT_TYPES, "image/gif")
_IMAGE_BYTES = 20_000_000
_REQUEST_BYTES = 36_000_000  # 50 MB once in base64, with room for the text
_SMALL_BYTES = 256 << 10
_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}

Files = list[tuple[bytes, str]]
"""The bytes and the type of each picture."""


async def messages(
    request: Prompt, files: Files, detail: str | None, *, responses: bool, marked: bool
) -> list[dict[str, Any]]:
    """Return the `messages` of a chat completion, or the `input` of a response.

    Args:
        request: What to ask.
        files: Its pictures, encoded.
        detail: How closely the model looks at a picture.
        responses: Whether it is for the Responses API.
        marked: Whether to mark the request's shared beginnings for the prompt cache.
    """
    sounds = [await asyncio.to_thread(media.encoded) for media in request.media if isinstance(media, Audio)]
    pictures, recordings = iter(files), iter(sounds)
    turns, length, last_part = [], 0, dict[str, Any]()
    for message in request.chat():
        only_text = all(isinstance(said, str) for said in message.parts)
        parts = []
        for said in [message.text] if only_text else message.parts:
            length += len(message.parts) if only_text else 1
            if said:
                parts.append(_part(said, pictures, recordings, detail, responses))
                last_part = last_part if message.role == "assistant" else parts[-1]  # a reply cannot hold a mark
            if marked and length in request.shared:
                last_part |= _BREAKPOINT
        turns.append((message, parts, only_text))
    return [
        {"role": message.role, "content": message.text if only_text and not _has_mark(parts) else parts}
        for message, parts, only_text in turns
    ]


def _has_mark(parts: Sequence[dict[str, Any]]) -> bool:
    return any(_BREAKPOINT.keys() <= part.keys() for part in parts)


def _part(
    said: object, pictures: Iterator[tuple[bytes, str]], sounds: Iterator[bytes], detail: str | None, responses: bool
) -> dict[str, Any]:
    if isinstance(said, str):
        return {"type": "input_text" if responses else "text", "text": said}
    if isinstance(said, Audio):
        sound = {"data": b64encode_as_string(next(sounds)), "format": "wav"}
        return {"type": "input_audio", "input_audio": sound}
    data, kind = next(pictures)
    url = f"data:{kind};base64,{b64encode_as_string(data)}"
    if responses:
        return {"type": "input_image", "image_url": url, "detail": detail or "auto"}
    return {"type": "image_url", "image_url": {"url": url} | ({"detail": detail} if detail else {})}


async def encoded(images: Sequence[Image], types: Collection[str]) -> tuple[Files, dict[str, Any]]:
    """Return the images as files, and the details that record any conversion.

    Args:
        images: Those of one request.
        types: The types of file that the service takes.
    """
    # Handing a small file to a thread takes longer than encoding it.
    if len(images) <= 1 and all(0 < image.byte_size() <= _SMALL_BYTES for image in images):
        return _encode(images, types)
    return await asyncio.to_thread(_encode, images, types)


def _encode(images: Sequence[Image], types: Collection[str]) -> tuple[Files, dict[str, Any]]:
    files = [image.encoded(types=types, max_bytes=_IMAGE_BYTES) for image in images]
    if sum(len(file.data) for file in files) > _REQUEST_BYTES:
        files = [image.encoded(types=types, max_bytes=_REQUEST_BYTES // len(images)) for image in images]
    conversions = [file.conversion for file in files]
    return [(file.data, file.mime_type) for file in files], {"conversions": conversions} if any(conversions) else {}
