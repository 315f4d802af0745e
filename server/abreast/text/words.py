"""Whole words out of text that is cut anywhere."""

from collections.abc import Iterable

from abreast.errors import InputError, quote

MAX_WORD_CHARACTERS = 1024


class WordSplitter:
    """Holds a word back until something shows that it is complete. Refused input changes nothing."""

    def __init__(self) -> None:
        self.unfinished = ""

    def add_text(self, text: str, final: bool = False) -> list[str]:
        joined = self.unfinished + text
        words = split_words(joined)
        self.unfinished = words.pop() if words and not final and not joined[-1].isspace() else ""
        return words

    def add_words(self, words: Iterable[str]) -> list[str]:
        return self.add_text(" " + " ".join(words), final=True)


def split_words(text: str) -> list[str]:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            "invalid_text", f"the text holds a lone surrogate, {quote(text[error.start])}"
        ) from None
    words = text.split()
    for word in words:
        if len(word) > MAX_WORD_CHARACTERS:
            raise InputError(
                "word_too_long",
                f"the word {quote(word)} has over {MAX_WORD_CHARACTERS} characters without a space",
            )
    return words
