"""`between=en,de`, with stand-ins that translate into capitals."""

import json
from contextlib import ExitStack
from queue import SimpleQueue

import httpx
import pytest
from typer.testing import CliRunner

import abreast_client
from abreast import Correction, Delta, Done, InputError, Segment
from abreast.cli import app
from abreast.options import StreamOptions
from abreast.pipeline.events import Draft, Heard, Refused
from abreast.pipeline.resume import Committed, Resume
from abreast.speech.recognition.turns import Turns
from abreast_client import AbreastError, Client
from abreast_models.config import LanguagePair
from tests.support.remote import Hasty, Shouter, engine_with
from tests.support.running import PATIENCE, segments, serving_here, until
from tests.support.sockets import open_socket, receive, receive_until, refusal, send
from tests.support.speech import spoken, tiny_recognizer

ASKED, ANSWERED = "Where is the station?", "Der Bahnhof ist dort drüben."


def pair(name):
    return LanguagePair(**dict(zip(["source", "target"], name.split("-"), strict=True)))


@pytest.fixture(scope="module")
def engine(tiny_bundle):
    with engine_with(tiny_bundle, *(Hasty(pair(x)) for x in ["en-de", "de-en", "en-fr", "de-fr"])) as engine:
        yield engine


@pytest.fixture(scope="module")
def url(engine):
    with serving_here(engine) as server:
        yield server.url


def talk(engine, turns, resume=None, **options):
    """A turn is a text, or the arguments of a correction."""
    queue, resume = SimpleQueue(), resume or Resume()
    options = StreamOptions.parse({"between": "en,de", "idle_flush_ms": 0} | options)
    stream = engine.open_stream(options, queue.put, resume=resume)
    for turn in turns[resume.point.message :]:
        stream.send_text(turn, final=True) if isinstance(turn, str) else stream.correct(*turn)
    stream.end()
    return list(iter(lambda: queue.get(timeout=PATIENCE), Done()))


def ways(events):
    return [f"{each.source_language}-{each.language}" for each in segments(events)]


def test_each_turn_is_translated_into_the_other_language(engine):
    events = talk(engine, [ANSWERED, ASKED, "Thank you very much. That is very kind.", ANSWERED])
    assert ways(events) == ["de-en", "en-de", "en-de", "en-de", "de-en"]
    for segment in segments(events):
        deltas = [each for each in events if isinstance(each, Delta) and each.segment == segment.segment]
        assert "".join(each.text for each in deltas) == segment.text == segment.source.upper()
        assert {each.language for each in deltas} == {segment.language}


@pytest.mark.parametrize("before", [ASKED, ANSWERED])
def test_a_single_word_has_its_own_language_whoever_spoke_before(engine, before):
    words = {"en-de": ["Yes.", "No.", "Thanks!", "Why?"], "de-en": ["Ja.", "Nein.", "Danke!", "Warum?"]}
    for way, turns in words.items():
        assert ways(talk(engine, [each for turn in turns for each in (before, turn)]))[1::2] == [way] * 4


@pytest.mark.parametrize("answer", ["1.500", "OK", "👍"])
def test_a_turn_that_shows_no_language_is_taken_for_the_other_persons(engine, answer):
    assert ways(talk(engine, [ASKED, answer])) == ["en-de", "de-en"]
    assert ways(talk(engine, [ANSWERED, answer])) == ["de-en", "en-de"]
    assert set(ways(talk(engine, [f"{ANSWERED} {answer}"]))) == {"de-en"}, "it is the same turn"


def test_a_source_says_who_is_speaking_so_that_nothing_is_guessed(engine):
    assert ways(talk(engine, ["Links.", ASKED], source="DE")) == ["de-en", "de-en"]


def test_a_third_language_is_flagged(engine):
    (segment,) = segments(talk(engine, ["Je voudrais acheter un billet pour demain matin."]))
    assert "wrong_source_language" in segment.warnings


def test_a_glossary_holds_in_both_directions(engine):
    glossary = {"keynote": "Eröffnungsrede", "Rose Hill": None, "Bahn": {"en": "rail"}}
    turns = ["The keynote is at Rose Hill.", "Die Eröffnungsrede ist in Rose Hill, nahe der Bahn."]
    turns.append("Ich mag das Wort keynote nicht.")
    assert [each.text for each in segments(talk(engine, turns, glossary=glossary))] == [
        "THE Eröffnungsrede IS AT Rose Hill.",
        "DIE keynote IST IN Rose Hill, NAHE DER rail.",
        "ICH MAG DAS WORT KEYNOTE NICHT.",
    ]


@pytest.mark.parametrize("source", [None, "de"])
def test_a_correction_can_move_a_turn_to_the_other_language_but_not_to_a_third(engine, source):
    turns = [ANSWERED, (0, "Gift", "en"), (0, "Gift", "de"), (0, "Merci", "fr")]
    *_, english, german, third = talk(engine, turns, source=source)
    assert [(each.source_language, each.language) for each in (english, german)] == [
        ("en", "de"),
        ("de", "en"),
    ]
    assert isinstance(third, Refused)
    assert "between en and de, not 'fr'" in str(third.error)


def test_a_second_look_and_a_draft_are_in_their_turns_language(engine):
    events = talk(engine, ["This is not the station.", ANSWERED], second_look=True)
    (look,) = (each for each in events if isinstance(each, Correction))
    assert (look.text, look.source_language, look.language) == ("THIS IS NEVER THE STATION.", "en", "de")

    queue = SimpleQueue()
    stream = engine.open_stream(StreamOptions(between="en,de", drafts=True, idle_flush_ms=0), queue.put)
    stream.send_words("Ich möchte wirklich gerne wissen")
    stream.send_partial("wo")
    assert until(queue, Draft)[-1].language == "en"
    stream.close()


def test_resuming_after_any_event_changes_nothing(engine):
    turns = [ASKED, "12", "13", f"{ANSWERED} Ja. OK", "OK"]
    whole, resume = talk(engine, turns, k=1), Resume()
    assert ways(whole)[:3] == ["en-de", "de-en", "en-de"]
    for count, event in enumerate(whole, 1):
        if isinstance(event, Segment):
            resume = Resume(event.resume)
        else:
            resume = resume._replace(committed=(*resume.committed, Committed(event.text, event.read)))
        rest = talk(engine, turns, resume, k=1)
        assert [(each, each.language) for each in rest] == [(each, each.language) for each in whole[count:]]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        *(({"between": x}, "two different languages") for x in ["", "en", "en,", "en,de,fr", "en,en-GB", 7]),
        ({"between": "zh-Hans,zh-Hant"}, "two different languages"),
        ({"between": "en,de", "target": "de"}, "either target or between"),
        ({"between": "en,de", "source": "fr"}, "source must be one of the two"),
        ({"between": "en,xx"}, "unsupported target language 'xx'"),
        ({"between": "en,fr"}, "unsupported source language 'fr'"),
        ({"target": None}, "target: Field required"),
    ],
)
def test_wrong_options_are_refused_before_anyone_speaks(engine, options, problem):
    with pytest.raises(InputError, match=problem):
        engine.open_stream(StreamOptions.parse(options), print)


def test_only_a_stream_can_be_a_conversation(url):
    answer = httpx.post(f"{url}/v1/translate", json={"text": ["a"], "target": "de", "between": "en,de"})
    assert "unknown option 'between'" in answer.text
    assert refusal(open_socket(url, "between=en")) == ("invalid_option", 1008)
    with Client(url) as client, pytest.raises(AbreastError, match="target"), client.stream():
        pass


def test_the_command_takes_a_conversation_and_a_table_of_terms(url, tmp_path):
    (tmp_path / "talk.txt").write_text(f"{ASKED}\n{ANSWERED}\n", encoding="utf-8")
    (tmp_path / "terms.csv").write_text("German;English\nBahnhof;station\n", encoding="utf-8")
    files = [tmp_path / "talk.txt", "--glossary", tmp_path / "terms.csv", "-o", f"{tmp_path}/"]
    command = ["stream", url, *map(str, files)]
    result = CliRunner().invoke(app, [*command, "--between", "en,de"])
    assert result.exit_code == 0, result.output
    written = (tmp_path / "talk.en+de.txt").read_text(encoding="utf-8")
    assert written == "WHERE IS THE Bahnhof?\nDER station IST DORT DRÜBEN.\n"
    for languages in ([], ["--to", "de", "--between", "en,de"]):
        assert "give either" in CliRunner().invoke(app, [*command, *languages]).output


def test_each_viewer_reads_it_all_in_order_in_one_language_however_slow_the_translation(tiny_bundle):
    slow = Shouter(pair("en-de"), is_held=True)
    with (
        engine_with(tiny_bundle, slow, *(Shouter(pair(x)) for x in ["de-en", "en-fr", "de-fr"])) as engine,
        serving_here(engine) as server,
        open_socket(server.url, "between=en,de&channel=desk&languages=fr") as speaker,
        ExitStack() as sockets,
    ):
        ready = receive(speaker)
        assert (ready["options"]["between"], ready["channel"]["languages"]) == (
            ["en", "de"],
            ["de", "en", "fr"],
        )
        expected = {
            "en": [ASKED, ANSWERED.upper(), "JA."],
            "de": [ASKED.upper(), ANSWERED, "Ja."],
            "fr": [ASKED.upper(), ANSWERED.upper(), "JA."],
        }
        viewers = {x: open_socket(server.url, f"language={x}", "/v1/channels/desk") for x in expected}
        for viewer in viewers.values():
            receive(sockets.enter_context(viewer))
        for turn in (ASKED, ANSWERED):
            send(speaker, "text", text=turn, final=True)
        send(speaker, "correct", segment=0, source="Ja.", language="de")
        first = receive_until(viewers["en"], "segment")
        slow.answers.set_result(None)

        own = [each for each in receive_until(speaker, "correction") if each["type"] != "delta"]
        assert [(each["text"], each["language"]) for each in own] == [
            (ASKED.upper(), "de"),
            (ANSWERED.upper(), "en"),
            ("JA.", "en"),
        ]
        for language, viewer in viewers.items():
            messages = first * (language == "en") + receive_until(viewer, "correction")
            numbers = [each["segment"] for each in messages[:-1] if "segment" in each]
            assert numbers == sorted(numbers)
            assert [each["text"] for each in messages if "source" in each and "text" in each] == expected[
                language
            ]


@pytest.mark.parametrize("channel", [None, "recorded"])
def test_a_recorded_conversation_reads_whole_in_either_language(url, channel):
    with Client(url) as client:
        with client.stream(between=["en", "de"], record=True, channel=channel) as stream:
            for turn in ("This is not it.", ANSWERED, "Links."):
                stream.send_text(turn, final=True)
            stream.correct(2, "Links.", "de")
            stream.end()
            first = next(each for each in stream if isinstance(each, abreast_client.Segment))
            assert (first.source_language, first.language) == ("en", "de")
            list(stream)

        def read(language):
            return client.export_talk(stream.ready.talk, "txt", language).split("\n")[:-1]

        assert read(None) == ["English: This is not it.", f"German: {ANSWERED}", "Links."]
        assert read("en") == ["English: This is not it.", f"German: {ANSWERED.upper()}", "LINKS."]
        assert read("de") == ["English: [?] THIS IS NEVER IT.", f"German: {ANSWERED}", "Links."]
        summary = json.loads(client.export_talk(stream.ready.talk, "json"))
        assert summary["languages"] == summary["source_languages"] == ["de", "en"]


@pytest.mark.parametrize(("share", "warnings"), [(0.9, ()), (0.05, ("wrong_source_language",))])
def test_speech_is_flagged_if_it_seems_to_be_in_neither_language(engine, monkeypatch, share, warnings):
    def shares(turns):
        yield from ()
        return {"en": share, "de": share / 1000}

    monkeypatch.setattr(Turns, "_shares", shares)
    tiny_recognizer()
    queue = SimpleQueue()
    stream = engine.open_stream(StreamOptions(between="en,de", audio="pcm16", idle_flush_ms=0), queue.put)
    stream.send_audio(spoken("We are going to the city today."))
    stream.end()
    events = until(queue, Done)
    assert {each.source_language for each in events if isinstance(each, Heard)} == {"en"}
    assert [(x.language, tuple(set(x.warnings) - {"untranslated"})) for x in segments(events)] == [
        ("de", warnings)
    ]
