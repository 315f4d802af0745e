"""The HTTP and WebSocket service around the engine."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from abreast.api.app import create_app

__all__ = ["create_app"]


def __getattr__(name: str) -> object:
    """FastAPI is imported on first use, so that the command line can read `settings` without it."""
    if name not in __all__:
        raise AttributeError(name)
    from abreast.api.app import create_app

    return create_app
