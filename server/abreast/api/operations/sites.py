"""On a server without keys, nothing else stops a page from another site from using the HTTP routes."""

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from abreast.api.errors import refusal
from abreast.api.service import Service
from abreast.errors import InputError

_PROBES = ("/healthz", "/readyz", "/metrics")
"""Orchestrators call these by any name, and they hold no user's text."""


class SiteGuard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].removeprefix(scope.get("root_path", "")) not in _PROBES:
            try:
                self._service.access.check_site(HTTPConnection(scope))
            except InputError as error:
                return await refusal(scope, error, self._service.metrics)(scope, receive, send)
        return await self._app(scope, receive, send)
