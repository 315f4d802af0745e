"""The bodies of HTTP requests and responses."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from abreast.options import Options


class TranslateRequest(Options):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": ["The house is small."], "target": "de"}]}
    )

    text: list[str] = Field(
        description="Texts of any length. Each is cut into sentences; its line breaks are kept."
    )


class Translation(BaseModel):
    text: str


class TranslateResponse(BaseModel):
    translations: list[Translation]


class Pair(BaseModel):
    source: str
    target: str


class ModelInfo(BaseModel):
    name: str
    fingerprint: str = Field(description="Names the bundle's content.")
    precision: str
    pairs: list[Pair]
    revise: int = Field(description="How many earlier words are encoded again with each new one.")
    backward_weight: float = Field(description="The default fusion weight; 0 without a backward model.")


class ModelList(BaseModel):
    models: list[ModelInfo]


class Status(BaseModel):
    status: Literal["ok"] = "ok"


class Problem(BaseModel):
    code: str
    message: str


class ErrorResponse(BaseModel):
    error: Problem
