"""A live voice: a task that takes clauses off a script, has them synthesized, and gives out their sound."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import perf_counter

from abreast.errors import InputError
from abreast.pipeline.events import Unspoken, UnspokenReason, Voice
from abreast.pipeline.waiting import as_steps
from abreast.registry.pool import Lease
from abreast.registry.waiting import Waiting
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import TURN, Steps, Task, Wait, wait_for
from abreast.speech.synthesis.script import Clause, Script
from abreast.speech.synthesis.synthesizer import Synthesizer
from abreast.speech.synthesis.voices import Voices

_POLL_SECONDS = 0.1
_SKIPPED = "the voice was too far behind"


class VoiceTrack:
    def __init__(self, scheduler: Scheduler, voices: Voices, name: str, is_live: bool = True) -> None:
        self._scheduler, self._voices, self._name = scheduler, voices, name
        self._script, self._lock = Script(is_live), threading.Lock()
        self._leases: dict[str, Lease[Synthesizer]] = {}
        self._task: Task | None = None
        self._when_finished: Callable[[], None] | None = None
        self._is_silenced = False
        self.has_room: Callable[[], bool] = lambda: True
        """Whether whoever takes the sound is ready for more."""

    @property
    def synthesizers(self) -> list[Synthesizer]:
        return [lease.model for lease in list(self._leases.values())]

    @property
    def has_started(self) -> bool:
        return self._task is not None

    @property
    def silent_seconds(self) -> float:
        return perf_counter() - self._script.plays_until

    def prepare(self, languages: Sequence[str]) -> Waiting[None]:
        """Load the voices now. One that cannot be had is tried again for each clause."""
        for language in languages:
            with suppress(InputError):
                yield from self._synthesizer(language)

    def start(self, emit: Callable[[Voice | Unspoken], None], languages: Sequence[str] = ()) -> None:
        """`emit` is called on a worker's thread."""
        self._task = Task(self._run(emit, languages), lambda _: self.silence())
        self._scheduler.start(self._task)

    @contextmanager
    def editing(self) -> Iterator[Script]:
        """From any thread."""
        with self._lock:
            yield self._script
        if self._task:
            self._scheduler.wake(self._task)

    def finish(self, then: Callable[[], None]) -> None:
        """`then` follows the last sound."""
        with self.editing() as script:
            script.has_ended, self._when_finished, is_silenced = True, then, self._is_silenced
        if is_silenced:
            then()

    def silence(self) -> None:
        """Nobody listens any more, or the task has failed. The captions' end must not wait for the voice."""
        self.close()
        with self._lock:
            self._is_silenced, then = True, self._when_finished
        if then:
            then()

    def close(self) -> None:
        """It takes no lock, since the garbage collector may call it."""
        if self._task:
            self._scheduler.cancel(self._task)
        for lease in list(self._leases.values()):
            lease.release()

    def _run(self, emit: Callable[[Voice | Unspoken], None], languages: Sequence[str]) -> Steps[None]:
        yield from as_steps(self.prepare(languages))
        while True:
            while not self.has_room():
                yield Wait(perf_counter() + _POLL_SECONDS)
            with self._lock:
                clause, then = self._script.next(perf_counter()), self._when_finished
            if isinstance(clause, Clause):
                if event := (yield from self._speak(clause)):
                    emit(event)
                if not isinstance(event, Voice):  # That needed no waiting, and a long text may follow.
                    yield TURN
            elif then:
                return then()
            else:
                yield Wait(clause)

    def _speak(self, clause: Clause) -> Steps[Voice | Unspoken | None]:
        (_, segment), language = clause.line.key, clause.line.language
        if clause.is_skipped:
            return self._leave_out(clause, Unspoken(segment, clause.text, "behind", _SKIPPED, clause.end))
        try:
            synthesizer = yield from as_steps(self._synthesizer(language))
            sound = yield from wait_for(synthesizer.say(clause.text, clause.speed))
        except InputError as error:
            reason: UnspokenReason = "no_voice" if error.code == "no_voice" else "failed"
            return self._leave_out(clause, Unspoken(segment, clause.text, reason, str(error), clause.end))
        rate = synthesizer.sample_rate
        with self._lock:
            if (lag := self._script.settle(clause, len(sound) / 2 / rate, perf_counter())) is None:
                return None
        return Voice(segment, clause.text, rate, sound, language, clause.speed, round(lag, 2), clause.end)

    def _leave_out(self, clause: Clause, event: Unspoken) -> Unspoken | None:
        with self._lock:
            return None if self._script.settle(clause, 0, perf_counter()) is None else event

    def _synthesizer(self, language: str) -> Waiting[Synthesizer]:
        if language not in self._leases:
            self._leases[language] = yield from self._voices.lease(self._name, language)
        return self._leases[language].model
