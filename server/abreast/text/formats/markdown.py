"""Markdown, of which only the prose changes.

pyromark says where in the source each element is, so the rest is copied and never written anew.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

import pyromark
from pyromark import Options

from abreast.text.formats.blocks import Block, translate_blocks
from abreast.text.formats.markup import HTML, Element, MarkupScanner, MarkupToken, Role, tokenize, with_roles
from abreast.text.formats.passages import TEMPLATE, Passage, group_into_passages, split_text
from abreast.text.formats.sharing import Translate

_EXTENSIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
    | Options.ENABLE_DEFINITION_LIST
    | Options.ENABLE_WIKILINKS
)
# The parser would also take a later passage between two rules for front matter.
_FRONT_MATTER = re.compile(
    r"\s*(?:---[ \t]*\r?\n(?=\S|\s*[\w-]+:)(?:.*?\n)??(?:---|\.\.\.)|\+\+\+\s.*?\n\+\+\+)[ \t]*\r?$",
    re.DOTALL | re.MULTILINE,
)
_AS_HTML = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del", "Link": "a"}
_OBJECTS = {"Code", "InlineMath", "Image", "WikiLink", "Autolink", "Email"}
_BREAKS = {"HardBreak", "DisplayMath"}
_INLINE = {*_AS_HTML, *_OBJECTS, *_BREAKS, "Text", "SoftBreak", "InlineHtml", "FootnoteReference"}
_DIRECTIVE = re.compile(r""":::|!!! |\?\?\?\+? |=== "|\[!\w+\]|\[TOC\]|\[_+TOC_+\]|\*\[[^\]]+\]:""")
"""Begins a line that is a site generator's, such as `:::note`."""
_SYNTAX = "\\`*_[]<>|~#$"
_BLOCK_START = re.compile(r"(?:[-+*_=]+|#+|\d+[.)])(?:\s|$)|[>|:]|```|~~~|\$\$|\[\^|<(?!\w+:)")
_LIST_NUMBER = re.compile(r"\d+(?=[.)](?:\s|$))")
_CONTINUATION = re.compile(r"\r?\n[ \t>]*")


class _Node(NamedTuple):
    kind: str
    start: int
    end: int
    children: list["_Node"]
    is_own_label: bool = False
    """A link such as `[guide]`, whose text also names its definition."""


class _Prose(Passage):
    _special = re.compile(r"[\\&<>{}]")

    def __init__(self, tokens: Sequence[MarkupToken]) -> None:
        super().__init__(tokens)
        # The model may copy what the source has bare, but anything else that it writes must stay text.
        self._spellings |= {
            ord(each): f"\\{each}" for each in _SYNTAX if each in "<>" or each not in self.text
        }
        self._spellings[ord("&")] = "&"

    def restore(self, translation: str) -> str:
        text = super().restore(translation)
        if (number := _LIST_NUMBER.match(text)) and not _LIST_NUMBER.match(self.source):
            return f"{number[0]}\\{text[number.end() :]}"
        return text

    def _may_begin_line(self, text: str, at: int) -> bool:
        return not _BLOCK_START.match(text, at)

    def _made_safe(self, word: str) -> str:
        return word


def translate_markdown(source: str, translate: Translate) -> str:
    if "\r" in source and "\n" not in source:  # CommonMark allows these line ends, but the parser does not.
        return translate_markdown(source.replace("\r", "\n"), translate).replace("\n", "\r")
    front_matter = found[0] if (found := _FRONT_MATTER.match(source)) else ""
    document = _MarkdownTree(source[len(front_matter) :])
    blocks = list(document.blocks())
    return front_matter + "".join(map(document.tidy, translate_blocks(blocks, translate, document.is_intact)))


class _MarkdownTree:
    def __init__(self, source: str) -> None:
        self._bytes, self._labels = source.encode(), set[str]()
        self._long_forms: dict[str, str] = {}
        self._root = _Node("Document", 0, len(self._bytes), [])
        path = [self._root]
        for event, place in pyromark.events_with_range(_without_templates(source), options=_EXTENSIONS):
            kind, details = _named(event)
            if kind == "End":
                path.pop()
                continue
            path[-1].children.append(node := self._node(kind, details, place["start"], place["end"]))
            if kind == "Start":
                path.append(node)

    def blocks(self) -> Iterator[Block]:
        done = 0
        for start, end, block in self._prose():
            yield from ([self._text(done, start)], block)
            done = end
        yield [self._text(done, len(self._bytes))]

    def is_intact(self, source: str, translation: str) -> bool:
        lead = "x " if _LIST_NUMBER.match(source) else ""  # A numbered heading is no list.
        return self._elements(lead + source) == self._elements(lead + translation)

    def tidy(self, text: str) -> str:
        """A link whose text did not change needs no label beside it."""
        return re.sub(r"\[([^\[\]]+)\]\[\1\]", lambda link: self._long_forms.get(link[0], link[0]), text)

    def _node(self, kind: str, details: Any, start: int, end: int) -> _Node:
        if kind == "Start":
            kind, details = _named(details)
        if kind == "InlineMath" and self._bytes[end : end + 1].isdigit():  # $5-$10
            kind = "Text"
        if kind not in ("Link", "Image"):
            return _Node(kind, start, end, [])
        self._labels.add(details["id"].casefold())
        form = _named(details["link_type"])[0]
        end += 2 * (form == "Collapsed" and not self._bytes.endswith(b"[]", 0, end))
        return _Node(form if form in _OBJECTS else kind, start, end, [], form in ("Shortcut", "Collapsed"))

    def _prose(self) -> Iterator[tuple[int, int, Block]]:
        waiting = [[self._root]]
        while waiting:
            run = waiting.pop()
            if run[0].kind in _INLINE:
                start = run[0].start - (self._bytes[run[0].start - 1 : run[0].start] == b"\\")
                tokens = split_text(with_roles(_merged(self._inline(run, start)), HTML), Role.WRAP)
                yield start, run[-1].end, list(group_into_passages(_keeping_directives(tokens), _Prose))
            elif run[0].kind == "HtmlBlock":
                yield run[0].start, run[0].end, list(group_into_passages(self._html(run[0]), Passage))
            elif run[0].kind != "CodeBlock":
                groups = groupby(run[0].children, lambda node: node.kind in _INLINE or id(node))
                waiting += reversed([list(group) for _, group in groups])

    def _inline(self, run: list[_Node], done: int) -> Iterator[MarkupToken]:
        """Each element is given to the HTML scanner as its like, so that inline HTML mixes with it."""
        scanner = MarkupScanner(HTML)
        waiting: list[_Node | tuple[str, int, str]] = [*reversed(run)]
        while waiting:
            node = waiting.pop()
            if not isinstance(node, _Node):
                tag, end, text = node
                yield next(scanner.scan(tag))._replace(text=text)
                done = end
                continue
            # The parser's places leave out backslashes, and the spaces and `>` around a line end.
            before, text, done = self._text(done, node.start), self._text(node.start, node.end), node.end
            if node.kind in ("SoftBreak", "HardBreak"):
                prefix = re.compile(rb"[ \t>]*").match(self._bytes, done, _start_of(waiting, done))
                done = prefix.end() if prefix else done
                role = Role.WRAP if node.kind == "SoftBreak" else Role.BREAK
                yield scanner.text(" ")._replace(role=role, text=before + self._text(node.start, done))
                continue
            yield scanner.text(before)
            if node.kind == "Text":
                yield scanner.text(text)
            elif node.kind == "InlineHtml":
                yield from scanner.scan(text)
            elif node.kind in _AS_HTML and node.children:
                done, inner_end = node.children[0].start, node.children[-1].end
                done -= self._bytes[done - 1 : done] == b"\\"
                name, closing = _AS_HTML[node.kind], self._closing(node, done, inner_end)
                yield next(scanner.scan(f"<{name}>"))._replace(text=self._text(node.start, done))
                waiting += [(f"</{name}>", node.end, closing), *reversed(node.children)]
            elif node.kind in _BREAKS:
                yield MarkupToken(Role.BREAK, text, Element("", None))
            elif node.kind == "FootnoteReference":  # It follows its word, as a closing tag does.
                yield MarkupToken(Role.CLOSE, text, Element("", None, is_inline=True))
            else:
                is_image = node.kind == "Image"
                yield MarkupToken(Role.OBJECT, text, Element("", None, True, is_image, is_inline=True))

    def _closing(self, node: _Node, inner_start: int, inner_end: int) -> str:
        if not node.is_own_label:
            return self._text(inner_end, node.end)
        label = self._text(inner_start, inner_end)
        self._long_forms[f"[{label}][{label}]"] = self._text(node.start, node.end)
        return f"][{label}]"

    def _html(self, block: _Node) -> Iterator[MarkupToken]:
        """The `>` of a quotation around the block is scanned as a space."""
        source, scanned, done = self._text(block.start, block.end), "", block.start
        for line in block.children:
            scanned += " " * len(self._text(done, line.start)) + self._text(max(done, line.start), line.end)
            done = line.end
        tokens = list(split_text(tokenize(scanned.ljust(len(source)), HTML), Role.WRAP))
        places = pairwise([0, *accumulate(len(token.text) for token in tokens)])
        return (
            token._replace(text=source[start:end]) for token, (start, end) in zip(tokens, places, strict=True)
        )

    def _elements(self, text: str) -> Counter[str]:
        events = pyromark.events(
            _CONTINUATION.sub("\n", _without_templates(text)),
            options=_EXTENSIONS,
            broken_link_callback=lambda link: (
                ("", "") if link["reference"].casefold() in self._labels else None
            ),
        )
        kinds = (_named(details)[0] if kind == "Start" else kind for kind, details in map(_named, events))
        return Counter(kind for kind in kinds if kind not in ("Text", "SoftBreak", "Html"))

    def _text(self, start: int, end: int) -> str:
        return self._bytes[start:end].decode()


def _named(event: Any) -> tuple[str, Any]:
    """pyromark gives a name, or a dictionary from one name to its details."""
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def _start_of(waiting: Sequence[_Node | tuple[str, int, str]], otherwise: int) -> int:
    return waiting[-1].start if waiting and isinstance(waiting[-1], _Node) else otherwise


def _without_templates(source: str) -> str:
    """With their insides blanked out, byte for byte, so that `[text]({{ site.url }})` is a link."""
    return TEMPLATE.sub(
        lambda found: "{" + "x" * (len(found[0].encode()) - 2) + "}" if found[0][1] in "{%" else found[0],
        source,
    )


def _merged(tokens: Iterator[MarkupToken]) -> list[MarkupToken]:
    """The parser cuts text wherever an element might have begun, even inside a word."""
    merged = []
    for is_text, group in groupby(
        (each for each in tokens if each.text), lambda each: each.role is Role.TEXT
    ):
        run = list(group)
        merged += [run[0]._replace(text="".join(each.text for each in run))] if is_text else run
    return merged


def _keeping_directives(tokens: Iterator[MarkupToken]) -> Iterator[MarkupToken]:
    lines: list[list[MarkupToken]] = [[]]
    for token in tokens:
        lines[-1].append(token)
        if token.role is Role.WRAP:
            lines.append([])
    for line in lines:
        is_kept = _DIRECTIVE.match("".join(token.text for token in line))
        yield from (token._replace(role=Role.BREAK) if is_kept else token for token in line)
