"""What the service's errors mean for a run."""

import re
import time
from email.utils import mktime_tz, parsedate_tz
from textwrap import shorten

import anthropic

from hemm_core import InputError, QuotaError, RateLimitError, SampleError, TransientError

_NO_CREDIT = re.compile("spend_limit_reached|billing_|credit balance is too low|specified .*usage limits")


def meaning(error: anthropic.APIStatusError, address: str) -> Exception:
    status = error.status_code
    reason = str(error.api_message or error.body or "no reason given")
    said = f"HTTP {status}: {shorten(reason[:2000], 500, placeholder=' …')}"
    if status == 402 or _NO_CREDIT.search(f"{error.error_code} {error.type} {said}"):
        return QuotaError(said)
    if status in (401, 403):
        return InputError(f"{address} refused access. {said}\nCheck ANTHROPIC_API_KEY.")
    if status in (404, 405) or status < 400:
        return InputError(f"{address} answered {said}\nCheck the model's name, and base_url (without /v1).")
    if status in (429, 529):
        return RateLimitError(said, _retry_after(error.response.headers.get("retry-after", "")))
    if status in (408, 409) or status >= 500:
        return TransientError(said, _retry_after(error.response.headers.get("retry-after", "")))
    return SampleError(said)


def gateway_meaning(failure: object) -> Exception:
    """Gateways report a failure behind them with status 200."""
    said = shorten(str(failure.get("message", failure) if isinstance(failure, dict) else failure), 500)
    return QuotaError(said) if _NO_CREDIT.search(str(failure)) else TransientError(said)


def _retry_after(header: str) -> float | None:
    try:
        return float(header)
    except ValueError:
        date = parsedate_tz(header)
        return mktime_tz(date) - time.time() if date else None
