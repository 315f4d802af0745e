"""The runs of text in markup, as the engine gets them: whole sentences, with placeholders for the rest."""

import html
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from abreast.text.formats.markup import Dialect, MarkupToken, Role, tokenize
from abreast.text.formats.sharing import Sentences, share_out
from abreast.text.formats.spaces import NO_BREAK, restore_no_break_spaces
from abreast_models.tokenizer import UNSPACED

TEMPLATE = re.compile(r"(\{{2,3}[^{}`\r\n]*+\}{2,3}|\{(?:%|:|[#.]\w)[^{}`\r\n]*+\})")
"""A site generator's variable, statement or list of attributes."""
_TAGS = (Role.OPEN, Role.CLOSE)
_OPENING, _CLOSING = "<x>", "</x>"
_TAG = re.compile("(</?x>)")
_PLACEHOLDER = re.compile(r"(</?x>|\{\d{1,7}\})")
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z][A-Za-z\d]{0,31});")
_NO_BREAK = re.compile(f"{NO_BREAK}|&nbsp;|&#160;|&#[xX][aA]0;")
_SPACES = re.compile(rf"((?:\s|{_NO_BREAK.pattern})+)")
_LINE_BREAK = re.compile(r"[\r\n]")
_STATEMENT = re.compile(r"\{[%:#.]|\{\{[<%#/]")
_LANGUAGE = ("L", "M", "Pd", "Pi", "Pf")
"""Unicode's categories of letters, accents, dashes and quotes."""
_PUNCTUATION = ".,:!?"
_FRAGMENT = re.compile(r"[\w{](?:.*[\w}])?")
_WRAP = "\ufdef"
"""One of Unicode's noncharacters, which are meant for a program's own use."""


def cut_into_passages(source: str, dialect: Dialect) -> Iterator["str | Passage"]:
    """The source in order: its passages, and the strings between them."""
    return group_into_passages(
        split_text(tokenize(source, dialect), Role.BREAK if dialect.splits_lines else Role.TEXT), Passage
    )


def group_into_passages(tokens: Iterable[MarkupToken], kind: type["Passage"]) -> Iterator["str | Passage"]:
    for _, group in groupby(_separate_links(tokens), lambda token: token.role is Role.BREAK):
        run = list(group)
        start, end = _sentence_bounds(run)
        yield "".join(token.text for token in run[:start])
        if start < end:
            yield kind(run[start:end])
        yield "".join(token.text for token in run[end:])


def split_text(tokens: Iterable[MarkupToken], line_end: Role) -> Iterator[MarkupToken]:
    """Each text token becomes its words and the spaces between them. A line's end gets the given role."""
    for token in tokens:
        if token.role is not Role.TEXT:
            yield token
            continue
        for at, text in enumerate(TEMPLATE.split(token.text)):
            if at % 2:  # A variable may move like a word, but statements have to stay in their order.
                yield MarkupToken(Role.BREAK if _STATEMENT.match(text) else Role.OBJECT, text, token.element)
                continue
            for part in filter(None, _SPACES.split(text)):
                yield MarkupToken(line_end if _LINE_BREAK.search(part) else Role.TEXT, part, token.element)


def _separate_links(tokens: Iterable[MarkupToken]) -> Iterator[MarkupToken]:
    """Links with only space between them are a menu's items, not one sentence."""
    after_link = False
    for token in tokens:
        is_link = token.element.name == "a"
        if after_link and is_link and token.role is Role.OPEN:
            yield MarkupToken(Role.BREAK, "", token.element)
        if token.role not in (Role.TEXT, Role.WRAP) or _is_word(token):
            after_link = is_link and token.role is Role.CLOSE
        yield token


def _is_word(token: MarkupToken) -> bool:
    return token.role is Role.TEXT and not _SPACES.match(token.text)


def _has_word(text: str) -> bool:
    return any(map(str.isalnum, text))


def _sentence_bounds(run: Sequence[MarkupToken]) -> tuple[int, int]:
    """Leaves out the spaces and the tags that enclose the whole, which the model need not place."""
    if not any(_is_word(token) and any(map(str.isalpha, _ENTITY.sub("", token.text))) for token in run):
        return 0, 0
    content = [
        at
        for at, token in enumerate(run)
        if _is_word(token) or (token.role is Role.OBJECT and not token.element.is_empty)
    ]
    inner = {token.element for token in run[content[0] : content[-1]] if token.role in _TAGS}
    content += [at for at, token in enumerate(run) if token.role in _TAGS and token.element in inner]
    return min(content), max(content) + 1


class Passage:
    """The engine moves `<x>` and `</x>` with the words between them, and `{0}` as it would a name.

    It never sees the markup itself, so no attribute can confuse it, and no output can become markup.
    """

    _special = re.compile("[&<>{}]")
    """A word with one of these is hidden from the engine."""

    def __init__(self, tokens: Sequence[MarkupToken]) -> None:
        self.source = "".join(token.text for token in tokens)
        self._wraps: list[str] = []
        self._tags: list[str] = []
        self._objects: dict[str, str] = {}
        self._spellings = {ord(each): html.escape(each) for each in "&<>"}
        text = ""
        for role, group in groupby(tokens, lambda token: Role.OPEN if token.role in _TAGS else token.role):
            run = list(group)
            if role is Role.TEXT:
                text += "".join(
                    (self._show_word if _is_word(each) else self._show_space)(each.text) for each in run
                )
            elif role is Role.WRAP:
                self._wraps.append(run[0].text)
                text += "\n"
            elif role is Role.OBJECT:
                text += self._hide("".join(token.text for token in run))
            else:
                self._tags.append("".join(token.text for token in run))
                text += _OPENING if run[-1].role is Role.OPEN else _CLOSING
        # A tag has to touch the word that it goes with.
        text = re.sub(rf"({_OPENING})(\s+)", r"\2\1", text)
        text = re.sub(rf"(?<!\s)(\s++)({_CLOSING})", r"\2\1", text)
        self._lines = text.split("\n")
        self._spaced = " ".join(self._lines).strip()
        self.text = self._spaced.replace(NO_BREAK, " ")

    def restore(self, translation: str) -> str:
        """Tags return in their first order, which keeps their nesting. None is lost, and none doubled."""
        tags, objects = deque(self._tags), self._objects.copy()
        restored = []
        for index, part in enumerate(_PLACEHOLDER.split(restore_no_break_spaces(self._spaced, translation))):
            if index % 2 == 0:
                restored.append(part.translate(self._spellings))
            elif part in (_OPENING, _CLOSING):
                restored.append(tags.popleft() if tags else "")
            else:
                restored.append(objects.pop(part, ""))
        return "".join([*restored, *tags, *(f" {each}" for each in objects.values())])

    def rewrap(self, sentences: Sentences) -> str:
        """Restores a translation on the lines that its source was wrapped over."""
        first, *shares = share_out(self._lines, sentences)
        pieces, wraps = [first], deque[str]()
        for wrap, share in zip(self._wraps, shares, strict=True):
            if not share:
                continue
            if not pieces[-1] or UNSPACED.search(
                pieces[-1][-1] + share[0]
            ):  # A line end would show as a space.
                pieces.append(share)
            else:
                pieces.append(f" {_WRAP}{share}")
                wraps.append(wrap)

        def put_wrap(match: re.Match[str]) -> str:
            wrap = wraps.popleft() if wraps else " "
            return wrap if match[1] and self._may_begin_line(match.string, match.end()) else match[1]

        return re.sub(f"( ?){_WRAP}", put_wrap, self.restore("".join(pieces)))

    def keeps_tags(self, translation: str) -> bool:
        """Whether every tag that opens before a word still does, so that no link is left empty."""
        old, new = (_TAG.split(text) for text in (self.text, translation))
        return len(old) == len(new) and not any(
            tag == _OPENING and _has_word(before) and not _has_word(after)
            for tag, before, after in zip(old[1::2], old[2::2], new[2::2], strict=True)
        )

    @property
    def fragments(self) -> list[str]:
        """The words between the tags. Translated one by one they read worse, but no tag can stray."""
        return [words[0] for text in _TAG.split(self.text)[::2] if (words := _FRAGMENT.search(text))]

    def from_fragments(self, translations: Iterator[str]) -> str:
        def translate(words: re.Match[str]) -> str:
            return found[0] if (found := _FRAGMENT.search(next(translations))) else words[0]

        parts = _TAG.split(self.text)
        parts[::2] = [_FRAGMENT.sub(translate, text) for text in parts[::2]]
        return "".join(parts)

    def _may_begin_line(self, text: str, at: int) -> bool:
        return True

    def _hide(self, markup: str) -> str:
        placeholder = f"{{{len(self._objects)}}}"
        self._objects[placeholder] = markup
        return placeholder

    def _show_space(self, space: str) -> str:
        if not (no_breaks := _NO_BREAK.findall(space)):
            return " "
        self._spellings.setdefault(ord(NO_BREAK), no_breaks[0])
        return NO_BREAK * len(no_breaks)

    def _show_word(self, word: str) -> str:
        """A word with a symbol in it, such as `AT&amp;T`, comes through as it is."""
        if not self._special.search(decoded := _ENTITY.sub(self._decode_language, word)):
            return decoded
        kept = word.rstrip(_PUNCTUATION)
        return self._hide(self._made_safe(kept)) + word[len(kept) :]

    def _made_safe(self, word: str) -> str:
        """A bare "<" was only text because no letter followed it, which translation may change."""
        return word.replace("<", "&lt;")

    def _decode_language(self, entity: re.Match[str]) -> str:
        """The model has to read letters, quotes and dashes. Where it writes them, they get this spelling."""
        character = html.unescape(entity[0])
        if len(character) != 1 or not (
            character in "'\"…" or unicodedata.category(character).startswith(_LANGUAGE)
        ):
            return entity[0]
        self._spellings.setdefault(ord(character), entity[0])
        return character
