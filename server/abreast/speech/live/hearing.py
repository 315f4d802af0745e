"""The recognizer that an audio stream holds, and the languages that it listens for."""

from contextlib import ExitStack
from typing import NamedTuple

from abreast.pipeline.routes import Routes
from abreast.registry.pool import Lease
from abreast.registry.waiting import Waiting
from abreast.speech.recognition import Recognizer
from abreast.speech.recognizers import Recognizers


class Hearing(NamedTuple):
    name: str
    """As clients name the recognizer."""
    lease: Lease[Recognizer]
    languages: dict[str, str]
    """Tags, by the recognizer's codes."""


def lease_hearing(recognizers: Recognizers, name: str | None, routes: Routes) -> Waiting[Hearing]:
    name, source = recognizers.find(name).name, routes[0].pair.source
    with ExitStack() as on_failure:
        on_failure.callback((lease := (yield from recognizers.lease(name))).release)
        detectable = routes.detector and lease.model.tags_by_code(routes.detector.languages)
        hearing = Hearing(name, lease, detectable or {lease.model.code_for(source): source})
        on_failure.pop_all()
    return hearing
