"""Writes a clause as it is to be said."""

import regex

_MARKUP = regex.compile(r"[\[\]{}<>*_`|\p{Cc}]+")
"""Piper would name these, and read what is between [[ and ]] as phonemes."""


def pronounceable(text: str, language: str) -> str:
    """Empty if there is nothing to say."""
    text = " ".join(_MARKUP.sub(" ", text).split())
    if not any(map(str.isalnum, text)):
        return ""
    return f"{text}," if text[-1].isalnum() else text  # Piper takes its melody from the last mark.
