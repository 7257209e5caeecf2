"""What `-o` sets for this backend."""

import os
from typing import Any

from pydantic import Field, SecretStr

from hemm_core import HostedOptions

OFFICIAL_URL = "https://api.anthropic.com"


class AnthropicOptions(HostedOptions):
    base_url: str = Field(default_factory=lambda: os.environ.get("ANTHROPIC_BASE_URL") or OFFICIAL_URL)
    api_key: SecretStr = Field(default_factory=lambda: SecretStr(os.environ.get("ANTHROPIC_API_KEY", "").strip()))
    temperature: float | None = Field(None, ge=0)
    reasoning_effort: str | None = None
    extra: dict[str, Any] = Field(default_factory=dict)
    """Further fields of the request body, such as `system` or `thinking`."""
