"""Where a stream's events go: to the record first, then to viewers, and last to the speaker."""

from collections.abc import Sequence
from time import perf_counter

from abreast.api.channels import Publisher
from abreast.api.live import messages
from abreast.api.live.messages import Message
from abreast.api.operations.metrics import Metrics
from abreast.engine import Delta, Done, Event, Failed, Flushed, Segment
from abreast.pipeline.events import Correction, Drained, Refused
from abreast.talks.recorder import Recorder
from abreast_models.config import LanguagePair


class Outlet:
    """In that order, a cut at any moment leaves nobody with a segment that is not kept."""

    def __init__(
        self,
        metrics: Metrics,
        pairs: Sequence[LanguagePair],
        token: str,
        publisher: Publisher | None,
        recorder: Recorder | None,
    ) -> None:
        """The first of `pairs` is the speaker's own."""
        self._metrics, self._own, self._token = metrics, pairs[0], token
        self._publisher, self._recorder = publisher, recorder
        self._finished: list[tuple[LanguagePair, Segment | Correction]] = []
        """A segment comes in every other language before it comes in the speaker's."""
        self.words = 0

    async def announce(self, pair: LanguagePair, event: Event) -> Message | None:
        """Returns the speaker's message for the event, if there is one."""
        is_own, publisher = pair is self._own, self._publisher
        match event:
            case Delta() if publisher:
                await publisher.publish(pair, event)
            case Segment() | Correction():
                self._finished.append((pair, event))
                if is_own:
                    await self._keep_and_publish()
            case Flushed(clears=True):
                if self._recorder:
                    await self._recorder.clear(event.resume.segment if event.resume else 0)
                if publisher:
                    await publisher.clear()
            case Done() if publisher:
                await publisher.release()  # The speaker may be back at once.
            case Refused(error, segment):
                self._metrics.count_error(error.code)
                return messages.from_error(error) | {"segment": segment}
            case Failed(error):
                raise error
        self._metrics.for_pair(pair).observe_live(event, now := perf_counter())
        if not is_own or isinstance(event, Drained):
            return None
        if isinstance(event, Segment):
            self.words += event.source_length
        return messages.from_event(event, now, self._token)

    async def _keep_and_publish(self) -> None:
        finished, self._finished = self._finished, []
        own = finished[-1][1]
        if isinstance(own, Segment):  # Of an audio stream's languages, only the speaker's has the times.
            finished = [(pair, x.timed(own.said) if isinstance(x, Segment) else x) for pair, x in finished]
        if self._recorder:
            await self._recorder.keep(self._own.source, {pair.target: event for pair, event in finished})
        if self._publisher:
            for pair, event in finished:
                await self._publisher.publish(pair, event)
