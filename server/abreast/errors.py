"""The two ways that a translation fails: by the caller's fault, or by ours."""

from collections.abc import Iterable, Mapping
from typing import Any


class InputError(ValueError):
    """Text or options that cannot be translated. `code` is stable; the message names the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[object, ...]:
        """For another process. Each subclass takes other arguments, so none is called."""
        return _restore, (type(self), *self.args), vars(self)


class BusyError(InputError):
    """Good input that cannot be taken now, and may be sent again after `retry_after` seconds."""

    def __init__(self, code: str, message: str, retry_after: int = 1) -> None:
        super().__init__(code, message)
        self.retry_after = retry_after


class EngineError(RuntimeError):
    """The engine failed, or was closed, with work unfinished."""

    code = "internal_error"


def _restore(kind: type[InputError], *arguments: object) -> InputError:
    return kind.__new__(kind, *arguments)


def quote(text: str, limit: int = 40) -> str:
    """Users' text, made short and printable for a message."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def describe(problems: Iterable[Mapping[str, Any]], limit: int = 3) -> str:
    """pydantic's problems as one line, such as "k: must be at least 1"."""
    lines = []
    for problem in list(problems)[:limit]:
        field = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            lines.append(f"unknown option {quote(field)}")
        else:
            field = field if field.isprintable() and len(field) < 80 else quote(field)
            lines.append(f"{field}: {problem['msg']}" if field else problem["msg"])
    return "; ".join(lines)
