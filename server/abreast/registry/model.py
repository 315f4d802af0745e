"""A bundle loaded on a device."""

from pathlib import Path

from abreast.registry.vocabulary import Vocabulary
from abreast_models import DEFAULT_BASE, DEFAULT_MODEL, Bundle, ModelError, load_bundle
from abreast_models.bundle import SENTENCE_ENDS_FILE
from abreast_models.families import family_of
from abreast_models.runtime import Device, DeviceName, Network, SentenceEndFinder

_OVERHEAD_BYTES = 32 << 20


class Model:
    """The `leader` runs at every step, and the `partner`, if there is one, is fused with it."""

    def __init__(self, bundle: Bundle, device: Device, fusion: bool = True) -> None:
        """Without `fusion`, the partner is not loaded."""
        self.manifest = bundle.manifest
        self.name, self.fingerprint = self.manifest.name, bundle.fingerprint
        self.backward_weight = self.manifest.backward_weight if fusion else 0
        self.device = device.name
        self.is_mirrored = self.manifest.mirrored
        self.fuses_whole_sentences = self.manifest.whole_sentence_fusion
        self.vocabulary = Vocabulary(bundle)
        family = family_of(self.manifest.networks[self.manifest.directions[0]].architecture)
        self.habits = family.habits_of(self.name)
        directions = self.manifest.directions[: None if fusion else 1]
        self.networks = [Network(bundle, each, device, self.vocabulary.masks) for each in directions]
        self.leader = self.networks[0]
        self.partner = self.networks[1] if len(self.networks) > 1 else None
        self.sentence_ends = SentenceEndFinder(bundle) if SENTENCE_ENDS_FILE in self.manifest.files else None
        self.base_name: str | None = None
        """The model that this one adapts, where a request may ask for that by name."""


def load_model(name: str | Path, device: DeviceName = "cpu", fusion: bool = True) -> Model:
    """A model that may be served."""
    processor = Device(device)
    model = Model(load_bundle(name, processor.best_precision), processor, fusion)
    if any(network.reading.sees_future for network in model.networks):
        raise ModelError(
            f"{name} cannot be served: its backward model was trained on each sentence's last words, "
            "which a live stream does not have yet. It is an experiment, for `abreast evaluate`"
        )
    model.base_name = DEFAULT_BASE if name == DEFAULT_MODEL else None
    return model


def memory_needed(bundle: Path) -> int:
    """In bytes, for the weights, the graphs and the tables of pieces. Streams' caches come on top."""
    return sum(file.stat().st_size for file in bundle.iterdir()) + _OVERHEAD_BYTES
