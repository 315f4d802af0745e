"""The chain of stages that takes one segment along a route, from its reads to the text that they commit."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from abreast.decoding.interface import Unread
from abreast.pipeline.chain import Chain
from abreast.pipeline.resume import Committed
from abreast.pipeline.route import Hop, Route
from abreast.pipeline.stages.caption import CaptionStage
from abreast.pipeline.stages.commit import Commit, CommitStage
from abreast.pipeline.stages.decode import DecodeStage
from abreast.pipeline.stages.fallback import FallbackStage
from abreast.pipeline.stages.pivot import PivotStage
from abreast.pipeline.stages.protect import ProtectStage
from abreast.pipeline.stages.regroup import RegroupStage
from abreast.pipeline.stages.restore import RestoreStage
from abreast.pipeline.stages.retry import RetryStage
from abreast.pipeline.stages.share import SharedHop, ShareStage
from abreast.scheduling.tasks import Steps
from abreast.text.segmenting.segmenter import Read

Translation = Chain[Read, Commit]


def through_hop(
    hop: Hop,
    warn: bool = False,
    committed: Sequence[Committed] = (),
    earlier: Sequence[tuple[str, str]] = (),
    unread: Callable[[], Unread] = lambda: "nothing",
) -> Translation:
    """`committed` is text that the translation must begin with. `earlier` is its context."""
    translate_whole = partial(_translate_whole, hop)
    return (
        Chain(ProtectStage(hop, translate_whole))
        .then(DecodeStage(hop.backend, committed, earlier, unread))
        .then(RestoreStage(hop.backend))
        .then(RetryStage(hop.backend, translate_whole))
        .then(CommitStage(hop.backend, warn))
    )


def along_route(
    route: Route,
    warn: bool = False,
    committed: Sequence[Committed] = (),
    earlier: Sequence[tuple[str, str]] = (),
    shared: SharedHop | None = None,
    unread: Callable[[], Unread] = lambda: "nothing",
) -> Translation:
    """With `shared`, other routes begin with the same hop, and it runs once for all."""
    chain: Translation
    if route.standby:
        make_chain = partial(along_route, warn=warn, earlier=earlier, unread=unread)
        return Chain(FallbackStage(route, lambda way, begun: make_chain(way, committed=begun), committed))
    if not route.hops:
        chain = Chain(CaptionStage(route, warn, committed))
    elif shared:
        chain = Chain(ShareStage(shared))
    elif len(route.hops) == 1:
        chain = through_hop(route.hops[0], warn, committed, earlier, unread)
    else:
        chain = through_hop(route.hops[0], warn)
    if len(route.hops) > 1:
        chain = chain.then(PivotStage(route.hops[1], through_hop, warn, committed))
    return Chain(RegroupStage(route.splitter())).then(chain) if route.regroups else chain


def _translate_whole(hop: Hop, reads: Sequence[Read]) -> Steps[str]:
    with closing(through_hop(hop.for_whole_sentences())) as chain:
        return "".join(commit.text for commit in (yield from chain.feed(*reads)))
