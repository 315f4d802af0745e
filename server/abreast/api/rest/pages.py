"""The web pages: static files from `abreast/web`."""

import hashlib
import html
import json
import re
from pathlib import Path
from typing import Any

from babel import Locale
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from abreast.api.schemas import CHANNEL_NAME

_FOLDER = Path(__file__).parents[2] / "web"
_CLIENT_FOLDERS = (_FOLDER / "client", _FOLDER.parents[2] / "clients/js")
"""Where the JavaScript client is in a wheel, and in a checkout."""
_AROUND_A_LINK = " /.,;:!?()<>\"'"
"""What a link picks up from the sentence that it stands in."""
_MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}

# Trusted Types make the browser refuse any string as markup, so a speaker's text can only be text.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "media-src 'self' blob:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)


class _File:
    def __init__(self, path: Path, policy: str = _POLICY, content: str = "") -> None:
        self._content, self._media_type = content.encode() or path.read_bytes(), _MEDIA_TYPES[path.suffix]
        self._headers = {
            "Cache-Control": "no-cache",  # Or an upgrade could mix old modules with new ones.
            "Content-Security-Policy": policy,
            "ETag": f'"{hashlib.sha256(self._content).hexdigest()[:16]}"',
            "Referrer-Policy": "no-referrer",  # A viewer's link holds a token.
            "X-Content-Type-Options": "nosniff",
        }

    def answer(self, request: Request, status: int = 200) -> Response:
        if status == 200 and self._headers["ETag"] in request.headers.get("If-None-Match", ""):
            return Response(status_code=304, headers=self._headers)
        return Response(self._content, status, media_type=self._media_type, headers=self._headers)


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    # No other site may frame a page that takes a key. The read-only pages can be embedded.
    unframed = f"{_POLICY}; frame-ancestors 'none'"
    speaker = _File(_FOLDER / "speaker.html", unframed)
    conversation = _File(_FOLDER / "conversation.html", unframed)
    watch, overlay = _File(_FOLDER / "watch.html"), _File(_FOLDER / "overlay.html")
    join, rooms = _File(_FOLDER / "join.html"), _File(_FOLDER / "rooms.html", unframed)
    assets = {
        path.relative_to(_FOLDER).as_posix(): _File(path)
        for pattern in ("*.svg", "styles/*.css", "scripts/*.js")
        for path in _FOLDER.glob(pattern)
    }
    client = next(folder for folder in _CLIENT_FOLDERS if folder.is_dir())
    assets |= {f"client/{path.name}": _File(path) for path in client.glob("*.js")}
    names = f"export default {json.dumps(dict(Locale('en').languages))};"
    assets["scripts/names.js"] = _File(Path("names.js"), content=names)

    @router.get("/")
    async def speaker_page(request: Request) -> Response:
        return speaker.answer(request)

    @router.get("/conversation")
    async def conversation_page(request: Request) -> Response:
        return conversation.answer(request)

    @router.get("/rooms")
    async def rooms_page(request: Request) -> Response:
        return rooms.answer(request)

    @router.get("/watch")
    @router.get("/overlay")
    async def no_channel(request: Request) -> Response:
        return _redirect("watch/", request)

    def channel_page(page: _File, typed: str, request: Request) -> Response:
        if re.fullmatch(CHANNEL_NAME, typed):
            return page.answer(request)
        folder = "../" * typed.count("/") + "./"
        if re.fullmatch(CHANNEL_NAME, name := typed.strip(_AROUND_A_LINK)):
            return _redirect(folder + name, request)
        if "/" in typed:  # The page finds its scripts by a relative path.
            return _redirect(folder, request)
        return join.answer(request, 404 if typed else 200)

    @router.get("/watch/{channel:path}")
    async def watch_page(channel: str, request: Request) -> Response:
        return channel_page(watch, channel, request)

    @router.get("/overlay/{channel:path}")
    async def overlay_page(channel: str, request: Request) -> Response:
        return channel_page(overlay, channel, request)

    @router.get("/static/{name:path}")
    async def asset(name: str, request: Request) -> Response:
        if name not in assets:
            raise HTTPException(404)
        return assets[name].answer(request)

    return router


class ErrorPages:
    """Middleware that gives a page in place of JSON when a browser opens an address that is refused."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._page = app, (_FOLDER / "error.html").read_text(encoding="utf-8")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Some HTTP libraries ask for HTML too, but only a browser that opens an address asks for XHTML.
        if scope["type"] != "http" or "xhtml" not in Request(scope).headers.get("Accept", ""):
            return await self._app(scope, receive, send)
        refused = 0

        async def replace_refusal(message: Message) -> None:
            nonlocal refused
            if (
                message.get("status", 0) >= 400
                and (b"content-type", b"application/json") in message["headers"]
            ):
                refused = message["status"]
            elif refused:
                await self._explain(refused, json.loads(message["body"]), scope["path"])(scope, receive, send)
            else:
                await send(message)

        return await self._app(scope, receive, replace_refusal)

    def _explain(self, status: int, answer: dict[str, Any], path: str) -> Response:
        error = answer.get("error", answer)  # Each drop-in API has its own shape.
        reason = error["message"] if isinstance(error, dict) else error
        page = self._page.format(
            root="./" + "../" * (path.count("/") - 1),
            title="There is no page at this address" if status == 404 else "This address cannot be opened",
            reason=html.escape(reason[:1].upper() + reason[1:]),
        )
        return HTMLResponse(page, status, {"Content-Security-Policy": _POLICY})


def _redirect(path: str, request: Request) -> Response:
    """The path is relative, since a proxy may have put the server under one of its own."""
    return RedirectResponse(f"{path}?{request.url.query}".rstrip("?"))
