"""Runs a recognizer's graphs on batches of sounds whose state stays in paged caches."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from safetensors.numpy import load_file

from abreast_models.families.whisper.bundle import (
    PAGE_SIZE,
    PAGE_SIZES,
    SILENCE_FILE,
    WhisperBundle,
    graph_file,
)
from abreast_models.families.whisper.features import Floats
from abreast_models.families.whisper.layout import Rows, View, convolution_inputs
from abreast_models.families.whisper.silence import Silence
from abreast_models.families.whisper.vocabulary import Mask, Vocabulary
from abreast_models.runtime.binding import Binding
from abreast_models.runtime.cache import CachedSequence, PagePool
from abreast_models.runtime.device import Device

Request = TypeVar("Request")


class State:
    """What the network remembers of up to 30 seconds of sound, and of their text. `clear` frees it."""

    def __init__(self, network: "WhisperNetwork") -> None:
        self.encoder, self.memory = map(CachedSequence, network.pools[:2])
        self._text_pool, self._slots = network.pools[2], set[int]()

    def new_slots(self, count: int) -> list[int]:
        """A slot holds the decoder's state for one piece."""
        slots = [self._text_pool.take() for _ in range(count)]
        self._slots.update(slots)
        return slots

    def keep_only(self, slots: Sequence[int]) -> None:
        self._text_pool.give_back(list(self._slots.difference(slots)))
        self._slots.intersection_update(slots)

    def clear(self) -> None:
        self.encoder.resize(0)
        self.memory.resize(0)
        self.keep_only([])


class Encode(NamedTuple):
    """Replace the sound from the first of `frames` on. They see each other, all before them, and silence."""

    state: State
    frames: range
    """They end with a whole page, or at 30 seconds."""
    spectra: Floats
    """Those of `layout.heard_frames(frames)`."""


class Branch(NamedTuple):
    """The new end of one hypothesis about the text."""

    slots: list[int]
    """One for each of its pieces, old and new."""
    pieces: Sequence[int]
    masks: Sequence[Mask]
    """What may follow each of the last so many pieces. Each mask asks for a prediction."""


class Decode(NamedTuple):
    state: State
    branches: Sequence[Branch]
    align_from: int | None = None
    """Also `Align` the predictions, from this frame on."""


class Predictions(NamedTuple):
    probabilities: Floats
    """[predictions, vocabulary]"""
    queries: Floats
    """For `Align`."""
    attention: Floats | None = None


class Align(NamedTuple):
    """Find how much each prediction attended to each frame from `first_frame` on."""

    state: State
    queries: Floats
    first_frame: int


class WhisperNetwork:
    """Safe to call from several threads, as long as each state is in one call at a time."""

    def __init__(self, bundle: WhisperBundle, device: Device | None = None) -> None:
        device, manifest = device or Device(), bundle.manifest
        device.require_support(manifest.precision)
        self.device = device.name
        self.config, self.vocabulary = manifest.config, Vocabulary(bundle)
        self.is_native = bool(device.kernels) and graph_file("decoder", native=True) in manifest.files
        self._encoder = Binding(device.open(bundle.folder / graph_file("encoder", self.is_native)))
        self._decoder = Binding(device.open(bundle.folder / graph_file("decoder", self.is_native)))
        self._aligner = device.open(bundle.folder / graph_file("aligner"))
        architecture, silence = self.config.architecture, load_file(bundle.folder / SILENCE_FILE)
        layers = {"encoder": architecture.encoder_layers} | dict.fromkeys(
            ("memory", "decoder"), architecture.decoder_layers
        )
        dtype = silence["memory.0"].dtype.type
        self.pools = [
            PagePool(name, count, architecture, PAGE_SIZES[name], device, dtype)
            for name, count in layers.items()
        ]
        self._encoder_silence, self._memory_silence = (Silence(pool, silence) for pool in self.pools[:2])

    @property
    def pages_in_use(self) -> int:
        """By sounds."""
        return sum(pool.pages_in_use for pool in self.pools) - 2 * self._memory_silence.page_count

    def encode(self, calls: Sequence[Encode]) -> None:
        for batch in self._batches(calls):
            states, spans, spectra = zip(*batch, strict=True)
            for state, span in zip(states, spans, strict=True):
                state.encoder.resize(span.stop)
                state.memory.resize(span.stop)
            rows = Rows(spans, self.is_native)
            rows.write_to("encoder", [state.encoder.pages for state in states])
            rows.write_to("memory", [state.memory.pages for state in states])
            views = [self._encoder_silence.after(state.encoder) for state in states]
            rows.read_from("encoder", views, [len(span) for span in spans])
            self._encoder.read_from(rows.inputs | convolution_inputs(spans, spectra))
            self._encoder.run({self.pools[0]: True, self.pools[1]: True})

    def decode(self, calls: Sequence[Decode]) -> list[Predictions]:
        found = [each for batch in self._batches(calls) for each in self._decode(batch)]
        return [
            each
            if first is None
            else each._replace(attention=self.align([Align(state, each.queries, first)])[0])
            for each, (state, _, first) in zip(found, calls, strict=True)
        ]

    def align(self, calls: Sequence[Align]) -> list[Floats]:
        """For each call, [predictions, frames]."""
        found: list[Floats] = []
        with self.pools[1].layers() as layers:
            memory = {f"memory.{layer}": layers[layer] for layer, _ in self.config.alignment_heads}
            for state, queries, first_frame in calls:
                page, offset = divmod(first_frame, PAGE_SIZE)
                inputs = {
                    "queries": queries,
                    "pages": np.array(state.memory.pages[page:]),
                    "first": np.array([offset]),
                    "end": np.array([state.memory.length - page * PAGE_SIZE]),
                }
                found += self._aligner.run(None, memory | inputs)
        return found

    def _batches(self, calls: Sequence[Request]) -> list[Sequence[Request]]:
        """In standard operators, one sound's keys would change the rounding of another's sums."""
        return [calls] if self.is_native else [[call] for call in calls]

    def _decode(self, calls: Sequence[Decode]) -> list[Predictions]:
        branches = [branch for call in calls for branch in call.branches]
        spans = [range(len(slots) - len(pieces), len(slots)) for slots, pieces, _ in branches]
        ends = zip(branches, accumulate(map(len, spans)), strict=True)
        wanted = [row for branch, end in ends for row in range(end - len(branch.masks), end)]
        rows = Rows(spans, self.is_native)
        rows.write_to("decoder", [branch.slots for branch in branches])
        rows.read_from("decoder", [View(slots, len(slots), len(slots)) for slots, _, _ in branches])
        sounds = [self._memory_silence.after(call.state.memory) for call in calls]
        rows.read_from("memory", sounds, [sum(len(each.pieces) for each in call.branches) for call in calls])
        inputs = {
            "pieces": np.array([piece for branch in branches for piece in branch.pieces], np.int64),
            "wanted": np.array(wanted, np.int64),
            "mask_choices": np.array([mask for branch in branches for mask in branch.masks], np.int64),
            "masks": self.vocabulary.masks,
        }
        config, count = self.config, len(wanted)
        probabilities = np.empty((count, config.architecture.vocabulary_size), np.float32)
        queries = np.empty((count, len(config.alignment_heads), config.architecture.head_width), np.float32)
        self._decoder.read_from(rows.inputs | inputs)
        self._decoder.write_to({"probabilities": probabilities, "queries": queries})
        self._decoder.run({self.pools[1]: False, self.pools[2]: True})
        counts = (sum(len(branch.masks) for branch in call.branches) for call in calls)
        bounds = pairwise(accumulate(counts, initial=0))
        return [Predictions(probabilities[first:end], queries[first:end]) for first, end in bounds]
