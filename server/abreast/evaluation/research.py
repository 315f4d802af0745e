"""Ways of translating that papers and experiments need, and that are never served.

Research code runs wait-k on pieces, with the text just as it is. And the first paper's equation 3 gives
the backward model the sentence's last words, which a live stream does not have yet.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from pydantic import Field

from abreast.decoding.interface import Context
from abreast.decoding.local.backend import LocalBackend
from abreast.decoding.local.beam import beam_search
from abreast.decoding.local.source import Source
from abreast.decoding.policies import DoubtPolicy
from abreast.engine import Engine
from abreast.errors import InputError
from abreast.options import Options, Segmentation
from abreast.pipeline.chain import Chain, Stage
from abreast.pipeline.events import Segment
from abreast.pipeline.jobs import Job
from abreast.pipeline.route import Route
from abreast.pipeline.stages.commit import Commit
from abreast.pipeline.translation import Translation, along_route
from abreast.registry.model import Model
from abreast.registry.vocabulary import Allowed
from abreast.scheduling.tasks import Events, Steps
from abreast.text.protecting.preparer import Preparer
from abreast.text.protecting.restorer import Restorer
from abreast.text.segmenting.segmenter import Read
from abreast.text.words import join_words
from abreast_models import Bundle
from abreast_models.bundle import check_fusable
from abreast_models.config import BACKWARD_WEIGHT, Unit
from abreast_models.runtime import Device, Network


class EvaluationOptions(Options):
    unit: Unit = Field("word", description="What k and lag count.")
    revise: int | None = Field(None, ge=0, description="The revision window, in place of the model's own.")

    second_look: bool = Field(False, description="Score the text as it is after a stream's second looks.")

    @property
    def takes_second_look(self) -> bool:
        return self.second_look

    def adapt(self, backend: LocalBackend) -> "ResearchBackend":
        if self.unit == "piece" and isinstance(backend.policy, DoubtPolicy):
            raise InputError("invalid_option", f"the {self.policy} policy counts words, not pieces")
        values = fields_of(backend) | self.model_dump(include={"revise"}, exclude_none=True)
        return ResearchBackend(**values, unit=self.unit)


def fields_of(backend: LocalBackend) -> dict[str, Any]:
    return {each.name: getattr(backend, each.name) for each in fields(backend)}


def paired_model(bundle: Bundle, device: Device, other: Bundle | None = None) -> Model:
    """With any `other` bundle's first network as its partner."""
    model = Model(bundle, device)
    if other:
        check_fusable(*((x.manifest.task, x.tokenizer, x.manifest.vocabulary_size) for x in (bundle, other)))
        model.partner = Network(other, other.manifest.directions[0], device, model.vocabulary.masks)
        model.networks, model.backward_weight = [model.leader, model.partner], BACKWARD_WEIGHT
        model.is_mirrored, model.fuses_whole_sentences = False, True
        model.name += f" + {other.manifest.name}"
        model.fingerprint += f"+{other.fingerprint}"
    return model


@dataclass(eq=False)
class ResearchBackend(LocalBackend):
    unit: Unit
    future: Sequence[list[int]] = ()
    """For a network that sees the future, the pieces of each of the segment's words."""

    @property
    def sees_future(self) -> bool:
        return any(network.reading.sees_future for network in self.networks)

    def new_source(self) -> Source:
        return _ForeseenSource(self) if self.future else super().new_source()


def submit(engine: Engine, texts: Sequence[str], options: Options, segment: Segmentation = "auto") -> Job:
    """As `Engine.submit`, but it follows `EvaluationOptions` too."""
    job = engine.prepare(texts, options, segment)
    research = options if isinstance(options, EvaluationOptions) else EvaluationOptions(target=options.target)
    try:
        if job.route.standby and (
            research.unit == "piece" or research.revise is not None or options.beam > 1
        ):
            raise InputError("invalid_option", "a language model counts words, and has no beam or revision")
        hops = [
            x._replace(backend=research.adapt(x.backend)) if isinstance(x.backend, LocalBackend) else x
            for x in job.route.hops
        ]
        job.route = replace(job.route, hops=tuple(hops))
        if any(isinstance(x, ResearchBackend) and (x.unit == "piece" or x.sees_future) for x, _ in hops):
            if len(hops) > 1:
                raise InputError("invalid_option", "a pivot counts words, and cannot see the future")
            if job.second_look:
                raise InputError("invalid_option", "a second look counts words, and cannot see the future")
            job.make_chain = _research_chain
    except InputError:
        job.future.cancel()
        raise
    return engine.start(job)


def _research_chain(route: Route, reads: list[Read], earlier: object) -> Translation:
    ((backend, glossary),), words = route.hops, [read.word for read in reads if read.word]
    assert isinstance(backend, ResearchBackend)
    if backend.sees_future:
        able, encode = backend.capabilities, backend.model.vocabulary.encode_word
        restorer = Restorer(route.pair.source, route.pair.target, able.habits.stand_in_letter)
        preparer = Preparer(
            restorer, able.lexicon, glossary, able.is_live, route.pair.source, able.habits.miscounts
        )
        future = [[piece] for word in words for piece in encode(word)]
        if backend.unit == "word":
            future = [encode(word) for read in reads for word in preparer.add(read.word, bool(read.end))]
        backend = replace(backend, future=future)
    chain = Chain(_PieceStage(backend, words)) if backend.unit == "piece" else None
    chain = chain or along_route(replace(route, hops=(route.hops[0]._replace(backend=backend),)))
    return chain.then(_TrueLagStage()) if backend.sees_future else chain


class _PieceStage(Stage[Read, Commit]):
    """Reads and writes a piece at a time. The text is known only at the end."""

    def __init__(self, backend: ResearchBackend, words: list[str]) -> None:
        self._backend, self._words, self._source = backend, words, backend.new_source()
        self._models, self._vocabulary = backend.fuse(self._source, Context()), backend.model.vocabulary
        self._target, self._delays = [self._vocabulary.start], list[int]()

    def take(self, event: Read) -> Events[Commit]:
        chunks = [[piece] for piece in self._vocabulary.encode_word(event.word)] if event.word else [[]]
        for count, pieces in enumerate(chunks, 1):
            self._source.extend("", pieces, is_last=bool(event.end) and count == len(chunks))
            yield from self._models.follow_source()
            yield from self._write()
            self._delays += [self._source.length] * (len(self._target) - 1 - len(self._delays))
        if event.end:
            text, read = self._vocabulary.tokenizer.decode(self._target[1:]), self._source.length
            yield Commit(
                text, read, Segment(0, 0, join_words(self._words), text, event.end, tuple(self._delays), read)
            )

    def close(self) -> None:
        self._models.release()

    def _write(self) -> Steps[None]:
        source, target, backend = self._source, self._target, self._backend
        if backend.beam > 1 and source.finished:
            self._target = yield from beam_search(self._models, backend.beam)
            return
        while len(target) <= source.output_cap and (
            source.finished or not backend.policy.should_read(source.length, len(target) - 1)
        ):
            piece = yield from self._models.choose(target, Allowed.ANY if target[1:] else Allowed.WORD)
            if piece == self._vocabulary.end:
                return
            target.append(piece)


class _ForeseenSource(Source):
    def __init__(self, backend: ResearchBackend) -> None:
        super().__init__(backend.model.vocabulary, backend.pair)
        self._future = backend.future

    def backwards(self, network: Network) -> list[int]:
        """Equation 3: as many words as have been read, but from the sentence's end."""
        if not network.reading.sees_future:
            return super().backwards(network)
        last_words = [piece for pieces in self._future[-self.length :] for piece in pieces]
        return [*self._prefix, *last_words, self.vocabulary.end][::-1]


class _TrueLagStage(Stage[Commit, Commit]):
    """A model that sees the future has in truth waited for the whole sentence."""

    def take(self, event: Commit) -> Events[Commit]:
        if done := event.segment:
            event = event._replace(segment=replace(done, delays=(done.source_length,) * len(done.delays)))
        yield event
