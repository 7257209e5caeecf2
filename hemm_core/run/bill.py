"""The part of `--dry-run` that forecasts one job's tokens and cost."""

import itertools
from typing import Any

from hemm_core.batch.connection import has_batches
from hemm_core.batch.forecast import RULE_OF_THUMB, Forecast, guessed_input, guessed_parts
from hemm_core.models.messages import Request, Tokens
from hemm_core.run.job import Job

_SHORTEST_CACHED = 512


class Bill:
    """Show it the job's distinct requests in order: each to `learn`, to `add`, or to both."""

    def __init__(self, job: Job) -> None:
        self._job, self._forecast = job, Forecast()
        self._calls, self._guess, self._shared = 0, 0.0, 0.0
        self._previous: list[tuple[str, float]] = []

    def learn(self, request: Request, tokens: Tokens | None) -> None:
        """Take in what a stored reply to the request used."""
        self._forecast.learn(guessed_input(request), tokens)

    def add(self, request: Request) -> None:
        """Count a request that will be paid for."""
        parts = guessed_parts(request)
        alike = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(parts, self._previous, strict=False))
        shared = sum(tokens for (_, tokens), _ in alike)
        self._shared += shared if shared >= _SHORTEST_CACHED else 0
        self._calls, self._guess, self._previous = self._calls + 1, self._guess + guessed_input(request), parts

    def to_json(self) -> dict[str, Any] | None:
        """Return each range as its low and its high end; `None` if no reply in text is to be bought."""
        job, calls, replies = self._job, self._calls, self._forecast.replies
        if not calls or not job.model.hosted(job.ability) or job.ability not in ("generate", "choose"):
            return None
        inputs, outputs = self._forecast.of_mean(self._guess / calls, job.settings.get("max_tokens"), calls)
        low, high = (Tokens(round(input), round(output)) for input, output in zip(inputs, outputs, strict=True))
        batched = job.ability == "generate" and has_batches(job.model)
        return {
            "input_tokens": [low.input * calls, high.input * calls],
            "output_tokens": [low.output * calls, high.output * calls],
            "cost": self._costs(*self._with_prompt_cache(low, high)),
            "batch_cost": self._costs(low._replace(tier="batch"), high._replace(tier="batch")) if batched else None,
            "basis": f"{replies:,} stored {'reply' if replies == 1 else 'replies'}" if replies else RULE_OF_THUMB,
            "replies": replies,
            "prices": job.model.prices.source if job.model.prices.known else None,
            "left_out": [metric.spec for metric in job.metrics if metric.info.asks_models],
        }

    def _with_prompt_cache(self, low: Tokens, high: Tokens) -> tuple[Tokens, Tokens]:
        """At best, all that a request shares with the one before it is read. At worst it is written, and never read."""
        share = self._shared / self._guess if self._job.model.caches_prompts else 0
        written = int(min(share, 1 - share) * high.input)
        return low._replace(cache_read=int(share * low.input)), high._replace(cache_write=written)

    def _costs(self, low: Tokens, high: Tokens) -> list[float] | None:
        """The mean call is priced, since some models cost more above a length of one call."""
        costs = [self._job.model.prices.cost(tokens) for tokens in (low, high)]
        return None if None in costs else [(cost or 0) * self._calls for cost in costs]
