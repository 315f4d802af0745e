"""The HTTP and WebSocket service around the engine."""

from abreast.api.app import create_app

__all__ = ["create_app"]
