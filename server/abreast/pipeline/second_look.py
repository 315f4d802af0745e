"""A second look at a finished segment: if the whole source speaks against it, it is translated again."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from abreast.decoding.interface import Review
from abreast.pipeline.events import Correction, Segment
from abreast.pipeline.route import Route
from abreast.pipeline.translation import along_route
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
        is_regretted = "negation" in live.warnings  # A model finds a reversed sentence likely too.
        for review in reviews:
            is_regretted = is_regretted or (yield from review())
        if not is_regretted:
            return None
        whole, _ = yield from self._translate(self.route.for_whole_sentences())
        # Where a model writes nothing, the source stands in for its translation.
        if whole.text in (live.text, live.source, "") or len(whole.warnings) > len(live.warnings):
            return None
        content = live.source, whole.text, self.route.pair.source, whole.warnings
        return Correction(number, *content, second_look=True, language=self.route.language)

    def _translate(self, route: Route) -> Steps[tuple[Segment, Sequence[Review]]]:
        with closing(along_route(route, warn=True, earlier=self.earlier)) as chain:
            segment = (yield from chain.feed(*self.reads))[-1].segment
            assert segment
            return segment, chain.reviews()
