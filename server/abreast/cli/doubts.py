"""Tells the user which segments are probably not translations. That goes to standard error."""

import typer

import abreast_client
from abreast.errors import quote
from abreast.pipeline.events import Segment
from abreast.text.warnings import NOT_TRANSLATED, own_warnings

_REASONS = {
    "wrong_source_language": "seems to be in another language (see --from)",
    "untranslated": "seems not to have been translated",
    "too_short": "may have lost words in translation",
    "too_long": "may have gained words in translation",
    "unheard": "stands for speech in which no words were recognized",
    "negation": "may have lost or gained a negation",
}
_noted: set[str] = set()
"""A weak model is mentioned once, though each of its segments has the warning."""


def has_news(segment: Segment | abreast_client.Segment) -> bool:
    """Whether `report_doubt` would say anything."""
    return not _noted.issuperset(segment.warnings)


def report_doubt(segment: Segment | abreast_client.Segment, place: str) -> None:
    if "weak_model" in segment.warnings and not _noted:
        _noted.add("weak_model")
        typer.echo("Warning: the model for these languages is weak, and often gets words wrong", err=True)
    if warnings := own_warnings(segment.warnings):
        reasons = " and ".join(_REASONS.get(code, f"is doubtful ({code})") for code in warnings)
        typer.echo(f"Warning: {place}: {quote(segment.source, 80)} {reasons}", err=True)


def stand_in(segment: Segment | abreast_client.Segment) -> str:
    """What is written for a segment that could not be translated at all. For any other, nothing."""
    is_missing = "untranslated" in segment.warnings and not segment.text
    return f"{NOT_TRANSLATED} {segment.source}" if is_missing else ""


def moment(seconds: float) -> str:
    return f"at {int(seconds) // 60}:{int(seconds) % 60:02}"
