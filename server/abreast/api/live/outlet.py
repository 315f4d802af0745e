"""Where a stream's events go: to the record first, then to viewers, and last to the speaker."""

from collections.abc import Sequence
from time import perf_counter

from abreast.api.channels import Publisher
from abreast.api.live import messages
from abreast.api.live.messages import Message
from abreast.api.operations.metrics import Metrics
from abreast.pipeline.events import Correction, Delta, Done, Drained, Event, Failed, Flushed, Refused, Segment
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
        self.words = 0

    async def announce(self, pair: LanguagePair, event: Event) -> Message | None:
        """Returns the speaker's message for the event, if there is one."""
        is_own, publisher = pair is self._own, self._publisher
        match event:
            case Delta() if publisher:
                await publisher.publish(pair, event)
            case Segment() | Correction():
                if self._recorder:
                    await self._recorder.keep(self._own.source, {pair.target: event})
                if publisher:
                    await publisher.publish(pair, event)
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
