"""A bundle loaded on a device, and what a request's options mean for it."""

from dataclasses import dataclass

from abreast.engine.policy import POLICIES, Policy, WholeSentence
from abreast.engine.vocabulary import Vocabulary
from abreast.errors import InputError, quote
from abreast.options import Options, StreamOptions
from abreast_models import Bundle
from abreast_models.config import LanguagePair
from abreast_models.runtime import Device, Network


@dataclass(frozen=True)
class Plan:
    """All that decides how a segment is translated."""

    model: "Model"
    pair: LanguagePair
    policy: Policy
    revise: int | None
    """The encoder's revision window, or None to encode the finished segment once."""
    backward_weight: float


class Model:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self.manifest = bundle.manifest
        self.name = self.manifest.name
        self.fingerprint = bundle.fingerprint
        self.vocabulary = Vocabulary(bundle)
        self.forward = Network(bundle, "forward", device, self.vocabulary.masks)
        self.backward = (
            Network(bundle, "backward", device, self.vocabulary.masks) if self.manifest.backward else None
        )

    @property
    def pages_in_use(self) -> int:
        return self.forward.pages_in_use + (self.backward.pages_in_use if self.backward else 0)

    def plan(self, options: Options) -> Plan:
        if options.model not in (None, self.name):
            raise InputError(
                "unknown_model", f"unknown model {quote(options.model or '')}; available: {self.name}"
            )
        policy = options.policy if isinstance(options, StreamOptions) else "wait-k"
        if policy not in POLICIES:
            raise InputError(
                "invalid_option", f"unknown policy {quote(policy)}; supported: {', '.join(POLICIES)}"
            )
        if options.backward_weight and not self.backward:
            raise InputError(
                "invalid_option", f"backward_weight must be 0: {self.name} has no backward model"
            )
        task = self.manifest.task
        return Plan(
            model=self,
            pair=self._pair(options.source, options.target),
            policy=WholeSentence() if options.k == "full" else POLICIES[policy](options.k),
            revise=None if options.k == "full" and not task.unidirectional else task.revise,
            backward_weight=(
                self.manifest.backward_weight if options.backward_weight is None else options.backward_weight
            ),
        )

    def _pair(self, source: str | None, target: str) -> LanguagePair:
        pairs = list(self.manifest.task.pairs)
        for role, wanted in (("source", source), ("target", target)):
            if wanted is None:
                continue
            supported = ", ".join(sorted({getattr(pair, role) for pair in pairs}))
            pairs = [pair for pair in pairs if getattr(pair, role).lower() == wanted.lower()]
            if not pairs:
                raise InputError(
                    "unsupported_language",
                    f"unsupported {role} language {quote(wanted)}; supported: {supported}",
                )
        if len(pairs) > 1:
            sources = ", ".join(pair.source for pair in pairs)
            raise InputError("invalid_option", f"source is needed, as {self.name} translates from {sources}")
        return pairs[0]
