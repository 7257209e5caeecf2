"""What `-o` sets for this backend."""

import os
from typing import Any

from pydantic import Field, SecretStr

from hemm_core import HostedOptions

OFFICIAL_URL = "https://api.openai.com/v1"


class OpenAIOptions(HostedOptions):
    base_url: str = Field(default_factory=lambda: os.environ.get("OPENAI_BASE_URL") or OFFICIAL_URL)
    api_key: SecretStr = Field(default_factory=lambda: SecretStr(os.environ.get("OPENAI_API_KEY", "").strip()))
    temperature: float | None = Field(None, ge=0)
    reasoning_effort: str | None = None
    detail: str | None = None
    """How closely the model looks at an image, such as `low` or `high`."""
    extra: dict[str, Any] = Field(default_factory=dict)
    """Further fields of the request body, such as `top_p`, or `size` when drawing."""
