"""Matches BCP 47 tags with the recognizer's own codes, which name no script or region."""

from collections.abc import Iterable

from abreast.errors import InputError, quote
from abreast.speech.recognition import Recognizer
from abreast_models import tags


def tags_by_code(recognizer: Recognizer, wanted: Iterable[str]) -> dict[str, str]:
    """Those of the `wanted` languages that it can hear."""
    codes = {tags.key(code)[0]: code for code in recognizer.languages}
    return {code: tag for tag in wanted if (code := codes.get(tags.key(tag)[0]))}


def code_for(recognizer: Recognizer, tag: str) -> str:
    for code in tags_by_code(recognizer, [tag]):
        return code
    supported = ", ".join(sorted(recognizer.languages))
    raise InputError(
        "unsupported_language", f"{recognizer.name} cannot hear {quote(tag)}; supported: {supported}"
    )
