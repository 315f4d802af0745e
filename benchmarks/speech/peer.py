"""The peer: faster-whisper in int8 on one thread, on whole recordings and live with LocalAgreement-2."""

from itertools import takewhile
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import BatchedInferencePipeline, WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.typing import NDArray

from abreast_models.families.whisper.bundle import TOKENIZER_FILE
from abreast_models.families.whisper.features import SAMPLE_RATE
from abreast_models.families.whisper.sources import locate
from benchmarks.speech.recordings import Timed

_LONGEST_BUFFER, _FULL_BUFFER = 15, 25
_PROMPT_CHARACTERS = 200
_LONGEST_OVERLAP = 5


def load_peer(model: str, folder: Path) -> Any:
    """Convert the same weights into `folder`, unless that was done before."""
    if not folder.exists():
        source = locate(model)
        files = source if isinstance(source, Path) else source.download()
        converter = ctranslate2.converters.TransformersConverter(str(files), copy_files=[TOKENIZER_FILE])
        converter.convert(str(folder), quantization="int8")
    peer = WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=1)
    peer.feature_extractor = FeatureExtractor(feature_size=peer.model.n_mels)
    return peer


def transcribe(peer: Any, samples: NDArray[np.int16], **settings: Any) -> list[Any]:
    segments, _ = peer.transcribe(samples / np.float32(2**15), **settings)
    return list(segments)


class LivePeer:
    """Transcribes its buffer after each new second, and commits the words on which two runs in a row agree.

    That is the method of Macháček, Dabre and Bojar (2023). A long buffer is cut after a committed sentence,
    and the text before the buffer is the prompt.
    """

    def __init__(self, peer: Any, beam: int, language: str) -> None:
        # This pipeline encodes a buffer once. The plain one often goes over its end again.
        self._peer, self._beam = BatchedInferencePipeline(peer), beam
        self._language = language
        self._buffer, self._start = np.zeros(0, np.int16), 0.0
        self._committed: list[Timed] = []
        self._tail: list[Timed] = []

    def hear(self, samples: NDArray[np.int16]) -> list[str]:
        self._buffer = np.concatenate([self._buffer, samples])
        earlier = "".join(word.text for word in self._committed if word.time <= self._start)
        segments = transcribe(
            self._peer,
            self._buffer,
            language=self._language,
            beam_size=self._beam,
            vad_filter=False,
            word_timestamps=True,
            initial_prompt=earlier[-_PROMPT_CHARACTERS:] or None,
        )
        guess = self._new_words([word for segment in segments for word in segment.words])
        pairs = zip(guess, self._tail, strict=False)
        agreed = [new for new, _ in takewhile(lambda pair: _bare(pair[:1]) == _bare(pair[1:]), pairs)]
        self._committed += agreed
        self._tail = guess[len(agreed) :]
        if len(self._buffer) > _LONGEST_BUFFER * SAMPLE_RATE:
            self._trim()
        return [word.text for word in agreed]

    def finish(self) -> list[str]:
        return [word.text for word in self._tail]

    @property
    def _done(self) -> float:
        return self._committed[-1].time if self._committed else 0

    def _new_words(self, words: list[Any]) -> list[Timed]:
        """Times vary between runs, so words that repeat the last committed ones are dropped as well."""
        late = [Timed(w.word, self._start + w.end) for w in words if self._start + w.start > self._done - 0.1]
        for count in range(min(_LONGEST_OVERLAP, len(late)), 0, -1):
            if _bare(late[:count]) == _bare(self._committed[-count:]):
                return late[count:]
        return late

    def _trim(self) -> None:
        is_full = len(self._buffer) > _FULL_BUFFER * SAMPLE_RATE
        cut = max((w.time for w in self._committed if is_full or w.text.endswith((".", "?", "!"))), default=0)
        cut = max(cut, self._start + len(self._buffer) / SAMPLE_RATE - _FULL_BUFFER - 3)
        if cut > self._start:
            self._buffer, self._start = self._buffer[round((cut - self._start) * SAMPLE_RATE) :], cut


def _bare(words: Any) -> list[str]:
    return ["".join(filter(str.isalnum, word.text)).lower() for word in words]
