"""A second look at a finished segment: if the whole source speaks against it, it is translated again."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from abreast.decoding.interface import BackendError, Review
from abreast.pipeline.events import Correction, Segment
from abreast.pipeline.route import Route
from abreast.pipeline.translation import along_route
from abreast.pipeline.waiting import as_steps
from abreast.scheduling.tasks import Steps
from abreast.text.segmenting.segmenter import Read


class Look(NamedTuple):
    """It holds only words, so it may wait for as long as it has to."""

    route: Route
    reads: Sequence[Read]
    earlier: Sequence[tuple[str, str]]
    live: Segment | None = None
    """None if another connection wrote it. The same reads then make it again."""
    reviews: Sequence[Review] = ()
    """Those of `live`, at most one for each hop."""

    def take(self, number: int) -> Steps[Correction | None]:
        live, reviews = (self.live, self.reviews) if self.live else (yield from self._translate(self.route))
        whole = (yield from self._ask_reviewer()) or (yield from self._retranslate(live, reviews))
        # Where a model writes nothing, the source stands in for its translation.
        if (
            not whole
            or whole.text in (live.text, live.source, "")
            or len(whole.warnings) > len(live.warnings)
        ):
            return None
        content = live.source, whole.text, self.route.pair.source, whole.warnings
        return Correction(number, *content, second_look=True, language=self.route.language)

    def _ask_reviewer(self) -> Steps[Segment | None]:
        if not (reviewer := self.route.reviewer):
            return None
        try:
            return (yield from self._translate(reviewer))[0]
        except BackendError as error:
            if not self.route.standby:  # A live model's failures are counted as it writes.
                reviewer.hops[0].backend.note_failure(error)
            return None

    def _retranslate(self, live: Segment, reviews: Sequence[Review]) -> Steps[Segment | None]:
        is_regretted = "negation" in live.warnings  # A model finds a reversed sentence likely too.
        for review in reviews:
            is_regretted = is_regretted or (yield from review())
        route: Route | None = self.route
        if self.route.standby:  # Only the standby's own text has reviews, and no other is for it to replace.
            route = (yield from as_steps(self.route.standby())) if reviews else None
        return (
            (yield from self._translate(route.for_whole_sentences()))[0] if route and is_regretted else None
        )

    def _translate(self, route: Route) -> Steps[tuple[Segment, Sequence[Review]]]:
        with closing(along_route(route, warn=True, earlier=self.earlier)) as chain:
            segment = (yield from chain.feed(*self.reads))[-1].segment
            assert segment
            return segment, chain.reviews()
