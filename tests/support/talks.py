"""Records talks as a connection does, but with no socket, so that a test chooses every text and failure."""

import secrets
from contextlib import contextmanager
from functools import partial

from fastapi.testclient import TestClient

from abreast import Correction, Segment
from abreast.api import create_app
from abreast.api.operations.settings import Settings
from abreast.pipeline.resume import Said
from abreast.talks.recorder import Recorder
from abreast.talks.records import Recording


@contextmanager
def talks_api(engine, database, **settings):
    app = create_app(engine, Settings(max_speakers=1, database=database, **settings))
    with TestClient(app, "http://127.0.0.1") as api:
        yield api


def exported(api, talk="talk", **query):
    response = api.get(f"/v1/talks/{talk}", params=query)
    assert response.status_code == 200, response.text
    return response.text if "format" in query else response.json()


def lines(api, talk="talk", **query):
    return exported(api, talk, format="txt", **query).splitlines()


class Speaker:
    """One connection of a stream in English. Segment N is said from second 10 N, and has words from 100 N."""

    def __init__(self, api, talk="talk", stream="stream", *, at=0, afresh=False, sitting="sitting"):
        self.problems, self._call, self._next = [], api.portal.call, at
        recording = Recording(talk, "", stream, "hall", 1e9, True, sitting, secrets.token_hex(8), 0)
        self._recorder = Recorder(api.app.state.service.archive, recording, self.problems.append)
        self._call(partial(self._recorder.begin, at, afresh=afresh, must_exist=False))

    def say(self, source, warnings=(), **texts):
        number, count = self._next, len(source.split())
        said = [Said(10 * number + at / 2, 10 * number + (at + 1) / 2, None) for at in range(count)]
        events = {
            language: Segment(number, 100 * number, source, text, "client", (), count, None, warnings)
            for language, text in (texts or {"en": source}).items()
        }
        self._call(self._recorder.keep, "en", {name: each.timed(said) for name, each in events.items()})
        self._next += 1
        return self

    def correct(self, number, source, **texts):
        events = {name: Correction(number, source, text) for name, text in (texts or {"en": source}).items()}
        self._call(self._recorder.keep, "en", events)
        return self

    def clear(self):
        self._call(self._recorder.clear, self._next)
        return self

    def end(self):
        self._call(self._recorder.end, self._next)
        return self
