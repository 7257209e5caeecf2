"""The calls to the SDK, which takes seconds to import."""

import logging
import re
from collections.abc import Mapping
from typing import Any

import anthropic
import httpx2

from hemm_core import InputError, SampleError, TransientError
from hemm_plugin_anthropic.errors import gateway_meaning, meaning
from hemm_plugin_anthropic.options import AnthropicOptions

_SAMPLING = ("temperature", "top_p", "top_k")
_BLOCKED = "blocked by content filtering"

log = logging.getLogger("hemm.anthropic")


class Service:
    def __init__(self, options: AnthropicOptions) -> None:
        self._address = options.address
        self._client = anthropic.AsyncAnthropic(
            base_url=options.base_url,
            api_key=options.api_key.get_secret_value() or "none",
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=10),
        )
        self._answered = False
        self._left_out: set[str] = set()

    async def close(self) -> None:
        await self._client.close()

    async def ask(self, body: Mapping[str, Any], parameters: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """Return the reply, and what had to be changed for the model to accept the parameters."""
        given = {name: value for name, value in parameters.items() if value is not None}
        while True:
            sent = {name: value for name, value in given.items() if name not in self._left_out}
            try:
                return await self._post({**body, **sent}), [f"{name} left out" for name in given if name not in sent]
            except SampleError as error:
                if _BLOCKED in str(error):
                    return {"stop_reason": "refusal", "stop_details": {"explanation": str(error)}}, []
                # The service quotes a parameter that it will not take, or starts its message with it.
                name = next((it for it in sent if re.search(rf"(`|^HTTP 400: ){re.escape(it)}\b", str(error))), None)
                if name is None:
                    raise
                if name not in _SAMPLING:
                    raise InputError(f"The model does not take '{name}' as given. {error}") from None
                if name not in self._left_out:
                    self._left_out.add(name)
                    log.warning("%s does not take '%s', so it is asked without.", body["model"], name)

    async def _post(self, body: Mapping[str, Any]) -> dict[str, Any]:
        try:
            # `messages.create` has no sampling parameters, which older models and compatible servers still take.
            response = await self._client.post("/v1/messages", body=body, cast_to=httpx2.Response)
        except anthropic.APIStatusError as error:
            self._answered = True
            raise meaning(error, self._address) from None
        except anthropic.APIConnectionError as error:
            cause = str(error.__cause__ or "") or "timed out or interrupted"
            if not self._answered and isinstance(error.__cause__, httpx2.ConnectError):
                raise InputError(f"Cannot reach {self._address}: {cause}\nCheck base_url and the server.") from None
            raise TransientError(f"No reply from {self._address}: {cause}") from None
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            if not self._answered and "html" in response.headers.get("content-type", ""):
                raise InputError(f"{self._address} answers with a web page. Check base_url.")
            raise TransientError(f"The reply from {self._address} is not a JSON object.")
        self._answered = True
        if failure := answer.get("error"):
            raise gateway_meaning(failure)
        return answer
