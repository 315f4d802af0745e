"""A loaded recognizer, which any number of streams share, and the calls that run it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from abreast.errors import InputError, quote
from abreast.scheduling.tasks import Call
from abreast_models import tags
from abreast_models.families.whisper import DEFAULT_RECOGNIZER, WhisperBundle, load_whisper
from abreast_models.families.whisper.features import Floats
from abreast_models.families.whisper.network import Align, Decode, Encode, WhisperNetwork
from abreast_models.runtime import Device, DeviceName
from abreast_models.voice_activity import VoiceDetector, VoiceState


class Recognizer:
    def __init__(self, bundle: WhisperBundle, device: Device | None = None) -> None:
        self.name = bundle.manifest.name
        self.network, self._voice = WhisperNetwork(bundle, device), VoiceDetector()
        self.vocabulary = self.network.vocabulary
        self.languages = self.vocabulary.languages

    @classmethod
    def load(cls, model: str | Path = DEFAULT_RECOGNIZER, device: DeviceName = "cpu") -> Self:
        """`tiny`, `base`, `small`, a hub name or a folder. The first use downloads and exports it."""
        processor = Device(device)
        return cls(load_whisper(model, processor.best_precision), processor)

    def tags_by_code(self, wanted: Iterable[str]) -> dict[str, str]:
        """Those of the `wanted` languages that it can hear, by its codes, which name no script or region."""
        codes = {tags.key(code)[0]: code for code in self.languages}
        return {code: tag for tag in wanted if (code := codes.get(tags.key(tag)[0]))}

    def code_for(self, tag: str) -> str:
        for code in self.tags_by_code([tag]):
            return code
        problem = f"{self.name} cannot hear {quote(tag)}; supported: {', '.join(sorted(self.languages))}"
        raise InputError("unsupported_language", problem)

    def detect_voice(self, state: VoiceState, samples: Floats) -> Call:
        return Call("voice_detector", 1, self._voice.detect, (state, samples))

    def encode(self, request: Encode) -> Call:
        return Call("speech_encoder", len(request.frames), self.network.encode, request)

    def decode(self, request: Decode) -> Call:
        rows = sum(len(branch.pieces) for branch in request.branches)
        return Call("speech_decoder", rows, self.network.decode, request)

    def align(self, request: Align) -> Call:
        return Call("speech_aligner", len(request.queries), self.network.align, request)
