"""One line of a cue: the words to translate, and the styling to put back around their translation."""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

import regex

from abreast.text.formats.cues import CueLine
from abreast.text.formats.sharing import split_words
from abreast.text.formats.spaces import NO_BREAK, restore_no_break_spaces
from abreast.text.protecting.spans import TAG
from abreast.text.words import Attached, count_characters

_HARD_SPACE = r"\h"
_TAG = re.compile(f"({TAG})")
_BEFORE = regex.compile(rf"(?:\s|\\h|{TAG}|[-–—♪♫](?!\d)|>>|&gt;&gt;)*+")
_AFTER = regex.compile(rf"(?:\s|\\h|[♪♫]|{TAG})*+", regex.REVERSE)
_TOGGLE = re.compile(r"\{\\[ibus]([01])\}")
_WORD_TIMING = re.compile(r"<\d\d:|\\[kK]")


class StyledLine:
    def __init__(self, line: CueLine) -> None:
        self.line, self.source = line, "".join(line.parts)
        # The engine gets a short tag for each override, which may hold spaces or be a comment.
        shown = "".join(_stand_in(part) if at % 2 else part for at, part in enumerate(line.parts))
        tags = [
            tag for at, part in enumerate(line.parts) for tag in ([part] if at % 2 else _TAG.findall(part))
        ]
        before, text, after = _cut_off_edges(shown)
        first, last = len(_TAG.findall(before)), len(tags) - len(_TAG.findall(after))
        self.before, self.after = _with_tags(before, tags), _with_tags(after, tags[last:])
        self.tags = tags[first:last]
        """Those among the words."""
        self._parts = _TAG.split(text.replace(_HARD_SPACE, NO_BREAK))
        self.words = "".join(self._parts[::2]).split()
        # Karaoke and gradients mark every word or letter, and the model could not read through them.
        is_crowded = len(self.tags) > 2 * len(self.words) or any(map(_WORD_TIMING.search, self.tags))
        self.text = " ".join(self.words if is_crowded else "".join(self._parts).split())

    def write(self, share: str, tags: Sequence[str] | None) -> str:
        """The line with `share` for its words. Without `tags` for those in it, its own are spread out."""
        if tags is None:
            if (plain := without_tags(share)).split() == self.words:
                return self.source
            share, tags = self._spread_tags(plain), self.tags
        if _HARD_SPACE in self.source:
            share = restore_no_break_spaces("".join(self._parts[::2]), share).replace(NO_BREAK, _HARD_SPACE)
        return self.before + _with_tags(share, tags) + self.after

    def _spread_tags(self, share: str) -> str:
        """Each tag goes as far into `share` as it was into the source."""
        words, plain = split_words(share), "".join(self._parts[::2])
        word_starts = [0, *accumulate(map(len, split_words(plain)))][:-1]
        closing, opening = [""] * (len(words) + 1), [""] * (len(words) + 1)
        place, letters, opens = 0, 0, True
        for text in self._parts[:-1:2]:
            letters += count_characters(text)
            ideal = bisect_left(word_starts, letters) / len(word_starts) * len(words)
            opens = text[-1].isspace() if text else opens
            place = max(place, math.floor(ideal) if opens else math.ceil(ideal))
            (opening if opens or opening[place] else closing)[place] += "<x>"
        spaces = ["" if not at or isinstance(word, Attached) else " " for at, word in enumerate(words)]
        return "".join(map("".join, zip(closing, [*spaces, ""], opening, [*words, ""], strict=True)))


def write_cue(captions: Sequence[StyledLine], shares: Sequence[str]) -> list[str]:
    """Tags follow their words from line to line, but never into another cue, where they would be unpaired."""
    counts = [len(_TAG.findall(share)) for share in shares]
    own = [len(caption.tags) for caption in captions]
    inner_edges = "".join(above.after + below.before for above, below in pairwise(captions))
    if sum(counts) == sum(own) and not re.search("[<{]", inner_edges):
        own = counts
    tags, ends = [tag for caption in captions for tag in caption.tags], accumulate(own)
    return [
        caption.write(share, tags[end - count : end] if count == expected else None)
        for caption, share, count, expected, end in zip(captions, shares, counts, own, ends, strict=True)
    ]


def without_tags(text: str) -> str:
    return _TAG.sub("", text)


def _with_tags(text: str, tags: Sequence[str]) -> str:
    remaining = iter(tags)
    return _TAG.sub(lambda _: next(remaining, ""), text)


def _stand_in(markup: str) -> str:
    if not markup.startswith("{"):
        return markup
    toggle = _TOGGLE.fullmatch(markup)
    return r"{\x}" if not toggle else "<x>" if toggle[1] == "1" else "</x>"


def _cut_off_edges(line: str) -> tuple[str, str, str]:
    before = found[0] if (found := _BEFORE.match(line)) else ""
    after = found[0] if (found := _AFTER.match(line, len(before))) else ""
    text = line[len(before) : len(line) - len(after)]
    # A tag at the edge whose partner is among the words belongs to those words.
    unopened = text.count("</") - len(re.findall("<[A-Za-z]", text))
    if re.match(r"[^<]*</", text) and (at := before.rfind("<")) >= 0:
        before, text, unopened = before[:at], before[at:] + text, unopened - 1
    if unopened < 0 and after.lstrip().startswith("</"):
        at = after.index(">") + 1
        text, after = text + after[:at], after[at:]
    return before, text, after
