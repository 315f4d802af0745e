"""A language model's server that costs next to nothing. It writes a German word for each source word."""

import asyncio
import json
import re
import sys
from contextlib import suppress
from itertools import cycle, islice

ANSWER_SECONDS = 0.2
_FIRST_TOKEN_SHARE = 0.75
"""The rest of that time is spread over the tokens, so that each comes by itself."""
_GERMAN = """wir haben heute über eine neue Frage gesprochen und dabei viel von den Menschen gelernt die
schon lange in dieser Stadt leben weil sie ihre Arbeit mit anderen teilen wollen""".split()
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def _tokens(messages: list[dict[str, str]]) -> list[str]:
    """After the prefill, of four letters each."""
    prefill = messages.pop()["content"].split()[1:] if messages[-1]["role"] == "assistant" else []
    source = messages[-1]["content"].partition(": ")[2]
    words = list(islice(cycle(_GERMAN), len(source.split())))[len(prefill) :]
    ending = "" if source.endswith("...") else "?" if "?" in source else "."
    return re.findall(r" ?\S{1,4}", " ".join(["", *words]) + ending)


def _event(choice: dict[str, object]) -> bytes:
    data = f"data: {json.dumps({'choices': [choice]})}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(data), data)


async def _serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    now = asyncio.get_running_loop().time
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
            body, started = json.loads(await reader.readexactly(int(length[1]))), now()
            tokens = _tokens(body["messages"])
            sent = tokens[: body["max_tokens"]]
            writer.write(_HEAD)
            for count, token in enumerate(sent or [""], 1):
                share = _FIRST_TOKEN_SHARE + (1 - _FIRST_TOKEN_SHARE) * count / max(1, len(sent))
                await asyncio.sleep(started + share * ANSWER_SECONDS - now())
                writer.write(_event({"delta": {"content": token}}))
                await writer.drain()
            writer.write(_event({"finish_reason": "stop" if sent == tokens else "length"}) + b"0\r\n\r\n")
    writer.close()


async def _run() -> None:
    """It prints its port, and ends when its standard input does."""
    server = await asyncio.start_server(_serve, "127.0.0.1", 0, backlog=1000)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_run())
