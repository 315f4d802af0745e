"""A language model's server: sends it requests from a thread of their own, and knows whether it is up."""

import asyncio
import logging
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext
from time import monotonic
from typing import get_args

from abreast.decoding.remote.exchange import Abilities, Answer, Reason, RemoteError
from abreast.decoding.remote.probe import TRIAL, find_abilities
from abreast.decoding.remote.prompt import Prompt
from abreast.registry.settings import LanguageModelSettings

BATCH_SECONDS = 30
"""The time-out for work that no audience waits for."""
_QUICK_PROBE_SECONDS = 5
_PATIENT_PROBE_SECONDS = 60
"""They take turns. A connection may be dead for good, but Ollama stops loading a model if a client leaves."""
PAUSE_SECONDS = 1.0
_MOST_PAUSES = 60
"""The wait before a probe doubles up to this, while the server fails again soon after each."""

logger = logging.getLogger(__name__)


class LanguageModel:
    REASONS: tuple[Reason, ...] = get_args(Reason)

    def __init__(self, settings: LanguageModelSettings) -> None:
        from abreast.decoding.remote.client import ChatClient  # `openai` takes a second to import.

        assert settings.llm_url
        assert settings.llm_model
        self.name, self.live_seconds = settings.llm_model, settings.llm_timeout_seconds
        self.is_live_model = settings.llm_role == "live"
        self.abilities: Abilities | None = None
        self.observers: list[Callable[[str, float], None]] = []
        """Each is told of a request's outcome and its seconds: `ok`, `cancelled` or one of `REASONS`."""
        self.fallback_observers: list[Callable[[Reason], None]] = []
        """Each is told why, whenever a segment goes without the model."""
        self._client = ChatClient(settings.llm_url, self.name, settings.llm_key)
        self._outages: dict[bool, RemoteError | None] = {True: None, False: None}
        """For live work and for other work. A server may be too slow for the first alone."""
        self._down_since = self._answered_at = -math.inf
        self._logged: set[str] = set()
        self._batch_slots = asyncio.Semaphore(settings.llm_batch_requests)
        self._is_probed, self._has_failed, self._is_closed = (asyncio.Event() for _ in range(3))
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="abreast-language-model", daemon=True)
        self._thread.start()

    @property
    def is_up(self) -> bool:
        """Whether it has answered, and does so quickly enough for live streams."""
        return self._is_probed.is_set() and not self._outages[True]

    @property
    def may_be_back_soon(self) -> bool:
        """Whether it is in an outage that has only just begun, after it had answered."""
        return bool(self._outages[False]) and monotonic() < self._down_since + BATCH_SECONDS

    def require_up(self, is_live: bool) -> None:
        """During an outage nothing is sent but probes, so a stream waits for a dead server only once."""
        if outage := self._outages[is_live]:
            raise RemoteError(outage.reason, str(outage))

    def ask(self, prompt: Prompt, since: float | None) -> Future[Answer]:
        """Live work's time runs from `since`. Cancelling closes the connection, which stops the model."""
        return asyncio.run_coroutine_threadsafe(self._ask(prompt, since), self._loop)

    def count_fallback(self, error: RemoteError) -> None:
        for observer in self.fallback_observers.copy():
            observer(error.reason)
        self._log(error)

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._is_closed.set)
            if threading.current_thread() is not self._thread:  # The garbage collector may call this.
                self._thread.join()

    def _run(self) -> None:
        async def until_closed() -> None:
            watching = asyncio.create_task(self._watch())
            await self._is_closed.wait()
            watching.cancel()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(until_closed())
            runner.run(self._client.close())

    async def _ask(self, prompt: Prompt, since: float | None) -> Answer:
        is_live = since is not None
        seconds = self.live_seconds if is_live else max(self.live_seconds, BATCH_SECONDS)
        # A large file must not fill the server's queue, in which live words would then wait.
        async with nullcontext() if is_live else self._batch_slots:
            self.require_up(is_live)
            started, outcome = monotonic(), "cancelled"
            try:
                answer = await self._complete(prompt, None, seconds, since)
                outcome, self._answered_at = "ok", monotonic()
            except RemoteError as error:
                outcome = error.reason
                # One straggler among many answers must not take the model from every stream.
                others_succeed = self._answered_at > max(started, monotonic() - seconds / 2)
                if error.is_outage and (error.reason == "rate_limited" or not others_succeed):
                    self._note_outage(error, only_live=is_live and error.reason == "timeout")
                raise
            finally:
                for observer in self.observers:
                    observer(outcome, monotonic() - started)
        return answer

    async def _complete(
        self, prompt: Prompt, abilities: Abilities | None, seconds: float, since: float | None = None
    ) -> Answer:
        try:
            async with asyncio.timeout_at((since or monotonic()) + seconds) as limit:
                if not abilities:
                    await self._is_probed.wait()
                    self.require_up(since is not None)
                    abilities = self.abilities
                    assert abilities
                most = prompt.most_characters(abilities)
                answer = await self._client.complete(prompt.body(abilities), most, limit, seconds)
        except TimeoutError:
            raise RemoteError("timeout", f"it took more than {seconds:g} seconds") from None
        except RemoteError:
            raise
        except Exception as error:  # Whatever it is, streams go on, and so do the probes.
            raise RemoteError("error", f"a request failed with {type(error).__name__}") from None
        return _without_echo(answer, prompt.prefill) if abilities.continues else answer

    def _note_outage(self, error: RemoteError, only_live: bool) -> None:
        if self._is_probed.is_set() and not self._outages[False]:
            self._down_since = monotonic()
        self._outages |= dict.fromkeys([True] if only_live else [True, False], error)
        self._has_failed.set()

    async def _watch(self) -> None:
        pauses, is_patient = 1, True
        while True:
            await self._probe(_PATIENT_PROBE_SECONDS if is_patient else _QUICK_PROBE_SECONDS)
            self._is_probed.set()
            probed_at, answers = monotonic(), not self._outages[False]
            is_patient = not is_patient and bool(self._outages[True])
            if not self._outages[True]:
                self._has_failed.clear()
                await self._has_failed.wait()
            if not answers or monotonic() - probed_at > _MOST_PAUSES * PAUSE_SECONDS:
                pauses = 1
            retry_after = max(outage.retry_after for outage in self._outages.values() if outage)
            await asyncio.sleep(max(pauses * PAUSE_SECONDS, retry_after))
            pauses = min(2 * pauses, _MOST_PAUSES)

    async def _probe(self, seconds: float) -> None:
        async def ask(prompt: Prompt, abilities: Abilities) -> Answer:
            return await self._complete(prompt, abilities, max(self.live_seconds, seconds))

        # One that was gone may have come back with another model.
        is_new = any(outage and outage.reason == "unreachable" for outage in self._outages.values())
        try:
            if is_new or not self.abilities:
                self.abilities = await find_abilities(ask)
            started = monotonic()
            await ask(TRIAL, self.abilities)
        except RemoteError as error:
            outage = error if error.is_outage else RemoteError("error", str(error))
            self._note_outage(outage, only_live=error.reason == "timeout" and seconds < BATCH_SECONDS)
            self._log(outage)
            return
        slow = RemoteError("timeout", f"it took more than {self.live_seconds:g} seconds")
        self._outages = {True: slow if monotonic() - started > self.live_seconds else None, False: None}
        if self._logged and not self._outages[True]:
            self._logged.clear()
            logger.info("The language model %s answers again", self.name)

    def _log(self, error: RemoteError) -> None:
        """Each problem once, until the server has recovered."""
        if (problem := str(error)) not in self._logged:
            self._logged.add(problem)
            what = "is unavailable" if error.is_outage else "failed on a segment"
            logger.warning("The language model %s %s: %s", self.name, what, problem)


def _without_echo(answer: Answer, prefill: str) -> Answer:
    """Some servers send the prefill back before the new text."""
    echoed = len(prefill) if answer.text.startswith(prefill) else 0
    doubts = {at - echoed: doubt for at, doubt in answer.doubts.items()}
    return answer._replace(text=answer.text[echoed:], doubts=doubts, continues=True)
