"""The options that every hosted backend needs."""

from urllib.parse import urlsplit

from pydantic import ConfigDict, SecretStr, field_validator

from hemm_core.options import Options


class HostedOptions(Options):
    """Base of a hosted backend's options: a checked address and key. Declare either again to give it a default."""

    model_config = ConfigDict(validate_default=True, str_strip_whitespace=True)

    base_url: str
    api_key: SecretStr

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.port == 0:
            raise ValueError("write it like http://localhost:8000 or https://HOST/v1, with no query")
        return url.rstrip("/")

    @field_validator("api_key")
    @classmethod
    def _check_key(cls, key: SecretStr) -> SecretStr:
        if not (key.get_secret_value().isascii() and key.get_secret_value().isprintable()):
            raise ValueError("it holds a character that no key has; copy it again")
        return key

    @property
    def address(self) -> str:
        """The base URL without any login, for messages."""
        parts = urlsplit(self.base_url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
