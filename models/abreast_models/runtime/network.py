"""One direction of a bundle: its two graphs and the caches that they work on."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from abreast_models.bundle import COPY_GRAPH_FILE, Bundle, Stack, graph_file
from abreast_models.config import Direction
from abreast_models.errors import ModelError
from abreast_models.runtime.binding import Binding
from abreast_models.runtime.cache import CachedSequence, PagePool
from abreast_models.runtime.device import Device
from abreast_models.runtime.heads import Head, Prediction, ShortlistHead, Wanted
from abreast_models.runtime.layout import Layout, NativeLayout, Pages, TiledLayout
from abreast_models.shortlists import EXTRA_PIECES

_WARMING_PIECES = 64
_MOST_ROWS_FOR_GUESSES = 4
"""Only in a small batch, whose time goes on fetching the weights, is a further piece nearly free."""


class State:
    """What a network remembers of one sentence. `clear` frees it."""

    __slots__ = ("decoder", "encoder", "memory", "network")

    def __init__(self, network: "Network") -> None:
        self.network = network
        self.encoder, self.memory, self.decoder = map(CachedSequence, network.pools)

    @property
    def source_length(self) -> int:
        return max(0, self.memory.length - self.network.summaries)

    @property
    def cache_bytes(self) -> int:
        return sum(
            len(each.pages) * each.pool.page_bytes for each in (self.encoder, self.memory, self.decoder)
        )

    def fork(self) -> "State":
        """Another hypothesis: it has a copy of the target's state, and shares the source's."""
        twin = State(self.network)
        twin.encoder, twin.memory = self.encoder, self.memory
        self.network.copy(self.decoder, twin.decoder)
        return twin

    def clear_target(self) -> None:
        self.decoder.resize(0)

    def close_source(self) -> None:
        """Free what only a further `Encode` would need."""
        self.encoder.resize(0)

    def clear(self) -> None:
        for sequence in (self.encoder, self.memory, self.decoder):
            sequence.resize(0)


@dataclass(slots=True)
class Encode:
    """Replace the source from position `start` on. The pieces see each other and all before them."""

    state: State
    start: int
    pieces: Sequence[int]


class Choices(NamedTuple):
    """A language's shortlist, and pieces from outside it. Without room for those, all pieces compete."""

    language: str
    extras: Sequence[int]


class Guess(NamedTuple):
    """A piece that the caller expects to be chosen, and the mask for the step after it."""

    piece: int
    mask: int


@dataclass(slots=True)
class Decode:
    """Replace the target from position `start` on, and predict the next piece among those of `mask`."""

    state: State
    start: int
    pieces: Sequence[int]
    mask: int = 0
    choices: Choices | None = None
    guesses: Sequence[Guess] = ()
    """They may be run too. That changes no prediction, and saves a call for each that was right."""
    must_guess: bool = False
    """The guesses are run in a batch of any size."""


Call = Encode | Decode


class Network:
    """Safe to call from several threads, as long as each state is in one call at a time."""

    def __init__(
        self,
        bundle: Bundle,
        direction: Direction,
        device: Device,
        masks: NDArray[np.bool_] | None = None,
        lazy: bool = False,
    ) -> None:
        """`masks` is [masks, vocabulary]: each a set of pieces that a `Decode` may be held to.

        A `lazy` network loads its weights at its first call.
        """
        manifest = bundle.manifest
        if direction not in manifest.networks:
            raise ModelError(f"{manifest.name} has no {direction} model")
        device.require_support(manifest.precision)
        architecture = manifest.networks[direction].architecture
        self.direction, self.reading = direction, manifest.networks[direction].reading
        self.window = manifest.networks[direction].window
        self.summaries = int(architecture.enhanced_source)
        """An enhanced source takes one more layer of the encoder's cache, and one more memory position."""
        self._copier = device.open(bundle.folder / COPY_GRAPH_FILE)
        self._is_recurrent, self._vocabulary_size = architecture.is_recurrent, architecture.vocabulary_size
        self.has_doubts = bool(architecture.doubt_width)
        has_native_graphs = graph_file(direction, "decoder", native=True) in manifest.files
        self.kernels = device.kernels if has_native_graphs else None
        """The build of our own operators that it runs on, if any."""
        self._device, self._folder = device, bundle.folder
        self._bindings: dict[Stack, Binding] = {}
        self._opening = threading.Lock()
        for stack in () if lazy else get_args(Stack):
            self._binding(stack)
        if masks is None:
            masks = np.ones((1, architecture.vocabulary_size), np.bool_)
        self._whole_head = Head(masks, device, is_alone=not bundle.shortlists)
        self._heads = {
            name: ShortlistHead(masks, device, name, pieces) for name, pieces in bundle.shortlists.items()
        }
        dtype = np.float16 if self._copier.get_inputs()[0].type == "tensor(float16)" else np.float32
        self.pools = tuple(
            PagePool(name, layers, architecture, manifest.page_size, device, dtype)
            for name, layers in (
                ("encoder", architecture.encoder_layers + self.summaries),
                ("memory", architecture.decoder_layers),
                ("decoder", architecture.decoder_layers),
            )
        )

    @property
    def is_native(self) -> bool:
        return bool(self.kernels)

    @property
    def pages_in_use(self) -> int:
        return sum(pool.pages_in_use for pool in self.pools)

    def warm_up(self) -> None:
        """The weights are mapped from their files, and come into memory only as they are used."""
        state, size = State(self), self._vocabulary_size
        pieces = range(0, size, -(-size // _WARMING_PIECES))
        try:
            self.encode([Encode(state, 0, pieces)])
            self.decode([Decode(state, 0, pieces)])
            for language in self._heads:
                self.decode([Decode(state, 0, pieces[:1], choices=Choices(language, ()))])
        finally:
            state.clear()

    def encode(self, calls: Sequence[Encode]) -> None:
        starts, pieces = [call.start for call in calls], [call.pieces for call in calls]
        own = _extended([call.state.encoder for call in calls], starts, pieces)
        memory = _extended([call.state.memory for call in calls], starts, pieces, self.summaries)
        layout = self._layout(starts, pieces)
        indices = {"encoder_pages": layout.written(own), "memory_pages": layout.written(memory)}
        if self.summaries:
            summary_pages = memory.at(np.arange(len(calls)), memory.lengths - 1)
            indices |= {
                "last": layout.last,
                "memory_pages": np.append(indices["memory_pages"], summary_pages),
            }
        binding = self._binding("encoder")
        binding.read_from(layout.queries | layout.view(own) | indices)
        binding.run({own.pool: True, memory.pool: True})

    def decode(self, calls: Sequence[Decode]) -> list[Prediction]:
        has_room = len(calls) <= _MOST_ROWS_FOR_GUESSES
        starts, pieces = [call.start for call in calls], [call.pieces for call in calls]
        wanted: dict[Head, list[Wanted]] = {head: [] for head in (self._whole_head, *self._heads.values())}
        steps: list[range] = []  # The numbers of each call's predictions.
        places, end = list[int](), 0
        for row, call in enumerate(calls):
            head, extras = self._head_for(call.choices)
            first, end = len(places), end + len(call.pieces)
            wanted[head].append((first, call.mask, extras))
            places.append(end - 1)
            for guess in call.guesses if has_room or call.must_guess else ():
                wanted[head].append((len(places), guess.mask, extras))
                places.append(end)
                pieces[row], end = [*pieces[row], guess.piece], end + 1
            steps.append(range(first, len(places)))
        own = _extended([call.state.decoder for call in calls], starts, pieces)
        memory = Pages([call.state.memory for call in calls])
        # The forward decoder mostly gets one piece a call; the backward one catches up on many.
        layout = self._layout(starts, pieces, single=self.direction == "forward")
        binding = self._binding("decoder")
        binding.read_from(
            {
                "decoder_pages": layout.written(own),
                "last": np.array(places, np.int64),
                **layout.queries,
                **(layout.recurrence(own) if self._is_recurrent else layout.view(own)),
                **layout.view(memory),
            }
        )
        found = self._predict(binding, wanted, len(places), {memory.pool: False, own.pool: True})
        for first, *following in steps if len(places) > len(calls) else ():
            found[first].following = [found[number] for number in following]
        return [found[numbers[0]] for numbers in steps]

    def _layout(self, starts: Sequence[int], pieces: Sequence[Sequence[int]], single: bool = False) -> Layout:
        return NativeLayout(starts, pieces) if self.is_native else TiledLayout(starts, pieces, single)

    def _binding(self, stack: Stack) -> Binding:
        with self._opening:
            if stack not in self._bindings:
                graph = graph_file(self.direction, stack, self.is_native)
                self._bindings[stack] = Binding(self._device.open(self._folder / graph))
            return self._bindings[stack]

    def _head_for(self, choices: Choices | None) -> tuple[Head, Sequence[int]]:
        if choices and choices.language in self._heads and len(choices.extras) <= EXTRA_PIECES:
            return self._heads[choices.language], choices.extras
        return self._whole_head, ()

    def _predict(
        self, binding: Binding, wanted: dict[Head, list[Wanted]], count: int, pools: dict[PagePool, bool]
    ) -> dict[int, Prediction]:
        outputs = {head: head.bind(binding, rows) for head, rows in wanted.items()}
        doubt_shares = np.empty((count if self.has_doubts else 0, 1), np.float32)
        if self.has_doubts:
            binding.write_to({"doubt_shares": doubt_shares})
        binding.run(pools)
        found: dict[int, Prediction] = {}
        for head, rows in wanted.items():
            found |= head.rank(outputs[head], rows)
        for number, (share,) in enumerate(doubt_shares.tolist()):
            found[number].doubt = share * (1 - found[number].lead)
        return found

    def copy(self, original: CachedSequence, copy: CachedSequence) -> None:
        copy.resize(original.length)
        if not original.length:
            return
        binding = Binding(self._copier)
        for name, sequence in (("originals", original), ("copies", copy)):
            binding.read_from(
                {name: np.array([2 * page + half for page in sequence.pages for half in (0, 1)])}
            )
        with original.pool.layers() as layers:
            for tensor in layers:
                binding.read_from({"cache": tensor})
                binding.write_to({"cache.updated": tensor})
                binding.run({})


def _extended(
    sequences: list[CachedSequence], starts: Sequence[int], new: Sequence[Sequence[int]], extra: int = 0
) -> Pages:
    for sequence, start, pieces in zip(sequences, starts, new, strict=True):
        if not pieces or start > sequence.length:
            raise ValueError(f"cannot put {len(pieces)} pieces at {start} of {sequence.length} positions")
        sequence.resize(start + len(pieces) + extra)
    return Pages(sequences)
