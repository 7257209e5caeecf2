"""The calls to the SDK, which is imported only when there is something to ask."""

import logging
import re
from collections.abc import Awaitable, Mapping, Sequence
from typing import Any

import httpx2
import openai
from pydantic_core import to_json

from hemm_core import InputError, SampleError, TransientError
from hemm_plugin_openai.errors import meaning, reason
from hemm_plugin_openai.options import OpenAIOptions

_OTHER_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_DISPENSABLE = ("temperature", "top_p", "stop", "seed")
_UNSUPPORTED = re.compile("unsupported|not support|unknown|unrecognized|unexpected|not permitted", re.IGNORECASE)

log = logging.getLogger("hemm.openai")


class _Rejected(SampleError):
    """The service will not take one of the request's parameters."""

    def __init__(self, message: str, parameter: str) -> None:
        super().__init__(message)
        self.parameter = parameter


class Service:
    def __init__(self, options: OpenAIOptions) -> None:
        self._options = options
        self._client = openai.AsyncOpenAI(
            base_url=options.base_url,
            api_key=options.api_key.get_secret_value() or "none",
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=10),
            http_client=openai.DefaultAsyncHttpxClient(
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None)
            ),
        )
        self._chat_url = f"{options.base_url}/chat/completions"
        self._answered = False
        self._changed: dict[str, str | None] = {}

    async def close(self) -> None:
        await self._client.close()

    async def chat(self, body: Mapping[str, Any], parameters: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """Return the reply, and what had to be changed for the model to accept the parameters."""
        given = {name: value for name, value in parameters.items() if value is not None}
        while True:
            changed = {name: other for name, other in self._changed.items() if name in given}
            sent = {other: value for name, value in given.items() if (other := changed.get(name, name))}
            # `chat.completions.create` would cost more in converting types than all else that a call does.
            call = self._client.post(self._chat_url, content=to_json({**body, **sent}), cast_to=httpx2.Response)
            try:
                return await self._json(call, sent), [_describe(*change) for change in changed.items()]
            except _Rejected as error:
                name = error.parameter
                if name not in given or name not in (*_OTHER_NAME, *_DISPENSABLE):
                    raise InputError(f"The model does not take '{name}' as given. {error}") from None
                if name not in self._changed:
                    self._changed[name] = _OTHER_NAME.get(name)
                    if name in _DISPENSABLE and name != "seed":
                        log.warning("%s does not take '%s', so it is asked without.", body["model"], name)

    async def draw(self, model: str, text: str, files: Sequence[tuple[bytes, str]]) -> dict[str, Any]:
        images, extra = self._client.images.with_raw_response, self._options.extra

        async def call() -> httpx2.Response:
            if not files:
                return (await images.generate(model=model, prompt=text, extra_body=extra)).http_response
            named = [(f"{at}.{kind.removeprefix('image/')}", data, kind) for at, (data, kind) in enumerate(files)]
            return (await images.edit(model=model, prompt=text, image=named, extra_body=extra)).http_response

        try:
            return await self._json(call(), extra)
        except _Rejected as error:
            raise InputError(f"The model does not take '{error.parameter}' as given. {error}") from None

    async def _json(self, call: Awaitable[httpx2.Response], parameters: Mapping[str, Any]) -> dict[str, Any]:
        address = self._options.address
        try:
            response = await call
        except openai.APIStatusError as error:
            self._answered = True
            found = meaning(error.status_code, error.body, error.response.headers, address)
            if isinstance(found, SampleError) and (name := _rejected(error, parameters)):
                raise _Rejected(str(found), name) from None
            raise found from None
        except openai.APIConnectionError as error:
            cause = str(error.__cause__ or "") or error.message
            if not self._answered and isinstance(error.__cause__, httpx2.ConnectError):
                raise InputError(f"Cannot reach {address}: {cause}\nCheck base_url and the server.") from None
            raise TransientError(f"No reply from {address}: {cause}") from None
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            if not self._answered and "html" in response.headers.get("content-type", ""):
                raise InputError(f"{address} answers with a web page. Check base_url, which usually ends in /v1.")
            raise TransientError(f"The reply from {address} is not a JSON object.")
        self._answered = True
        if failure := answer.get("error"):  # gateways report a failure behind them with status 200
            status = failure.get("code") if isinstance(failure, dict) else None
            found = meaning(status if isinstance(status, int) and 400 <= status < 600 else 400, failure, {}, address)
            raise SampleError(reason(failure)) if type(found) is SampleError else found
        return answer


def _rejected(error: openai.APIStatusError, parameters: Mapping[str, Any]) -> str | None:
    """Return the parameter that the service does not support. A token limit that is merely too high is not one."""
    said = f"{error.code} {reason(error.body)}"
    if not _UNSUPPORTED.search(said):
        return None
    named = [error.param] if error.param else re.findall(r"""['"`](\w+)['"`]""", said)
    return next((name for name in named if name in parameters), None)


def _describe(name: str, other: str | None) -> str:
    return f"{name} sent as {other}" if other else f"{name} left out"
