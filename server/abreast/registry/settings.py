"""What an operator can set about the catalogue, and how any settings are read from the environment."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError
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


class CatalogueSettings(EnvironmentSettings):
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
