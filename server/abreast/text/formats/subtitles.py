"""Joins the lines of subtitles into the sentences that were spoken, and writes their translations back.

Only the cues' words change: every other line, timing and setting is kept as written.
"""

import re
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from abreast.text.formats.captions import StyledLine, without_tags, write_cue
from abreast.text.formats.cues import ParsedCue, read_cues
from abreast.text.formats.sharing import Sentences, share_out, split_words
from abreast.text.formats.substation import is_substation, read_dialogue
from abreast.text.words import join_words

_NEW_SPEAKER = re.compile(r">>|&gt;&gt;|^(?:<[^>]*>|\{[^}]*\}|\s)*[-–—]")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s([^>]*)>")
_POSITION = re.compile(r"\\(?:an[4-9]|a(?:[5-9]|1[01])|pos|move)")
_PAUSE_SECONDS = 3.0
"""A longer gap between cues ends a sentence."""
_SLACK_SECONDS = 0.5
"""A gap or an overlap this short is only loose timing."""
_MOST_AT_ONCE = 16
"""How many turns may be open to a next cue, which bounds the cost of choosing one."""


class _Screen:
    """A cue with words, and what tells a sign or another speaker from the sentence before it."""

    def __init__(self, cue: ParsedCue) -> None:
        self.start, self.end, self.speaker = cue.start, cue.end, cue.speaker
        self.captions = [caption for line in cue.lines if (caption := StyledLine(line)).words]
        text = " ".join(word for caption in self.captions for word in caption.words)
        position = _POSITION.search("".join(part for line in cue.lines for part in line.parts[1::2]))
        self.place = (cue.style, position and position[0])
        self.is_capitals = text.isupper() if sum(map(str.isalpha, text)) > 3 else None
        self.starts_in_sentence = text.lstrip(".…")[:1].islower()
        self.ends_sentence = text.rstrip("\"'”’»)").endswith((".", "?", "!", "。", "？", "！"))


@dataclass(eq=False)
class _Line:
    """Words that are said once. Captions that roll show them in several cues, perhaps a few at first."""

    fullest: StyledLine
    turn: "_Turn"


@dataclass(eq=False)
class _Turn:
    """Lines by one speaker with no pause, in which a sentence may span cues."""

    last: _Screen
    speaker: str
    lines: list[_Line] = field(default_factory=list)


class Subtitles:
    def __init__(self, text: str, name: str) -> None:
        self._source = text
        cues = read_dialogue(text, name) if is_substation(text) else read_cues(text, name)
        screens = (screen for cue in cues if (screen := _Screen(cue)).captions)
        self._screens = sorted(screens, key=lambda screen: screen.start)
        looks = Counter((screen.place, bool(screen.is_capitals)) for screen in self._screens)
        self._usual_look = max(looks, key=looks.__getitem__, default=None)
        # Some automatic captions keep each cue on screen until the next but one begins.
        staggered = sum(
            a.start < b.start < a.end - _SLACK_SECONDS < b.end for a, b in pairwise(self._screens)
        )
        self._is_staggered = staggered > max(2, len(self._screens) / 2)

        self._turns: list[_Turn] = []
        self._open: deque[_Turn] = deque(maxlen=_MOST_AT_ONCE)
        self._line_of: dict[StyledLine, _Line] = {}
        for previous, screen in zip([None, *self._screens], self._screens, strict=False):
            self._add(screen, previous)

    @property
    def texts(self) -> list[str]:
        return [" ".join(line.fullest.text for line in turn.lines) for turn in self._turns]

    def render(self, translations: Sequence[Sentences]) -> str:
        """Each of `texts` comes as (source, translation) sentences. Each is shared out as its source was."""
        shares: dict[_Line, str] = {}
        for turn, sentences in zip(self._turns, translations, strict=True):
            texts = [line.fullest.text for line in turn.lines]
            shares.update(zip(turn.lines, share_out(texts, sentences), strict=True))
        edits: list[tuple[int, int, str]] = []
        for screen in self._screens:
            own = [self._share_of(caption, shares) for caption in screen.captions]
            own[0] = own[0] or ("" if any(own) else "…")  # A cue without text is not valid.
            for caption, written in zip(screen.captions, write_cue(screen.captions, own), strict=True):
                start, end = caption.line.start, caption.line.start + len(caption.source)
                # A blank line would end its cue.
                edits.append((start if written.strip() else start - caption.line.break_before, end, written))
        pieces, done = [], 0
        for start, end, written in sorted(edits):
            pieces += [self._source[done:start], written if written.strip() else ""]
            done = end
        return "".join([*pieces, self._source[done:]])

    def _share_of(self, caption: StyledLine, shares: dict[_Line, str]) -> str:
        line = self._line_of[caption]
        if len(caption.words) == len(line.fullest.words):
            return shares[line]
        words = split_words(without_tags(shares[line]))
        return join_words(words[: max(1, round(len(words) * len(caption.words) / len(line.fullest.words)))])

    def _add(self, screen: _Screen, previous: _Screen | None) -> None:
        repeats = _repeats(previous, screen) if previous else []
        for earlier, caption in repeats:
            line = self._line_of[caption] = self._line_of[earlier]
            line.fullest = max(line.fullest, caption, key=lambda each: len(each.words))
        turn = self._line_of[repeats[-1][1]].turn if repeats else self._turn_before(screen)
        for caption in screen.captions[len(repeats) :]:
            speaker = voice[1] if (voice := _VOICE.search(caption.before)) else screen.speaker
            is_in_cue = caption is not screen.captions[0]
            if not turn or _breaks_off(turn, caption, speaker, is_in_cue):
                if turn and turn in self._open:
                    self._open.remove(turn)
                turn = _Turn(screen, speaker)
                self._turns.append(turn)
                self._open.append(turn)
            turn.lines.append(self._line_of.setdefault(caption, _Line(caption, turn)))
        if turn:
            turn.last = screen

    def _turn_before(self, screen: _Screen) -> _Turn | None:
        """The turn that a cue continues. It need not be the last one, since a sign may come between."""

        def fit(turn: _Turn) -> tuple[bool, bool, bool, bool, float]:
            last = turn.last
            return (
                turn.speaker == screen.speaker,
                screen.starts_in_sentence and not last.ends_sentence,
                last.place == screen.place,
                not self._overlap(last, screen),
                last.end,
            )

        return max(
            (each for each in self._open if self._may_follow(each.last, screen)), key=fit, default=None
        )

    def _may_follow(self, last: _Screen, screen: _Screen) -> bool:
        if screen.start - last.end > _PAUSE_SECONDS or {last.is_capitals, screen.is_capitals} == {
            True,
            False,
        }:
            return False
        if self._overlap(last, screen):
            return screen.starts_in_sentence and last.place == screen.place and screen.end >= last.end
        return screen.starts_in_sentence or all(map(self._looks_usual, (last, screen)))

    def _looks_usual(self, screen: _Screen) -> bool:
        return any(
            (screen.place, each) == self._usual_look
            for each in (True, False)
            if screen.is_capitals in (each, None)
        )

    def _overlap(self, last: _Screen, screen: _Screen) -> bool:
        if self._is_staggered and last.start < screen.start and last.end <= screen.end:
            return False
        return screen.start < last.end - _SLACK_SECONDS or screen.end <= last.end


def _repeats(previous: _Screen, screen: _Screen) -> list[tuple[StyledLine, StyledLine]]:
    """The first lines of a cue that are the last of the one before it. The last of them may have grown."""
    if screen.start - previous.end <= _SLACK_SECONDS:
        for count in range(min(len(previous.captions), len(screen.captions), _MOST_AT_ONCE), 0, -1):
            *whole, (old, new) = pairs = list(zip(previous.captions[-count:], screen.captions, strict=False))
            may_grow = previous.place == screen.place
            if all(a.words == b.words for a, b in whole) and old.words == (
                new.words[: len(old.words)] if may_grow and not previous.ends_sentence else new.words
            ):
                return pairs
    return []


def _breaks_off(turn: _Turn, caption: StyledLine, speaker: str, is_in_cue: bool) -> bool:
    """Whether another speaker, a sound, a song's next line or a new paragraph begins."""
    last = turn.lines[-1].fullest
    return (
        speaker not in ("", turn.speaker)
        or bool(_NEW_SPEAKER.search(caption.before))
        or caption.text[0] in "[("
        or last.text[-1] in "])"
        or any(note in last.after for note in "♪♫")
        or (is_in_cue and caption.line.follows_blank and not caption.words[0][0].islower())
    )
