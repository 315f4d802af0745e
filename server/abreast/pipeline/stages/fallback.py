"""Runs a remote model's chain. If that fails, the local model goes on from the text that is committed."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from abreast.decoding.interface import BackendError, Review
from abreast.errors import BusyError
from abreast.pipeline.chain import Chain, Stage
from abreast.pipeline.resume import Committed
from abreast.pipeline.route import Route
from abreast.pipeline.stages.commit import Commit, merged
from abreast.pipeline.stages.target_text import TargetText
from abreast.pipeline.waiting import as_steps
from abreast.scheduling.tasks import Events, Steps
from abreast.text.segmenting.segmenter import Read
from abreast.text.warnings import NOT_TRANSLATED
from abreast.text.words import join_words

_RETRY_SECONDS = 5


class FallbackStage(Stage[Read, Commit]):
    def __init__(
        self,
        route: Route,
        make_chain: Callable[[Route, Sequence[Committed]], Chain[Read, Commit]],
        committed: Sequence[Committed],
    ) -> None:
        self._route, self._make_chain, self._committed = route, make_chain, list(committed)
        self._remote = replace(route, standby=None)
        self._chain: Chain[Read, Commit] | None = make_chain(self._remote, committed)
        """None while no model can go on."""
        self._reads: list[Read] = []

    def take(self, event: Read) -> Events[Commit]:
        self._reads.append(event)
        commit = Commit("", 0)
        if self._chain:
            try:
                commit = merged((yield from self._chain.feed(event)))
            except BackendError as error:
                commit = yield from self._fall_back(error)
        if event.end and not self._chain:
            commit = yield from self._try_again()
        if commit.text:
            self._committed.append(Committed(commit.text, commit.read))
        yield commit

    @property
    def cache_bytes(self) -> int:
        return chain.cache_bytes if (chain := self._chain) else 0

    def guess(self) -> Steps[bool]:
        return self._chain.guess() if self._chain else super().guess()

    def reviews(self) -> list[Review]:
        return self._chain.reviews() if self._chain else []

    def fork(self) -> Self:
        twin = copy(self)
        twin._route = self._route.for_whole_sentences(is_draft=True)
        twin._remote, twin._chain = replace(twin._route, standby=None), self._chain and self._chain.fork()
        twin._reads, twin._committed = self._reads.copy(), self._committed.copy()
        return twin

    def close(self) -> None:
        if self._chain:
            self._chain.close()

    def _fall_back(self, error: BackendError) -> Steps[Commit]:
        assert self._route.standby
        self.close()
        self._chain = None
        if not (local := (yield from as_steps(self._route.standby()))):
            return Commit("", 0)
        self._remote.hops[0].backend.note_failure(error)
        return (yield from self._replay(local))

    def _try_again(self) -> Steps[Commit]:
        """With no local model. The server may be back, or the model may do better with the whole sentence."""
        backend = self._remote.hops[0].backend
        yield from backend.await_recovery()
        try:
            return (yield from self._replay(self._remote.for_whole_sentences()))
        except BackendError as error:
            backend.note_failure(error)
            return self._untranslated(error)

    def _replay(self, route: Route) -> Steps[Commit]:
        """The words that came after each read count as its lag."""
        self._chain, reads = self._make_chain(route, self._committed.copy()), []
        later = len(self._words) + self._reads[-1].held
        for read in self._reads:
            later -= read.word is not None
            reads.append(replace(read, held=later))
        return merged((yield from self._chain.feed(*reads)))

    def _untranslated(self, error: BackendError) -> Commit:
        """An empty text makes a screen show the source. After a part of a translation, the text must."""
        words, end, target = self._words, self._reads[-1].end, TargetText()
        assert end
        for delta in self._committed:
            target.add_delivered(delta.text, delta.read)
        if self._committed:
            target.add(f"{NOT_TRANSLATED} {join_words(words)}", len(words))
        elif not error.is_outage:
            target.add(join_words(words), len(words))
        pair, problem = self._route.pair, None
        if error.is_outage:
            lack = f"no local model translates {pair.source} into {pair.target}"
            why = f"{self._route.model_names} is unavailable, and {lack}: {error}"
            problem = BusyError("model_unavailable", why, _RETRY_SECONDS)
        segment = target.as_segment(words, end, ("untranslated",))
        return Commit(target.take_delta(), len(words), segment, problem=problem)

    @property
    def _words(self) -> list[str]:
        return [read.word for read in self._reads if read.word]
