"""Puts back, into a segment's translation, what the model was not shown."""

import re
from collections import deque
from string import ascii_uppercase
from typing import NamedTuple

from abreast.text.protecting.spans import STAND_IN
from abreast.text.segmenting.sentences import Ending, ending_of
from abreast.text.values.checker import ValueChecker
from abreast.text.words import Attached, join_words
from abreast_models.tags import base_language

_QUOTE = re.compile('["“”„«»]')
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*[,.!?…]*")
_RESPELLINGS = {"ro": str.maketrans("şţŞŢ", "șțȘȚ")}
"""Romanian has a comma below. Models learned the cedilla that old character sets had in its place."""


class _Quote(NamedTuple):
    tag: str | None
    """What a quotation mark stands for; None if only for itself."""
    opens: bool


class Restorer:
    """Three things can take a span's place, and whatever the model drops is added at the end.

    A stand-in, such as XA, is copied by the model like a name. A quotation mark for a tag is moved
    by it with the words that it encloses. A mark, such as an emoji, is hidden and keeps its place by count.
    """

    def __init__(self, source: str = "und", target: str = "und", stand_in_letter: str = "X") -> None:
        """`source` and `target` are the two languages' tags."""
        self.source, self.target, self.stand_in_letter = source, target, stand_in_letter
        self._stand_in = re.compile(STAND_IN.replace("X", stand_in_letter))
        self.values = ValueChecker(source, target)
        self._respellings = _RESPELLINGS.get(base_language(target))
        self._literals: dict[str, str] = {}
        self._hidden: list[str] = []
        self._capitalizable: set[str] = set()
        self._is_at_start = True
        self.has_capitals = False
        """Whether its sentences start with one. A lone term in lower case is no sentence."""
        self._issued = 0
        self._quotes: deque[_Quote] = deque()
        self._has_tags = False
        self._marks: deque[tuple[float, str]] = deque()
        self._written = 0
        self._held: list[str] = []
        """A word that a tag may yet have to touch."""
        self._touches_next = self._spaces_quotes = False

    def stand_in(self, literal: str) -> str:
        rounds, letter = divmod(self._issued, len(ascii_uppercase))
        name = (
            self.stand_in_letter
            + (ascii_uppercase[(rounds - 1) % len(ascii_uppercase)] if rounds else "")
            + ascii_uppercase[letter]
        )
        self._literals[name] = " ".join(filter(None, [self._literals.get(name), literal]))
        self._issued += 1
        self._hidden.append(literal)
        return name

    @property
    def unwritten(self) -> dict[str, str]:
        """The stand-ins that the model has yet to copy, each with what it stands for."""
        return self._literals

    def allow_capital(self, literal: str) -> None:
        """It is to get one if it starts a sentence, unless it has a form of its own, as "iPhone" has."""
        if _PLAIN_WORD.fullmatch(first := literal.partition(" ")[0]) and first.islower():
            self._capitalizable.add(literal)

    def quote(self, tag: str | None, opens: bool) -> str:
        self._quotes.append(_Quote(tag, opens))
        self._has_tags |= tag is not None
        self._hidden += [tag] if tag else []
        return '"'

    def mark(self, text: str, after_words: float) -> None:
        """`text` goes directly before a word, so it brings any space that it needs."""
        self._marks.append((after_words, text))
        self._hidden.append(text.strip())

    def restore(self, word: str) -> str:
        """The text that the model's next word lets out: nothing while words are held, and then several.

        Both are `Attached` where no space comes before them.
        """
        words = self.values.target.add(self.respelled(word))
        return _joined([each for word in words for each in self._put_back(word)])

    def respelled(self, text: str) -> str:
        return type(text)(text.translate(self._respellings)) if self._respellings else text

    def adopt(self, text: str) -> list[str]:
        """The words in which the model would have written `text`. What it holds is not written again."""
        words = self._as_the_model_wrote(text).split()
        for word in words:
            self.restore(word)
        self._release()
        return words

    def finish(self) -> str:
        """What is held, and what the model dropped. It follows the last word directly."""
        words = self._release()
        held = "".join(word if isinstance(word, Attached) else f" {word}" for word in words)
        tags = "".join(quote.tag or "" for quote in self._quotes)
        rest = [*self.values.target.unwritten(), *self._literals.values(), *(mark for _, mark in self._marks)]
        return " ".join([held + tags, *rest])

    def without_hidden(self, text: str) -> str:
        """The model's own part of a restored text."""
        for hidden in sorted(self._hidden, key=len, reverse=True):
            text = text.replace(self._as_in(text, hidden), " ", 1)
        return text

    def _release(self) -> list[str]:
        words = [each for word in self.values.target.add(None, is_last=True) for each in self._put_back(word)]
        held, self._held, self._touches_next = self._held, [], False
        return words + held

    def _put_back(self, word: str) -> list[str]:
        """French has spaces inside quotation marks, which a tag must not: `_ très _` is no emphasis."""
        marks = ""
        while self._marks and self._marks[0][0] <= self._written:
            marks += self._marks.popleft()[1]
        self._written += 1
        quote = self._next_tag() if _QUOTE.search(word) and not any(map(str.isalnum, word)) else None
        parts = self._stand_in.split(word) if self._issued else [word]
        literals = [self._literal(name) for name in self._stand_in.findall(word)] if self._issued else []
        restored = ""
        for part, literal in zip(parts, [*literals, ""], strict=True):
            restored = self._with_tags(restored, part)
            self._is_at_start &= not any(map(str.isalnum, part))
            gets_capital = self._is_at_start and self.has_capitals and literal in self._capitalizable
            restored += _capitalized(literal) if gets_capital else literal
            self._is_at_start &= not literal
        if self._capitalizable and ending_of(word, self.target) is Ending.CLEAR:
            self._is_at_start = True

        if self._held and (self._touches_next or (quote and not quote.opens)):
            ending = f"{marks}{restored}" if self._touches_next else f"{restored} {marks}".rstrip()
            words = [type(self._held[0])(self._held[0] + ending)]
        else:
            words = [*self._held, type(word)(marks + restored)]
        self._touches_next = bool(quote and quote.opens)
        self._spaces_quotes |= self._touches_next
        closes_next = self._spaces_quotes and (tag := self._next_tag()) is not None and not tag.opens
        self._held = [words.pop()] if self._touches_next or closes_next else []
        return words

    def _next_tag(self) -> _Quote | None:
        return self._quotes[0] if self._quotes and self._quotes[0].tag is not None else None

    def _as_the_model_wrote(self, text: str) -> str:
        for place, mark in self._marks.copy():
            if mark.strip() and mark.strip() in text:
                text = text.replace(mark.strip(), "", 1)
                self._marks.remove((place, mark))
        for name, literal in sorted(self._literals.items(), key=lambda each: -len(each[1])):
            text = text.replace(self._as_in(text, literal), name, 1)
        for quote in self._quotes:
            text = text.replace(quote.tag, '"', 1) if quote.tag else text
        return text

    def _as_in(self, text: str, literal: str) -> str:
        """As it first stands in a restored text."""
        forms = [literal, _capitalized(literal)] if literal in self._capitalizable else [literal]
        return min((form for form in forms if form in text), key=text.find, default=literal)

    def _literal(self, name: str) -> str:
        """A stand-in that the model garbled or doubled gives way to the first that is still missing."""
        return self._literals.pop(name if name in self._literals else next(iter(self._literals), ""), "")

    def _with_tags(self, before: str, part: str) -> str:
        first, *rest = _QUOTE.split(part)
        text = before + first
        for mark, following in zip(_QUOTE.findall(part), rest, strict=True):
            closes = any(map(str.isalnum, text)) and not following[:1].isalnum()
            while closes and self._quotes and self._quotes[0].opens:  # The model left the opening one out.
                text = (self._quotes.popleft().tag or "") + text
            tag = self._quotes.popleft().tag if self._quotes else "" if self._has_tags else None
            text += (mark if tag is None else tag) + following
        return text


def _capitalized(text: str) -> str:
    return text[:1].title() + text[1:]


def _joined(words: list[str]) -> str:
    return Attached(join_words(words)) if words and isinstance(words[0], Attached) else join_words(words)
