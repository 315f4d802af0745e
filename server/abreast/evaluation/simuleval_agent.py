"""Lets SimulEval score the engine: `--agent-class abreast.evaluation.simuleval_agent.AbreastAgent`."""

from argparse import ArgumentParser, Namespace
from typing import Self

from simuleval.agents import TextToTextAgent  # type: ignore[import-untyped]
from simuleval.agents.actions import Action, ReadAction, WriteAction  # type: ignore[import-untyped]

from abreast.errors import InputError
from abreast.pipeline.events import Delta
from abreast.translator import LocalStream, Translator
from abreast_models import DEFAULT_MODEL, ModelError


class AbreastAgent(TextToTextAgent):  # type: ignore[misc]  # SimulEval has no types.
    """Each line is one segment of a stream of its own, whose end is read with its last word."""

    def __init__(self, args: Namespace) -> None:
        self._translator = Translator(args.model, device=args.device, threads=1)
        self._stream: LocalStream | None = None
        self._words_sent = 0
        super().__init__(args)
        self._open_stream().close()  # Refuses a wrong option now, before the first line.

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        parser.add_argument("--to", required=True, help="The language to translate into, such as de.")
        parser.add_argument("--from", dest="source_language", help="The source's. By default, the model's.")
        parser.add_argument("--model", default=DEFAULT_MODEL, help="A hub name, a checkpoint or a bundle.")
        parser.add_argument("--k", default="5", help="Source words read before the first write, or full.")
        parser.add_argument("--policy", default="wait-k", help="wait-k or adaptive.")
        parser.add_argument("--backward-weight", type=float, help="By default, the bundle's.")

    @classmethod
    def from_args(cls, args: Namespace) -> Self:
        try:
            return cls(args)
        except (InputError, ModelError) as error:
            raise SystemExit(f"abreast: error: {error}") from None

    def reset(self) -> None:
        super().reset()
        if self._stream:
            self._stream.close()
        self._stream, self._words_sent = None, 0

    def policy(self) -> Action:
        """SimulEval reads one more word before every call, so all that is ready goes in one write."""
        stream = self._stream = self._stream or self._open_stream()
        words, is_finished = self.states.source, self.states.source_finished
        stream.send_words(words[self._words_sent :], final=is_finished)
        self._words_sent = len(words)
        text = " ".join(event.text.strip() for event in stream.drain() if isinstance(event, Delta))
        return WriteAction(text, finished=is_finished) if text or is_finished else ReadAction()

    def _open_stream(self) -> LocalStream:
        args = self.args
        return self._translator.stream(
            args.to,
            source=args.source_language,
            k=args.k,
            policy=getattr(args, "policy", "wait-k"),
            backward_weight=args.backward_weight,
            segment="manual",
        )
