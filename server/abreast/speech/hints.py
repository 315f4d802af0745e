"""Which of a glossary's terms the recognizer is told to expect."""

from collections.abc import Mapping

from abreast.options import GlossaryEntry


def hints_from(glossary: Mapping[str, GlossaryEntry]) -> tuple[str, ...]:
    """Only so many fit, so names come first: terms with a capital, and those that are kept as they are."""
    return tuple(sorted(glossary, key=lambda term: term.islower() and glossary[term] is not None))
