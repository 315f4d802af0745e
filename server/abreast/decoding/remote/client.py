"""One streamed chat completion, through the `openai` client. Only this module sees the address or the key."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from math import exp
from typing import Any

import httpx2
import openai
from pydantic import SecretStr
from pydantic_core import from_json

from abreast.decoding.remote.exchange import Answer, RemoteError

_TOKENS_A_TIMEOUT = 17
"""So many tokens earn an answer as much time again. At the default, it needs ten a second."""
_MOST_BYTES = 4 << 20
_LONGEST_RETRY_SECONDS = 300
_ADVICE = {401: "check ABREAST_LLM_KEY", 403: "check ABREAST_LLM_KEY", 404: "check its URL and its name"}


@dataclass
class _Growing:
    text: str = ""
    doubts: dict[int, float] = field(default_factory=dict)
    has_reasoned: bool = False
    finish: str | None = None

    def add(self, event: bytes) -> bool:
        """Returns whether the event held a token."""
        if event == b"[DONE]":
            self.finish = self.finish or "stop"
            return False
        try:
            return self._add(from_json(event))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise RemoteError("error", "its answer was not a chat completion") from None

    def _add(self, chunk: Any) -> bool:
        if "error" in chunk:
            raise RemoteError("error", "it sent an error in the middle of an answer")
        choice: Any = next(iter(chunk["choices"]), {})
        delta = choice.get("delta") or choice.get("message") or {}
        reasoning = delta.get("reasoning_content") or delta.get("reasoning")
        start, self.text = len(self.text), self.text + (delta.get("content") or "")
        self.has_reasoned |= bool(reasoning)
        self.finish = "content_filter" if delta.get("refusal") else self.finish or choice.get("finish_reason")
        for token in (choice.get("logprobs") or {}).get("content") or ():
            self.doubts[start] = self.doubts.get(start, 0) + 1 - exp(min(0, token["logprob"]))
        return bool(delta.get("content") or reasoning)


class ChatClient:
    def __init__(self, url: str, model: str, key: SecretStr | None) -> None:
        self._model, self._key = model, key
        # A proxy from the environment, or a redirect, would take the text and the key elsewhere.
        http = openai.DefaultAioHttpClient(
            trust_env=False, follow_redirects=False, event_hooks={"request": [self._set_headers]}
        )
        self._client = openai.AsyncOpenAI(
            base_url=url, api_key="unused", max_retries=0, timeout=None, http_client=http
        )
        self._create = self._client.chat.completions.create

    async def complete(
        self, body: Mapping[str, object], most_characters: int, limit: asyncio.Timeout, seconds: float
    ) -> Answer:
        """Each token moves `limit` on a little, but never to more than `seconds` from now."""
        try:
            try:
                return await self._stream(body, most_characters, limit, seconds)
            except openai.APIConnectionError:  # The server may just have closed an idle connection.
                return await self._stream(body, most_characters, limit, seconds)
        # The errors' own messages may quote the text or the key.
        except openai.APIStatusError as error:
            raise _status_error(error.response) from None
        except (openai.APIConnectionError, httpx2.HTTPError):
            raise RemoteError("unreachable", "the connection failed") from None

    async def close(self) -> None:
        await self._client.close()

    async def _stream(
        self, body: Mapping[str, object], most_characters: int, limit: asyncio.Timeout, seconds: float
    ) -> Answer:
        answer, now = _Growing(), asyncio.get_running_loop().time
        # As `extra_body`, the messages are spared the client's slow walk through its types.
        stream = await self._create(model=self._model, messages=(), stream=True, extra_body=body)
        async with stream, aclosing(_events(stream.response)) as events:
            async for event in events:
                if answer.add(event) and not limit.expired():
                    earned = (limit.when() or 0) + seconds / _TOKENS_A_TIMEOUT
                    limit.reschedule(min(earned, now() + seconds))
                if len(answer.text) > most_characters:
                    answer.finish = "length"
                    break
        if not answer.finish:
            raise RemoteError("error", "its answer broke off, or was not a chat completion")
        if answer.finish == "content_filter":
            raise RemoteError("nonsense", "it refused")
        return Answer(answer.text, answer.finish != "length", answer.doubts, answer.has_reasoned)

    async def _set_headers(self, request: httpx2.Request) -> None:
        """All of them, since the client takes some from `OPENAI_` variables that are meant for others."""
        request.headers = httpx2.Headers(
            {
                "Host": request.url.netloc.decode(),
                "User-Agent": "abreast",
                "Accept-Encoding": "identity",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
            }
        )
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key.get_secret_value()}"


async def _events(response: httpx2.Response) -> AsyncGenerator[bytes, None]:
    """The client's own reader builds a model of each chunk, and takes a line of any length."""
    unfinished, size = b"", 0
    is_whole = "json" in response.headers.get("content-type", "")  # Some gateways cannot stream.
    async for data in response.aiter_raw():
        if (size := size + len(data)) > _MOST_BYTES:
            raise RemoteError("error", "its answer had no end")
        *lines, unfinished = (unfinished + data).split(b"\n", 0 if is_whole else -1)
        for line in lines:
            if line.startswith(b"data:"):
                yield line[5:].strip()
    if is_whole:
        yield unfinished


def _status_error(response: httpx2.Response) -> RemoteError:
    status, retry_after = response.status_code, 0
    with suppress(ValueError):
        retry_after = min(int(response.headers.get("retry-after", "")), _LONGEST_RETRY_SECONDS)
    problem = ": ".join(filter(None, [f"it answered with status {status}", _ADVICE.get(status)]))
    if status in (400, 413, 422):
        return RemoteError("rejected", problem)
    return RemoteError("rate_limited" if status == 429 else "error", problem, retry_after)
