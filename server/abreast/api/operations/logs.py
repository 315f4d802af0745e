"""The server's log: a JSON object a line, or plain text for a person. Neither holds users' text."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

from abreast.api.operations.settings import Settings

request_id: ContextVar[str] = ContextVar("request_id", default="")
"""That of the request or the socket that is being served."""


class Formatter(logging.Formatter):
    """A record's figures come as `extra={"fields": {...}}`."""

    def __init__(self, as_json: bool, error_text: bool) -> None:
        super().__init__()
        self._as_json, self._error_text = as_json, error_text

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, object] = getattr(record, "fields", {})
        if request := request_id.get():
            fields = {**fields, "request": request}
        trace = self._trace(record.exc_info[1]) if record.exc_info and record.exc_info[1] else ""
        if not self._as_json:
            line = " ".join([record.getMessage(), *(f"{name}={value}" for name, value in fields.items())])
            return f"{line}\n{trace}".rstrip()
        header = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        return json.dumps(header | fields | ({"exception": trace} if trace else {}))

    def _trace(self, error: BaseException) -> str:
        if self._error_text:
            return "".join(traceback.format_exception(error))
        # An exception's message often quotes the input.
        return "".join(["Traceback:\n", *traceback.format_tb(error.__traceback__), type(error).__name__])


def configure_logs(settings: Settings) -> None:
    as_json = settings.log_format == "json" or (settings.log_format == "auto" and not sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(as_json, settings.log_error_text))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
