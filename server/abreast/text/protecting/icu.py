"""ICU plural and select messages, whose branches are translated while their skeleton is kept."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from abreast.text.values.language import language_of
from abreast.text.words import join_words

_KIND = "plural|selectordinal|select"
_OPENING = regex.compile(rf"\{{\s*\w+\s*,\s*(?:{_KIND})\s*,")
_UNFINISHED_OPENING = regex.compile(r"(?<!\{)\{\s*(?:\w+\s*(?:,\s*(?:\w+\s*)?)?)?$")
_MESSAGE = regex.compile(
    rf"{_OPENING.pattern}(?:\s*offset:\s*\d+)?"
    r"(?:\s*=?\w+\s*\{(?P<branch>(?P<text>(?:[^{}]++|\{(?&text)\})*+))\})+\s*\}"
)
_COUNT = regex.compile(r"(?P<nested>\{(?:[^{}]++|(?&nested))*+\})(*SKIP)(*FAIL)|#")
_MOST_BRACES = 60
"""Bounds how deep messages nest, and how many branches one has."""
_COUNT_PLACEHOLDER = "{#}"
_SAMPLE_COUNTS = {"one": "1", "1": "1", "two": "2", "2": "2", "few": "3"}
_ANY_COUNT = "37"


class Branch(NamedTuple):
    skeleton: str
    """All that lies between the last branch's text and this one's, ending with its selector and a brace."""
    text: str

    def versions(self) -> list[str]:
        """What to translate, best first. A model makes better grammar around a number than a stand-in."""
        selector = regex.findall(r"\w+", self.skeleton)[-1]
        counts = [_SAMPLE_COUNTS.get(selector, _ANY_COUNT), _COUNT_PLACEHOLDER]
        usable = [count for count in counts if count not in self.text] or counts
        return [*dict.fromkeys(_COUNT.sub(count, self.text) for count in usable)]

    def restore(self, version: str, translation: str, target: str) -> str | None:
        """None if the translation into `target` has lost the count."""
        if not self.text.rstrip().endswith("."):  # A model ends even a fragment as a sentence.
            translation = translation.removesuffix(".")
        if count := _COUNT.search(self.text):
            shown = regex.match(r"\d+|\{#\}", version, pos=count.start())
            sample = shown[0] if shown else "#"
            translation, found = regex.subn(rf"(?<!\d){regex.escape(sample)}(?!\d)", "#", translation)
            if not found and sample.isdigit():  # It may be in words: "un message".
                names = language_of(target).numerals.spellings(int(sample))
                translation, found = regex.subn(r"(?i)\b\L<names>\b", "#", translation, count=1, names=names)
            if not found:
                return None
        return self.text.replace(self.text.strip(), translation, 1) if translation else self.text


class IcuMessage(NamedTuple):
    before: str
    branches: list[Branch]
    closing: str
    after: str


class MessageFinder:
    """Holds a segment's words from a message's first to its last. One that never closes was only text."""

    def __init__(self) -> None:
        self._held: list[str] = []

    def add(self, word: str | None, is_last: bool) -> list[str | IcuMessage]:
        self._held += [word] if word else []
        if not self._held or (not is_last and is_inside_a_message(self._held)):
            return []
        words, self._held = self._held, []
        text = join_words(words)
        if not 0 < text.count("{") <= _MOST_BRACES or not (matches := list(_MESSAGE.finditer(text))):
            return [*words]
        *earlier, before = text[: matches[0].start()].split(" ")
        found: list[str | IcuMessage] = [*earlier]
        for match, following in zip(matches, [*matches[1:], None], strict=True):
            after, *later = text[match.end() : following.start() if following else None].split(" ")
            found += [_parse(match, before, after), *filter(None, later)]
            before = ""
        return found


def is_inside_a_message(words: Sequence[str]) -> bool:
    """Whether `words` end inside a message, or inside what may be the start of one."""
    if not any("{" in word for word in words):
        return False
    text = join_words(words)
    if _UNFINISHED_OPENING.search(text):
        return True
    opening = _OPENING.search(text)
    return opening is not None and text.count("{", opening.start()) > text.count("}", opening.start())


def _parse(match: regex.Match[str], before: str, after: str) -> IcuMessage:
    branches, done = [], match.start()
    for start, end in match.spans("branch"):
        branches.append(Branch(match.string[done:start], match.string[start:end]))
        done = end
    return IcuMessage(before, branches, match.string[done : match.end()], after)
