"""What follows `--executor ray:`."""

import os

from pydantic import ConfigDict, Field, field_validator

from hemm_core import Options


class RayOptions(Options):
    model_config = ConfigDict(validate_default=True, str_strip_whitespace=True)

    address: str = Field(default_factory=lambda: os.environ.get("RAY_ADDRESS") or "local")
    workers: int | None = Field(None, ge=1, le=4096)
    gpus: float | None = Field(None, ge=0)
    """For each worker, as is `cpus`."""
    cpus: float | None = Field(None, ge=0)
    wait: float = Field(300, gt=0)
    """The seconds without any worker after which the run stops."""

    @field_validator("address")
    @classmethod
    def _known_form(cls, address: str) -> str:
        host, _, port = address.rpartition(":")
        if address.lower() in ("local", "auto"):
            return address.lower()
        if "/" in address or not host or not port.isdecimal() or not 0 < int(port) < 65536:
            raise ValueError("write the head's HOST:PORT, as in 10.0.0.1:6379, or auto, and run hemm on a node")
        return address

    @field_validator("gpus", "cpus")
    @classmethod
    def _whole_or_part(cls, amount: float | None) -> float | None:
        if amount and (amount < 0.001 or (amount > 1 and amount % 1)):
            raise ValueError("it should be a whole number, or a part of one such as 0.5")
        return amount
