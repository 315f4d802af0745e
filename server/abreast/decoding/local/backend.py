"""A bundle, with all that decides which pieces it writes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from abreast.decoding.interface import Backend, Capabilities, Context
from abreast.decoding.local import review
from abreast.decoding.local.context import refers_back
from abreast.decoding.local.decoder import LocalDecoder
from abreast.decoding.local.fusion import FusedModels
from abreast.decoding.local.predictors import (
    BackwardPredictor,
    Calls,
    ClosingPredictor,
    ForwardPredictor,
    LookingBackPredictor,
    OnDemandPredictor,
    Predictor,
)
from abreast.decoding.local.source import Source
from abreast.decoding.policies import POLICIES, DoubtPolicy, Policy, WholeSentence
from abreast.options import Options
from abreast.registry.model import Model
from abreast.text.words import UnspacedWords, is_unspaced
from abreast_models.config import LanguagePair
from abreast_models.runtime import Network


@dataclass(eq=False)
class LocalBackend(Backend):
    model: Model
    pair: LanguagePair
    policy: Policy
    backward_weight: float = field()
    beam: int
    revise: int
    """How many earlier words are encoded again with each new one."""

    @classmethod
    def of(cls, model: Model, pair: LanguagePair, options: Options) -> Self:
        """A model that lacks what an option needs goes without it, as one hop of a pivot may."""
        policy: Policy = WholeSentence() if options.k == "full" else POLICIES[options.policy](options.k)
        if (weight := options.backward_weight) is None:
            weight = model.backward_weight if options.k != "full" or model.fuses_whole_sentences else 0
        weight = weight if model.partner else 0
        return cls(model, pair, policy, weight, options.beam, model.leader.reading.revise)

    def __post_init__(self) -> None:
        model, vocabulary = self.model, self.model.vocabulary
        self.name, self.fingerprint = model.name, model.fingerprint
        prefixes = [each.prefix for each in model.manifest.task.pairs if model.habits.obeys_instructions]
        # Beam search cannot skip the backward model.
        hypotheses = self.beam * len(self.networks) if self.beam > 1 else 1
        cost = hypotheses if self.beam > 1 else fusion_cost(model, self.backward_weight)
        cost += self._looks_back  # The view does about as much as the leader.
        self.capabilities = Capabilities(
            is_live=self._is_live,
            context_segments=int(model.leader.reading.uses_context),
            measures_doubt=True,
            can_fuse=model.partner is not None,
            cost=max(1, cost / fusion_cost(model, model.backward_weight)),
            hypotheses=hypotheses,
            habits=model.habits,
            instructions=tuple(prefix.removesuffix(":").lower() for prefix in prefixes if prefix),
            lexicon=vocabulary.tokenizer,
            unspaced_words=vocabulary.unspaced_words if is_unspaced(self.pair.source) else UnspacedWords(()),
            sentence_ends=model.sentence_ends,
        )

    @property
    def networks(self) -> list[Network]:
        """The model's networks that take part."""
        adds_nothing = self.model.is_mirrored and not self._is_live
        return self.model.networks if self.backward_weight and not adds_nothing else [self.model.leader]

    def count_pieces(self, word: str) -> int:
        return len(self.model.vocabulary.encode_word(word))

    def open(self, context: Context) -> LocalDecoder:
        return LocalDecoder(self, context)

    def for_whole_sentences(self, is_draft: bool = False) -> Self:
        whole = replace(self, policy=WholeSentence())
        return replace(whole, backward_weight=0, beam=1) if is_draft else whole

    def new_source(self) -> Source:
        return Source(self.model.vocabulary, self.pair)

    def fuse(self, source: Source, context: Context) -> FusedModels:
        predictors = [self.predictor(network, source) for network in self.networks]
        view = (
            LookingBackPredictor(self.model.leader, source, revise=self.revise) if self._looks_back else None
        )
        return FusedModels(predictors, source, self.backward_weight, context.allows_digits, view)

    def wants_context(self, source_words: Sequence[str]) -> bool:
        return self.model.leader.reading.uses_context and refers_back(source_words, self.pair.source)

    def regrets_writing(
        self, target: list[int], words: list[str], earlier: Sequence[tuple[str, str]]
    ) -> Calls[bool]:
        """Whether the whole of `words` speaks against `target`. A partner would also regret its own taste."""
        source = self.new_source()
        for sentence in earlier:
            source.add_context(*sentence)
        judge = self.for_whole_sentences().predictor(self.model.leader, source)
        return max((yield from review.regrets(judge, words, target))) > review.MOST_REGRET

    def predictor(self, network: Network, source: Source) -> Predictor:
        if network.window is not None:
            return OnDemandPredictor(network, source, revise=network.window)
        if network.direction == "backward":
            return BackwardPredictor(network, source)
        is_leader = network is self.model.leader
        return (ClosingPredictor if network.reading.closes_prefix else ForwardPredictor)(
            network,
            source,
            revise=self.revise if is_leader else network.reading.revise,
            at_once=not (self._is_live or network.reading.unidirectional),
        )

    @property
    def _is_live(self) -> bool:
        return not isinstance(self.policy, WholeSentence)

    @property
    def _looks_back(self) -> bool:
        return isinstance(self.policy, DoubtPolicy) and not self.model.leader.has_doubts


def fusion_cost(model: Model, weight: float) -> float:
    """The heavier the backward model, the more choices it could change. Fitted at weights up to 0.3."""
    is_cached = model.partner and model.partner.window is not None
    return 1 + (1 if is_cached else 3) * math.sqrt(min(weight, 1))
