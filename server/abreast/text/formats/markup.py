"""Cuts HTML or XML into tokens, and says what each is to a sentence.

Parser libraries repair and respell what they read. These tokens, joined, are always the input itself.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

# What is never closed runs to the end, as in a browser, so that no input is scanned twice.
_MARKUP = re.compile(
    r"""
      <!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:\]\]>|\Z) | <[!?][^>]*+>?
    | <(?P<slash>/?)(?P<name>[^\W\d][^\s/>]*+)(?P<attributes>(?:=\s*+"[^"]*+"? | =\s*+'[^']*+'? | [^>])*+)>?
    """,
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s=/]++)(?:\s*+=\s*+("[^"]*+"?|'[^']*+'?|\S*+))?""")

_INLINE = frozenset(
    "a abbr b bdi bdo big cite code data del dfn em font i img input ins kbd label mark math nobr q s samp "
    "small span strike strong sub sup svg time tt u var wbr".split()
)
_VOID = frozenset("area base br col embed hr img input link meta source track wbr".split())
_RAW_TEXT = frozenset("script style textarea".split())
_UNTRANSLATED = _RAW_TEXT | frozenset("code kbd math pre samp svg var".split())
_ENDED_BY_SIBLING = frozenset("dd dt li option p td th tr".split())


@dataclass(frozen=True)
class Dialect:
    """The three sets hold elements' names, and overrule what would be decided for them."""

    is_html: bool
    splits_lines: bool = False
    detects_outline: bool = True
    splitting: frozenset[str] = frozenset()
    non_splitting: frozenset[str] = frozenset()
    ignored: frozenset[str] = frozenset()


HTML = Dialect(is_html=True)


class Role(Enum):
    TEXT = auto()
    OPEN = auto()
    """A tag inside a sentence, as is `CLOSE`. A comment counts as one."""
    CLOSE = auto()
    OBJECT = auto()
    """Stands in a sentence like a word, but is not translated: an image, or a part of `<code>x</code>`."""
    BREAK = auto()
    """Lies between sentences."""
    WRAP = auto()
    """A line end inside a sentence, with the indentation after it."""


@dataclass(eq=False)
class Element:
    name: str
    parent: "Element | None"
    is_kept: bool = False
    """Whether its content stays untranslated."""
    is_empty: bool = False
    has_text: bool = False
    """Directly, not in a child."""
    is_inline: bool = False


class MarkupToken(NamedTuple):
    role: Role
    text: str
    element: Element


def tokenize(source: str, dialect: Dialect) -> list[MarkupToken]:
    return with_roles(list(MarkupScanner(dialect).scan(source)), dialect)


def with_roles(tokens: list[MarkupToken], dialect: Dialect) -> list[MarkupToken]:
    """A scanner's tokens, with what each is to a sentence."""
    for role, _, element in tokens:  # Only now is it known which elements have text.
        if role is Role.OPEN:
            element.is_inline = _is_inline(element, dialect)
    return [token._replace(role=_role_in_sentence(token)) for token in tokens]


def _is_inline(element: Element, dialect: Dialect) -> bool:
    name, parent = element.name, element.parent
    if parent and parent.is_kept and element.is_kept:
        return parent.is_inline
    if name in dialect.splitting:
        return False
    if not name or name in dialect.non_splitting:
        return True
    if dialect.is_html:
        return name in _INLINE or ("-" in name and bool(parent and parent.has_text))  # A custom element.
    return not dialect.detects_outline or bool(parent and (parent.has_text or parent.is_inline))


def _role_in_sentence(token: MarkupToken) -> Role:
    element = token.element
    if token.role in (Role.BREAK, Role.OBJECT) or (
        token.role in (Role.TEXT, Role.WRAP) and not element.is_kept
    ):
        return token.role
    if not element.is_inline:
        return Role.BREAK
    return Role.OBJECT if element.is_kept or element.is_empty else token.role


class MarkupScanner:
    """Gives text and tags, each with its element. It forgives missing and stray end tags."""

    def __init__(self, dialect: Dialect) -> None:
        self._is_html, self._ignored = dialect.is_html, dialect.ignored
        self._current = Element("", None)
        self._open: Counter[str] = Counter()

    def scan(self, source: str) -> Iterator[MarkupToken]:
        done = 0
        while done < len(source):
            markup = _MARKUP.search(source, self._end_of_raw_text(source, done))
            if text := source[done : markup.start() if markup else None]:
                yield self.text(text)
            if not markup:
                return
            yield self._token(markup)
            done = markup.end()

    def text(self, text: str) -> MarkupToken:
        self._current.has_text |= not text.isspace()
        return MarkupToken(Role.TEXT, text, self._current)

    def _end_of_raw_text(self, source: str, start: int) -> int:
        if not self._is_html or self._current.name not in _RAW_TEXT:
            return start
        end = re.compile(rf"</{self._current.name}[\s/>]", re.IGNORECASE | re.ASCII).search(source, start)
        return end.start() if end else len(source)

    def _token(self, markup: re.Match[str]) -> MarkupToken:
        name = (markup["name"] or "").lower() if self._is_html else markup["name"] or ""
        if markup["slash"] and self._open[name]:
            return MarkupToken(Role.CLOSE, markup[0], self._close(name))
        if markup["slash"] or not name:  # It opens nothing, and closes nothing.
            return MarkupToken(Role.OPEN, markup[0], Element(name, self._current, self._current.is_kept))

        if self._is_html and name in _ENDED_BY_SIBLING and name == self._current.name:
            self._close(name)
        is_empty = markup[0].endswith("/>") or (self._is_html and name in _VOID)
        element = Element(name, self._current, self._is_kept(name, markup["attributes"]), is_empty)
        if not is_empty:
            self._current = element
            self._open[name] += 1
        return MarkupToken(Role.OPEN, markup[0], element)

    def _close(self, name: str) -> Element:
        """Also closes whatever was left open inside."""
        while True:
            closed = self._current
            self._current = closed.parent or closed
            self._open[closed.name] -= 1
            if closed.name == name:
                return closed

    def _is_kept(self, name: str, attributes: str) -> bool:
        values: dict[str, str] = {
            key: value.strip("\"'") for key, value in _ATTRIBUTE.findall(attributes.lower())
        }
        if name in self._ignored or (self._is_html and name in _UNTRANSLATED):
            return True
        if "translate" in values:
            return values["translate"] == "no"
        return self._current.is_kept or (self._is_html and "notranslate" in values.get("class", "").split())
