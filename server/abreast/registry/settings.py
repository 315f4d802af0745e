"""What an operator can set about the models, and how any settings are read from the environment."""

import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError
from pydantic_settings import EnvSettingsSource

from abreast.errors import InputError, describe


class EnvironmentSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def from_environment(cls, **given: object) -> Self:
        """Each setting that is not `given` comes from its `ABREAST_` variable, unless that is empty."""
        # Not a `BaseSettings`, so that a plain `Settings()` stays clear of the environment.
        variables = EnvSettingsSource(cls, env_prefix="ABREAST_", env_ignore_empty=True)()  # type: ignore[arg-type]
        try:
            return cls.model_validate(variables | given)
        except ValidationError as error:
            raise InputError("invalid_option", describe(error.errors())) from None


class LanguageModelSettings(EnvironmentSettings):
    llm_url: str | None = Field(
        None, description="A language model's server, such as http://127.0.0.1:8080/v1. Text is sent to it."
    )
    llm_model: str | None = Field(None, description="The language model's name on that server.")
    llm_key: SecretStr | None = Field(None, description="That server's key. It has no flag.")
    llm_role: Literal["live", "second-look"] = Field(
        "live", description="second-look lets the language model only correct finished segments."
    )
    llm_timeout_seconds: PositiveFloat = Field(
        1.7, description="How long a live stream waits for the language model to begin an answer."
    )
    llm_batch_requests: PositiveInt = Field(
        4, description="How many requests for files and finished texts the language model gets at once."
    )

    @model_validator(mode="after")
    def _check_language_model(self) -> Self:
        """No message quotes a value, since it may be a secret."""
        key = self.llm_key.get_secret_value() if self.llm_key else ""
        for is_wrong, problem in (
            (bool(self.llm_url) != bool(self.llm_model), "--llm-url and --llm-model are needed together"),
            (
                self.llm_url and not _is_plain_url(self.llm_url),
                "--llm-url must be like http://HOST:PORT/v1, with no password or query. "
                "A key goes in ABREAST_LLM_KEY",
            ),
            (not re.fullmatch("[!-~]*", key), "ABREAST_LLM_KEY must be ASCII, with no spaces"),
        ):
            if is_wrong:
                raise PydanticCustomError("refused", "{problem}", {"problem": problem})
        return self


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and not re.search(r"[@?#\s]", url) and url.isprintable()


class CatalogueSettings(LanguageModelSettings):
    fetch: bool = Field(True, description="Download models on demand. Without it, only cached ones serve.")
    check_models: bool = Field(
        True, description="Try each fetched model on a few sentences before it serves."
    )
    prefer_default: bool = Field(
        False, description="Give the default model its pairs, even where a better one can be had."
    )
    fusion: bool = Field(True, description="Load backward models. Without them, more speakers fit.")
    max_model_memory_mb: PositiveInt = Field(2048, description="Memory for the models that load on demand.")
    max_model_disk_mb: PositiveInt = Field(10_240, description="Disk space for the models that are fetched.")
    recognizer: str | None = Field(
        None, description="The default recognizer: tiny, base, small, a hub name or a folder."
    )
    voices: Path | None = Field(
        None, description="A folder of Piper voices, which come before the catalogue's."
    )
