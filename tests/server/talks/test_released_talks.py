"""A database that release 0.1.0 recorded, beside what it exported. None is remade."""

import json
import shutil
from pathlib import Path

import psycopg
import pysubs2
import pytest

from abreast.talks.address import locate
from tests.support.talks import Speaker, exported, lines, talks_api

RELEASED = Path(__file__).parents[2] / "formats/talks/1"
KEY = {"Authorization": "Bearer the-old-key"}


@pytest.fixture
def released(database):
    """Fills the database, and returns its folder in `RELEASED`."""
    if isinstance(path := locate(database), Path):
        path.parent.mkdir()
        shutil.copy(RELEASED / "sqlite/talks.sqlite", path)
        return RELEASED / "sqlite"
    with psycopg.connect(database) as connection:
        connection.execute((RELEASED / "postgresql/talks.sql").read_bytes())
    return RELEASED / "postgresql"


def only_as_in(old, new):
    """Without the fields that have been added since."""
    if isinstance(old, dict):
        return {name: only_as_in(each, new[name]) for name, each in old.items()}
    return [only_as_in(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def assert_same_cues(*files):
    """That release placed a cut inside a sentence by counting words, and this one goes by their lengths."""
    for new, old in zip(*map(pysubs2.SSAFile.from_string, files), strict=True):
        assert new.text == old.text
        assert (new.start, new.end) == pytest.approx((old.start, old.end), abs=500)


def test_every_talk_is_listed_and_exported_as_it_was(translator, database, released):
    answers = json.loads((released / "answers.json").read_bytes())
    for _ in ("migrating", "migrated"):
        with talks_api(translator.engine, database, api_key=["the-old-key"]) as api:
            for path, old in answers.items():
                response = api.get(path, headers=KEY)
                if "format=srt" in path or "format=vtt" in path:
                    assert_same_cues(response.text, old)
                else:
                    assert (response.text if "txt" in path else only_as_in(old, response.json())) == old
            listed = api.get("/v1/talks", headers=KEY).json()["talks"]
            assert [(each["gaps"], each["unfinished"]) for each in listed] == [(0, False)]


def test_an_old_talk_can_be_continued_corrected_and_deleted(translator, database, released):
    with talks_api(translator.engine, database) as api:
        (talk,) = [each["id"] for each in api.get("/v1/talks").json()["talks"]]
        stream = exported(api, talk)["segments"][0]["stream"]
        assert Speaker(api, talk, stream, at=2).say("Slip.").clear().say("Three.").end().problems == []
        assert (
            api.patch(f"/v1/talks/{talk}/segments/{stream}/0", json={"source": "First."}).status_code == 200
        )
        assert lines(api, talk) == ["First.", "Two.", "Three."]
        assert api.delete(f"/v1/talks/{talk}").status_code == 204
        assert api.get("/v1/talks").json() == {"talks": []}
