"""A pivot's second hop: it reads the English that the first commits, word by word."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace

from abreast.decoding.interface import Review
from abreast.pipeline.chain import Chain, Stage
from abreast.pipeline.events import Segment
from abreast.pipeline.resume import Committed
from abreast.pipeline.route import Hop
from abreast.pipeline.stages.commit import Commit
from abreast.scheduling.tasks import Events
from abreast.text.segmenting.segmenter import Read
from abreast.text.warnings import WarningCode


class PivotStage(Stage[Commit, Commit]):
    """What it gives out counts reads and delays in words of the first source, never in English ones."""

    def __init__(
        self,
        hop: Hop,
        make_chain: Callable[[Hop, bool, Sequence[Committed]], Chain[Read, Commit]],
        warn: bool,
        committed: Sequence[Committed],
    ) -> None:
        self._hop, self._make_chain, self._warn, self._committed = hop, make_chain, warn, committed
        self._chain: Chain[Read, Commit] | None = None
        self._unread: list[Read] = []
        self._delays = [delta.read for delta in committed for _ in delta.text.split() or [""]]

    def take(self, event: Commit) -> Events[Commit]:
        first, words = event.segment, event.text.split()
        self._unread += map(Read, words)
        if first:  # The end goes with the last word, so that the model knows it when it reads that word.
            self._unread.append(Read(self._unread.pop().word if words else None, first.reason))
        # What the client has was made from all the English that its reads had given.
        if self._committed and event.read < self._committed[-1].read and not first:
            yield Commit("", event.read)
            return
        chain = self._chain = self._chain or self._begin()
        reads, self._unread = self._unread, []
        commits = yield from chain.feed(*reads)
        second, length = (commits[-1].segment, commits[-1].written) if commits else (None, 0)
        self._delays += [event.read + event.held] * (length - len(self._delays))
        segment = self._joined(first, second) if first and second else None
        yield Commit("".join(commit.text for commit in commits), event.read, segment)

    @property
    def cache_bytes(self) -> int:
        return self._chain.cache_bytes if self._chain else 0

    def reviews(self) -> list[Review]:
        return self._chain.reviews() if self._chain else []

    def fork(self) -> "PivotStage":
        twin = copy(self)
        twin._hop, twin._warn = self._hop.for_whole_sentences(is_draft=True), False
        twin._chain = self._chain and self._chain.fork()
        twin._unread, twin._delays = self._unread.copy(), self._delays.copy()
        return twin

    def close(self) -> None:
        if self._chain:
            self._chain.close()

    def _begin(self) -> Chain[Read, Commit]:
        read = sum(each.word is not None for each in self._unread)
        return self._make_chain(self._hop, self._warn, [Committed(x.text, read) for x in self._committed])

    def _joined(self, first: Segment, second: Segment) -> Segment:
        # If the English was not English, the first hop left its source untranslated.
        later: list[WarningCode] = [
            "untranslated" if code == "wrong_source_language" else code for code in second.warnings
        ]
        explains_all = "wrong_source_language" in first.warnings
        return replace(
            first,
            text=second.text,
            delays=tuple(min(delay, first.source_length) for delay in self._delays[: len(second.delays)]),
            warnings=first.warnings if explains_all else tuple(dict.fromkeys([*first.warnings, *later])),
        )
