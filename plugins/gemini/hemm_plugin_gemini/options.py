"""What `-o` sets for this backend."""

import os
from typing import Any, Literal

from pydantic import Field, SecretStr

from hemm_core import HostedOptions

OFFICIAL_URL = "https://generativelanguage.googleapis.com"


class GeminiOptions(HostedOptions):
    base_url: str = Field(default_factory=lambda: os.environ.get("GOOGLE_GEMINI_BASE_URL") or OFFICIAL_URL)
    api_key: SecretStr = Field(
        default_factory=lambda: SecretStr(
            (os.environ.get("GOOGLE_API_KEY") or os.environ.get("GEMINI_API_KEY", "")).strip()
        )
    )
    temperature: float | None = Field(None, ge=0)
    reasoning_effort: str | None = None
    """The thinking level."""
    safety: Literal[
        "default", "off", "block_none", "block_only_high", "block_medium_and_above", "block_low_and_above"
    ] = "default"
    """The threshold of the four adjustable safety filters."""
    video: Literal["native", "frames"] = "native"
    fps: float | None = Field(None, gt=0, le=24)
    """The frames a second at which the service samples a native video."""
    extra: dict[str, Any] = Field(default_factory=dict)
    """Further fields of the SDK's `GenerateContentConfig`, or of its `EmbedContentConfig` when embedding."""
