"""A channel as subtitles for HLS players."""

import re
from contextlib import ExitStack
from datetime import datetime
from itertools import pairwise

import av
import httpx
import pysubs2
import pytest

from abreast.api.channels.hls import Rendition, write_playlist, write_segment
from abreast.channels.events import ChannelCorrection, ChannelDelta, ChannelSegment, Published
from abreast.channels.timeline import Timeline
from abreast_client import Client, Done, Flushed, Segment
from tests.support.databases import redis_server
from tests.support.recordings import encoded, silence
from tests.support.running import PATIENCE, eventually, serving_here

NOON = 1_800_000_000


def timeline_of(*entries):
    timeline = Timeline()
    for at, caption in entries:
        timeline.add(Published("sitting", None, caption, NOON + at))
    return timeline


def segment(number, text, **more):
    return ChannelSegment("host", "en", number, text, "source", **more)


def cues(timeline, seconds=30):
    """Those of the first seconds, joined where a segment's end has cut one."""
    found, rendition = [], Rendition(origin=NOON)
    for number in range(NOON // 2, (NOON + seconds) // 2):
        for cue in pysubs2.SSAFile.from_string(write_segment(timeline, number, rendition), "vtt"):
            assert 2000 * (number - NOON // 2) <= cue.start < cue.end <= 2000 * (number + 1 - NOON // 2)
            if found and found[-1][1:] == [cue.start, cue.plaintext]:
                found[-1][1] = cue.end
            else:
                found.append([cue.start, cue.end, cue.plaintext])
    return found


def test_words_appear_when_they_were_committed_and_clear_after_a_silence():
    deltas = [(at, ChannelDelta("host", "en", 0, text, at)) for at, text in ((1, "Good"), (3, " morning."))]
    assert cues(timeline_of(*deltas, (3, segment(0, "Good morning.")), (5, segment(1, "Hello.")))) == [
        [1000, 3000, "Good"],
        [3000, 5000, "Good morning."],
        [5000, 9000, "Good morning.\nHello."],
        [9000, 11000, "Hello."],
    ]


def test_each_line_of_a_sentence_that_comes_all_at_once_can_be_read():
    text = " ".join(f"word{number:02}" for number in range(40))
    found = cues(timeline_of((0, segment(0, text))))
    assert max(len(line) for *_, shown in found for line in shown.split("\n")) <= 42
    assert max(shown.count("\n") for *_, shown in found) == 1
    assert (
        min(sum(end - start for start, end, shown in found if word in shown) for word in text.split()) > 1400
    )


def test_corrections_withdrawals_and_doubts_are_shown():
    timeline = timeline_of(
        (0, segment(0, "A horse.")),
        (10, segment(1, "Secret.")),
        (20, segment(2, "Yes.", warnings=("negation",))),
        (21, ChannelCorrection("host", "en", 0, "A fine house.", "source")),
        (21, ChannelCorrection("host", "en", 1, "", "")),
    )
    assert [text for start, end, text in cues(timeline) if end - start > 1000] == [
        "A fine house.",
        "Yes. (?)",
    ]


def test_users_text_stays_text():
    written = write_segment(timeline_of((-3, segment(0, "<b>\n\n0 --> 1 &"))), NOON // 2, Rendition())
    assert written.split("\n")[4].replace("\u2060", "") == "&lt;b&gt; 0 --&gt; 1 &amp;"
    assert written.count("\n") == 6


def test_old_sentences_are_forgotten():
    timeline = timeline_of(*((10 * number, segment(number, "Hello.")) for number in range(100)))
    assert (timeline.shown_at(NOON + 700), timeline.shown_at(NOON + 850)) == ((), ("Hello.",))


@pytest.mark.parametrize("seconds", [1, 6, 12])
def test_playlists_follow_the_rfc(seconds):
    rendition, end = Rendition(seconds=seconds, token="a b\n#"), NOON // seconds
    earlier, later = (write_playlist(each, rendition).splitlines() for each in (end, end + 1))
    head = ["#EXTM3U", "#EXT-X-VERSION:3", f"#EXT-X-TARGETDURATION:{seconds}"]
    assert earlier[:3] == later[:3] == head
    assert int(later[3].removeprefix("#EXT-X-MEDIA-SEQUENCE:")) == int(earlier[3].split(":")[1]) + 1
    assert earlier[7:] == later[4:-3]  # It changes only at its two ends.
    dates = [datetime.fromisoformat(line.split(":", 1)[1]).timestamp() for line in earlier[4::3]]
    assert len(dates) >= 3
    assert {b - a for a, b in pairwise([*dates, NOON])} == {seconds}
    assert set(earlier[5::3]) == {f"#EXTINF:{seconds}.000,"}
    assert re.fullmatch(rf"captions/{end - 1}\.vtt\?(seconds=\d+&)?token=a\+b%0A%23", earlier[-1])


@pytest.mark.parametrize(
    ("origin", "header"),
    [
        (NOON - 10.5, "MPEGTS:945000,LOCAL:00:00:10.500"),
        (NOON - 100_000, f"MPEGTS:{9_000_000_000 - 2**33},LOCAL:01:15:56.282"),
    ],
)
def test_a_segment_is_mapped_to_the_videos_clock_which_wraps(origin, header):
    written = write_segment(Timeline(), NOON // 2, Rendition(origin=origin))
    assert written == f"WEBVTT\nX-TIMESTAMP-MAP={header}\n\n"


@pytest.fixture(params=["one process", "replicas"])
def urls(request, tiny_translator, tmp_path_factory):
    """The speaker's and the player's."""
    with ExitStack() as running:
        shared = {}
        if request.param == "replicas":
            shared = {"redis_url": running.enter_context(redis_server(tmp_path_factory.mktemp("r")))}
        servers = [
            running.enter_context(serving_here(tiny_translator.engine, api_key=["own", "rival"], **shared))
            for _ in range(1 + len(shared))
        ]
        yield servers[0].url, servers[-1].url


def say(stream, text):
    stream.send_text(text, final=True)
    next(event for event in stream if isinstance(event, Segment))


def test_a_player_sees_what_a_viewer_would_and_no_more(urls):
    stage, hall = urls

    def played(token=None, key=None):
        """With the segment that is not complete yet."""
        query = {"seconds": 6} | ({"token": token} if token else {})
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        answer = http.get("room/captions.m3u8", params=query, headers=headers)
        if answer.is_error:
            return answer.json()["error"]["code"]
        assert answer.headers["cache-control"] == "no-store"
        names = re.findall(r"^captions.*", answer.text, re.MULTILINE)
        names.append(re.sub(r"\d+", lambda number: str(int(number[0]) + 1), names[-1], count=1))
        return "".join(http.get(f"room/{name}", headers=headers).raise_for_status().text for name in names)

    with Client(stage, api_key="own") as client, httpx.Client(base_url=f"{hall}/v1/channels/") as http:
        http.timeout = PATIENCE
        with client.stream("en", source="en", channel="room") as closed:
            token = closed.ready.channel["viewer_token"]
            say(closed, "Testing.")
            eventually(lambda: "Testing." in played(token))
            closed.clear()
            next(event for event in closed if isinstance(event, Flushed))
            say(closed, "Secret.")
            assert "Testing." not in eventually(lambda: "Secret." in (text := played(token)) and text)
            assert (played(), "-->" in played(key="rival")) == ("unauthorized", False)
            assert http.get(f"room/captions/{NOON}.vtt", params={"token": token}).status_code == 404
            assert http.get("other/captions.m3u8", params={"token": token}).status_code == 403
            closed.end()
            assert isinstance(list(closed)[-1], Done)
        assert "-->" not in played(token) + played(key="own")
        with client.stream("en", source="en", channel="room") as public:
            say(public, "Welcome.")
            assert "Secret." not in eventually(lambda: "Welcome." in (text := played(key="own")) and text)
            assert played(token) == "sitting_over"


def test_ffmpeg_plays_it_beside_a_programme(tiny_translator, tmp_path):
    (tmp_path / "sound.ts").write_bytes(encoded(silence(3), "mpegts", "aac"))
    (tmp_path / "sound.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nsound.ts\n#EXT-X-ENDLIST\n"
    )
    with (
        serving_here(tiny_translator.engine) as server,
        Client(server.url) as client,
        client.stream("en", source="en", channel="room") as stream,
    ):
        (tmp_path / "main.m3u8").write_text(
            '#EXTM3U\n#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="captions",NAME="English",'
            f'URI="{server.url}/v1/channels/room/captions.m3u8?seconds=3&language=en"\n'
            '#EXT-X-STREAM-INF:BANDWIDTH=1,SUBTITLES="captions"\nsound.m3u8\n'
        )

        def played():
            say(stream, "Welcome.")
            options = {"protocol_whitelist": "file,http,tcp", "strict": "experimental"}
            with av.open(str(tmp_path / "main.m3u8"), options=options, timeout=PATIENCE) as player:
                player.streams.subtitles[0].discard = av.stream.Discard.default
                return next(
                    (bytes(x) for x in player.demux() if x.size and x.stream.type == "subtitle"), None
                )

        assert set(eventually(played).split()) == {b"Welcome."}
