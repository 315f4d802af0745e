"""A language model, set up for one language pair and one request's options."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Self

from abreast.decoding.interface import Backend, BackendError, Capabilities, Context
from abreast.decoding.policies import POLICIES, Policy, WholeSentence
from abreast.decoding.remote.decoder import RemoteDecoder
from abreast.decoding.remote.exchange import RemoteError
from abreast.decoding.remote.model import LanguageModel
from abreast.decoding.remote.prompt import Briefing
from abreast.options import Options
from abreast.scheduling.tasks import Steps, Wait
from abreast_models import tags
from abreast_models.config import LanguagePair

_CONTEXT_SEGMENTS = 3
_SPEAKERS = 120
"""A word takes about 2.5 ms of Python, so they keep three quarters of a core busy."""
_BYTES_A_PIECE = 4
_POLL_SECONDS = 0.1


@dataclass(eq=False)
class RemoteBackend(Backend):
    model: LanguageModel
    pair: LanguagePair
    briefing: Briefing
    policy: Policy
    terms: Mapping[str, str]
    """The glossary's, by their translations."""
    has_audience: bool
    """Whether people wait for each answer, so that a slow one is worse than the local model's."""
    is_draft: bool = False

    @classmethod
    def of(
        cls,
        model: LanguageModel,
        pair: LanguagePair,
        asked: str,
        options: Options,
        terms: Mapping[str, str | None],
        has_audience: bool,
    ) -> Self:
        """`asked` is the target as the request has it, perhaps with a region."""
        briefing = Briefing(
            tags.name_of(pair.source), tags.name_of(asked), options.context, options.formality
        )
        policy: Policy = WholeSentence() if options.k == "full" else POLICIES[options.policy](options.k)
        by_translation = {translation or term: term for term, translation in terms.items()}
        return cls(model, pair, briefing, policy, by_translation, has_audience)

    def __post_init__(self) -> None:
        self.name = self.model.name
        self.capabilities = Capabilities(
            is_live=not isinstance(self.policy, WholeSentence),
            context_segments=_CONTEXT_SEGMENTS,
            measures_doubt=True,
            speakers=_SPEAKERS,
        )

    def count_pieces(self, word: str) -> int:
        return 1 + len(word.encode()) // _BYTES_A_PIECE

    def open(self, context: Context) -> RemoteDecoder:
        return RemoteDecoder(self, context)

    def for_whole_sentences(self, is_draft: bool = False) -> Self:
        return replace(self, policy=WholeSentence(), is_draft=is_draft)

    def await_recovery(self) -> Steps[None]:
        while not self.has_audience and self.model.may_be_back_soon:
            yield Wait(perf_counter() + _POLL_SECONDS)

    def note_failure(self, error: BackendError) -> None:
        if isinstance(error, RemoteError) and not self.is_draft:
            self.model.count_fallback(error)
