"""A model as the engine knows it: a backend, what it can do, its settings, and what identifies it."""

import functools
import inspect
import json
import re
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel

from hemm_core.data.chat import FEATURES, Feature
from hemm_core.errors import InputError, SampleError
from hemm_core.hashing import digest
from hemm_core.models.hosted import HostedOptions
from hemm_core.models.messages import Request
from hemm_core.models.options import CommonOptions
from hemm_core.models.prices import Prices
from hemm_core.models.protocols import RESPONSE_TYPES, Ability
from hemm_core.options import scrub

URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s\"]+@")


class Capabilities(NamedTuple):
    """A backend's optional members, which `protocols.py` describes, with their defaults."""

    abilities: Collection[Ability] = ()
    accepts: Collection[Feature] = ()
    hears_video: bool = False
    stochastic: bool = False
    samples_by_default: bool = False
    takes_video: bool = False
    takes_schema: bool = False
    takes_fields: Collection[str] = ()
    embeds_apart: bool = False
    max_batch_size: int | None = None
    request_version: Callable[[Ability, Request], str | None] | None = None
    served_weights: Callable[[], Mapping[str, Any]] | None = None
    check_request: Callable[[Request], None] | None = None
    load: Callable[[Ability], Mapping[str, Any] | None] = lambda ability: None
    prepare: Callable[[Request], int] = lambda request: 0
    generate_some: Callable[[Sequence[Any]], Sequence[Any]] | None = None
    hand_over: Callable[[Any], None] = lambda following: None
    close: Callable[[], Any] | None = None

    @classmethod
    def of(cls, backend: Any) -> "Capabilities":
        declared = {name: getattr(backend, name) for name in cls._fields if hasattr(backend, name)}
        offered = declared.pop("abilities", RESPONSE_TYPES.keys)()
        return cls([name for name in offered if callable(getattr(backend, name, None))], **declared)


class BuildSpec(NamedTuple):
    """The arguments of `make_backend`, with which another process makes the same backend."""

    backend: str
    checkpoint: str
    options: BaseModel


@dataclass(eq=False)
class Model:
    """A backend, not yet loaded, with the engine's settings for it."""

    name: str
    """The model as it was typed."""
    backend: Any
    """The backend's object."""
    settings: CommonOptions
    """The options that every model has, such as `max_tokens`."""
    identity: Mapping[str, Any] | None
    """What decides the responses; `None` if that is unknown, and nothing is cached."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The options that the user gave, without credentials."""
    secrets: Sequence[str] = ()
    """The credentials among its options, which are cut out of messages."""
    recipe: BuildSpec | None = None
    """For a model that `name` finds again, and not for a live object."""
    first_stage: "Model | None" = None
    """The model whose candidates this one reranks."""
    cached_since: int | None = None
    """Set by a command that asks in two passes, to the newest response before it. Then even a live object is cached,
    and no later response counts as reused."""
    failures: dict[str, SampleError] = field(default_factory=dict)
    """With `cached_since`: the errors so far by their keys, which are not asked again."""
    served: Mapping[str, Any] | None = None
    """What its server reported. This and the next two are set by `check_weights`."""
    unreachable: str | None = None
    """Why its server cannot be reached, if it cannot."""
    warnings: list[str] = field(default_factory=list)
    """What to tell the user about its weights."""

    @functools.cached_property
    def digest(self) -> str:
        return uuid.uuid4().hex if self.identity is None else digest(self.identity)

    @functools.cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities.of(self.backend)

    @functools.cached_property
    def prices(self) -> Prices:
        if self.recipe and isinstance(self.recipe.options, HostedOptions):
            return Prices(self.settings, self.recipe.checkpoint, self.recipe.options.address)
        return Prices(self.settings)

    @property
    def label(self) -> str:
        """Its name in results."""
        return self.settings.label or self.name

    def can(self, ability: Ability) -> bool:
        """Whether it has an ability, such as `generate`."""
        return ability in self.capabilities.abilities

    def hosted(self, ability: Ability) -> bool:
        """Whether the ability is an `async` method, which takes one request at a time."""
        return inspect.iscoroutinefunction(getattr(self.backend, ability))

    @property
    def hears_video(self) -> bool:
        """Whether each video is followed by its sound."""
        return self.capabilities.hears_video if self.settings.sound is None else self.settings.sound

    @property
    def caches_prompts(self) -> bool:
        """Whether to plan for the service's prompt cache. A backend may learn late that its server has none."""
        return self.settings.prompt_cache and getattr(self.backend, "caches_prompts", False)

    def check_accepts(self, needed: Mapping[Feature, str]) -> None:
        """Raise `InputError` unless the backend accepts these features. With each is what needs it."""
        for feature in (feature for feature in needed if feature not in self.capabilities.accepts):
            mend = " `placeholders: false` in a task keeps `<image 1>` as text." * (feature == "interleaved")
            raise InputError(f"{self.label} does not take {FEATURES[feature]}, which {needed[feature]} needs.{mend}")

    def takes_seed(self, seed: int) -> bool:
        """Whether replies are asked and cached by sample under this `--seed`."""
        return self.capabilities.stochastic or (self.capabilities.samples_by_default and seed != 0)

    def scrub(self, text: str) -> str:
        return scrub(text, self.secrets)

    def as_json(self, values: Mapping[str, Any]) -> str:
        """Return what a backend wants kept, without credentials, and with `null` for numbers that JSON lacks."""
        text = json.dumps(dict(values), default=str, skipkeys=True, ensure_ascii=False)
        if "NaN" in text or "Infinity" in text:
            text = json.dumps(json.loads(text, parse_constant=lambda name: None), ensure_ascii=False)
        return self.scrub(text)

    def explain(self, error: BaseException) -> str:
        """Return an error's message, safe to store and show."""
        ours = type(error).__module__.startswith("hemm_core.")
        message = str(error) if ours else ": ".join(filter(None, [type(error).__name__, str(error)]))
        return URL_CREDENTIALS.sub("", self.scrub(message))[:2000]

    def provenance(self) -> dict[str, Any]:
        deciding = self.settings.model_dump(include={"max_tokens", "frames", "choose"})
        if self.first_stage:
            deciding |= self.settings.model_dump(include={"candidates_from", "candidates"})
        return {
            "name": self.name,
            "key": digest(self.digest, deciding)[:12],
            "digest": self.digest,
            "identity": self.identity,
            "options": self.options,
            "tags": self.settings.tags,
            **({"served": self.served} if self.served else {}),
        }
