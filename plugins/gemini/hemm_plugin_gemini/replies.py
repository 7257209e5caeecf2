"""Reads the replies of `generateContent`. One that was billed comes back with its tokens."""

import base64
import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from hemm_core import Drawing, Image, InputError, Reply, SampleError, Step, Tokens

_REFUSALS = re.compile("SAFETY|RECITATION|PROHIBITED|BLOCKLIST|SPII|LANGUAGE|MODEL_ARMOR|ESCALATION")
_CUTS = ("MAX_TOKENS", "CONTINUATION")
_FINISHED = ("", "STOP", "FINISH_REASON_UNSPECIFIED")
_ACCOUNT_BARRED = "PUP_LIMITED_DISABLED"

_Count = Annotated[int, Field(ge=0, lt=10**9)]


class _Usage(BaseModel):
    promptTokenCount: _Count
    toolUsePromptTokenCount: _Count | None = None
    candidatesTokenCount: _Count | None = None
    thoughtsTokenCount: _Count | None = None
    cachedContentTokenCount: _Count | None = None


def read_reply(answer: dict[str, Any], details: dict[str, Any]) -> Reply:
    """Return a response as a reply.

    Args:
        answer: The response's body.
        details: What to keep with the reply, beside the model that the service reports.
    """
    reply = _read(answer, details)
    if reply.outcome == "ok" and not reply.text.strip():
        reply = replace(reply, outcome="failed", reason="The service's reply has no content, and gives no reason.")
    if reply.outcome == "failed" and not any(reply.tokens or ()):  # no sign of a bill, so the next run asks again
        raise SampleError(reply.reason)
    return reply


def read_steps(answer: dict[str, Any]) -> list[Step]:
    """Return the tokens of a reply with their rivals, or none if the response lacks them.

    Args:
        answer: The response's body. It leaves out a log-probability of 0, and an empty token.
    """
    try:
        result = answer["candidates"][0]["logprobsResult"]
        tops = [
            [(str(rival.get("token", "")), float(rival.get("logProbability", 0))) for rival in step["candidates"]]
            for step in result["topCandidates"]
        ]
        return [
            Step(chosen.get("token", ""), top) for chosen, top in zip(result["chosenCandidates"], tops, strict=True)
        ]
    except (LookupError, TypeError, ValueError, AttributeError):
        return []


def read_drawing(answer: dict[str, Any], details: dict[str, Any]) -> Drawing:
    """Return a response as a drawing: its last picture, or the words that came in place of one.

    Args:
        answer: The response's body.
        details: What to keep with the drawing, beside the model that the service reports.
    """
    reply, finish = _read(answer, details), _finish(answer)
    drawing = Drawing(None, tokens=reply.tokens, details=reply.details)
    for part in reversed(_parts(answer, thought=False)):
        match part:
            case {"inlineData": {"data": str(picture)}} if picture:
                try:  # Google's JSON may use either alphabet
                    return replace(drawing, image=Image(base64.b64decode(picture.replace("-", "+").replace("_", "/"))))
                except ValueError:
                    return replace(drawing, failed=True, reason="The image in the service's reply is not in base64.")
    if reply.outcome == "refused" or (reply.outcome == "ok" and reply.text):
        return replace(drawing, reason=reply.reason or reply.text)
    if finish == "NO_IMAGE":
        return replace(drawing, reason=finish)
    reason = f"The service's reply holds no image (finish reason: {finish or 'none'})."
    if not any(reply.tokens or ()):
        raise SampleError(reason)
    return replace(drawing, failed=True, reason=reason)


def _read(answer: dict[str, Any], details: dict[str, Any]) -> Reply:
    finish, model = _finish(answer), answer.get("modelVersion")
    if finish == _ACCOUNT_BARRED:
        raise InputError(f"The service has limited or disabled this account (finish reason: {finish}).")
    reply = Reply(
        _text(answer, thought=False),
        thinking=_text(answer, thought=True) or None,
        tokens=_tokens(answer.get("usageMetadata")),
        details=details | ({"model": model} if isinstance(model, str) and model and model.isprintable() else {}),
    )
    match answer.get("promptFeedback"):
        case {"blockReason": str(reason)} if reason:
            return replace(reply, outcome="refused", reason=f"prompt blocked: {reason}")
    if _REFUSALS.search(finish):
        return replace(reply, outcome="refused", reason=finish)
    if finish in _CUTS:
        return replace(reply, outcome="truncated", reason=finish)
    if finish not in _FINISHED:
        return replace(reply, outcome="failed", reason=f"The service broke off its reply (finish reason: {finish}).")
    return reply


def _finish(answer: dict[str, Any]) -> str:
    match answer.get("candidates"):
        case [{"finishReason": str(finish)}, *_]:
            return finish.upper()
    return ""


def _parts(answer: dict[str, Any], *, thought: bool) -> list[dict[str, Any]]:
    match answer.get("candidates"):
        case [{"content": {"parts": list(parts)}}, *_]:
            return [part for part in parts if isinstance(part, dict) and bool(part.get("thought")) == thought]
    return []


def _text(answer: dict[str, Any], *, thought: bool) -> str:
    return "".join(part["text"] for part in _parts(answer, thought=thought) if isinstance(part.get("text"), str))


def _tokens(reported: Any) -> Tokens | None:
    try:
        usage = _Usage.model_validate(reported)
    except ValidationError:
        return None
    audio, image = (
        max(0, _count(reported, "promptTokensDetails", kind) - _count(reported, "cacheTokensDetails", kind))
        for kind in ("AUDIO", "IMAGE")
    )
    tier = f"{reported.get('serviceTier')} {reported.get('trafficType')}".lower()  # the second is Vertex's
    return Tokens(
        usage.promptTokenCount + (usage.toolUsePromptTokenCount or 0),
        (usage.candidatesTokenCount or 0) + (usage.thoughtsTokenCount or 0),
        cache_read=min(usage.cachedContentTokenCount or 0, usage.promptTokenCount),
        audio=audio,
        image=image,
        drawn=_count(reported, "candidatesTokensDetails", "IMAGE"),
        tier=next((name for name in ("flex", "priority") if name in tier), None),
    )


def _count(usage: dict[str, Any], field: str, modality: str) -> int:
    for entry in usage[field] if isinstance(usage.get(field), list) else ():
        match entry:
            case {"modality": kind, "tokenCount": int(count)} if kind == modality and 0 <= count < 10**9:
                return count
    return 0
