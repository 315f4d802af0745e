"""A request's fields, which clients put in JSON, a form or the query, whatever the method."""

import asyncio
import json
from collections.abc import Iterable, Mapping
from typing import Any, Self
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException

from abreast.api.rest.body import MAX_VALUES, parse_json, read_body
from abreast.api.service import Service
from abreast.errors import InputError, describe, quote


class Fields(BaseModel):
    """An option that is not listed is refused, since ignoring it could change the result."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        # Some clients send every option that they know, with the unused ones empty.
        given = {
            name: value
            for name, value in values.items()
            if value not in (None, "", [])
            or (name in cls.model_fields and cls.model_fields[name].is_required())
        }
        if unknown := [name for name in given if name not in cls.model_fields]:
            raise InputError("invalid_option", f"the option {quote(unknown[0])} is not supported")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError("invalid_request", describe(error.errors())) from None

    @classmethod
    def in_docs(cls, example: Mapping[str, object], has_file: bool = False) -> dict[str, Any]:
        """For a route's `openapi_extra`. FastAPI knows nothing of a body that the route reads itself."""
        schema = _without_references(whole := cls.model_json_schema(), whole.pop("$defs", {}))
        if has_file:
            schema["properties"] = {"file": {"type": "string", "format": "binary"}, **schema["properties"]}
            schema["required"] = ["file"]
        kind = "multipart/form-data" if has_file else "application/json"
        return {"requestBody": {"required": True, "content": {kind: {"schema": schema, "example": example}}}}


def _without_references(part: Any, definitions: Mapping[str, object]) -> Any:
    match part:
        case {"$ref": reference}:
            return _without_references(definitions[reference.rpartition("/")[2]], definitions)
        case dict():
            return {name: _without_references(each, definitions) for name, each in part.items()}
        case list():
            return [_without_references(each, definitions) for each in part]
    return part


async def read_fields(service: Service, request: Request) -> dict[str, object]:
    fields = _decode_form(request.scope["query_string"])
    fields.pop("token", None)  # `authorize` reads it itself.
    if body := await read_body(request, service.settings):
        # A form's parser has an event loop of its own, so it needs a thread.
        fields |= await service.bulk.in_thread(len(body), lambda: _encodable(_body_fields(request, body)))
    return fields


async def read_authorized(service: Service, request: Request, key_field: str) -> dict[str, object]:
    """The fields but for the key, which may be among them or in the Authorization header."""
    fields = await read_fields(service, request)
    key = fields.pop(key_field, None)
    if not isinstance(key, str | None):
        raise InputError("invalid_request", f"{key_field} must be one string")
    service.authorize(request, key or None)
    return fields


def as_list(value: object) -> object:
    """A form cannot tell one string from a list of one."""
    return [value] if isinstance(value, str) else value


def _body_fields(request: Request, body: bytes) -> dict[str, object]:
    content_type = request.headers.get("content-type", "").lower()
    if content_type.startswith("multipart/form-data"):
        try:
            form = asyncio.run(_read_form(request, len(body)))
        except (HTTPException, ValueError):
            raise InputError("invalid_request", "the body is not a multipart form of text fields") from None
        return grouped(form.multi_items())
    if "json" not in content_type and not body.lstrip().startswith(b"{"):  # curl calls all data a form.
        return _decode_form(body)
    if not isinstance(content := parse_json(body), dict):
        raise InputError("invalid_request", "the body must be a JSON object")
    return content


def _encodable(fields: dict[str, object]) -> dict[str, object]:
    try:
        json.dumps(fields, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InputError("invalid_text", "the request holds a lone surrogate") from None
    return fields


async def _read_form(request: Request, size: int) -> FormData:
    return await request.form(max_files=0, max_fields=size, max_part_size=size)


def _decode_form(data: bytes) -> dict[str, object]:
    if data.count(b"&") > MAX_VALUES:
        raise InputError("batch_too_big", f"a form may hold at most {MAX_VALUES} fields")
    try:
        return grouped(parse_qsl(data.decode(), keep_blank_values=True, errors="strict"))
    except UnicodeDecodeError:
        raise InputError("invalid_text", "the form or the query is not in UTF-8") from None


def grouped(items: Iterable[tuple[str, object]]) -> dict[str, object]:
    """A repeated field is a list."""
    groups: dict[str, list[object]] = {}
    for name, value in items:
        groups.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in groups.items()}
