"""The speaker's page makes its own subtitles, to work in an outage. They must be the server's."""

import json
import random
import re
from pathlib import Path

import pytest
from pysubs2.time import timestamp_to_ms

import abreast
from abreast.talks.pacing import SentencePacer
from abreast.text.formats.transcripts import TranscriptFormat, write_transcript
from tests.support.javascript import node_command
from tests.support.running import run

SCRIPT = Path(abreast.__file__).parent / "web/scripts/subtitles.js"
TIME = re.compile(r"(\d\d+):(\d\d):(\d\d)([.,])(\d{3})")
WRITE = """
import { json } from "node:stream/consumers";
const { code, talks, format } = await json(process.stdin);
const { writeSubtitles } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
console.log(JSON.stringify(talks.map((talk) => writeSubtitles(talk, format))));
"""
# Model-written pieces of sentences, with what goes between them.
WRITING = {
    "German": (" ", "Das|Haus|ist|klein,|und|wir|warten.|„Nein“|Straßenbahnhaltestellenüberdachungsplanung"),
    "French": (" ", "Où|est|la|gare ?|« Ici »|dit-elle\u00a0:|c'est|(tout)|pre\u0300s…|25\u202f000|–"),
    "Chinese": ("", "我们|明天|去|学校，|「好的」|。|（见下）|Wi-Fi| 2024 |𠮷|！"),
    "Japanese": ("", "今日は|がっこう|か\u3099|へ、|ｶﾞｯｺｳ|行きます。|『本』|ＡＢＣ|？"),
    "Korean": (" ", "오늘은|학교에|갑니다.|그리고,|\u1112\u1161\u11ab\u1100\u1173\u11af"),
    "Thai": ("", "วันนี้|เรา|ไป|โรงเรียน| |น้ำ|ทำงาน|ພາສາ|ខ្មែរ|မြန်မာ"),
    "Hindi": (" ", "आज|हम|विद्यालय|जाएँगे।|क्षत्रिय,|अंतर्राष्ट्रीयकरणसंबंधीकार्यक्रमोंकीसूचीबद्धताओंकेलिए"),
    "Arabic": (" ", "نذهب|اليوم،|إلى|المَدْرَسَةِ|لماذا؟|می\u200cروم|שָׁלוֹם"),
    "markup": (
        " ",
        "<b>|a<3|&amp;|{\\an8}|\\N|-->|1\n\n2|\t|👍🏽|❤️|🇩🇪|👩\u200d🔬|https://example.org/a/long/path",
    ),
}


def talk(seed, between, pieces):
    """Spoken at many speeds, pasted at once, overlapping, and with long silences."""
    rng, sentences, now = random.Random(seed), [], 0.0
    for _ in range(rng.randint(1, 8)):
        text = between.join(rng.choices(pieces, k=rng.choice([1, 3, 8, 15, 40]))).strip() or "."
        start = max(now + rng.choice([-1, 0, 0.3, 2, 5, 4000]) * rng.random(), 0)
        now = start + len(text) * rng.choice([0, 0.02, 0.08, 0.3, 1]) * rng.random()
        sentences.append({"text": text, "start": start, "end": now})
    return sentences


def milliseconds(file):
    return [timestamp_to_ms((*time[:3], time[4])) for time in TIME.findall(file)]


@pytest.mark.parametrize("kind", ["srt", "vtt"])
@pytest.mark.parametrize("writing", WRITING)
def test_the_page_writes_the_same_subtitles_as_the_server(writing, kind):
    between, pieces = WRITING[writing]
    talks = [talk(f"{kind} {seed}", between, pieces.split("|")) for seed in range(60)]
    given = json.dumps({"code": SCRIPT.read_text("utf-8"), "talks": talks, "format": kind})
    files = json.loads(run(WRITE, text=given, command=node_command(), check=True).stdout)
    for sentences, file in zip(talks, files, strict=True):
        pacer = SentencePacer()
        paced = [pacer.pace(each["text"], [(each["start"], each["end"])]) for each in sentences]
        expected = write_transcript(paced, TranscriptFormat(kind))
        assert TIME.sub(r"\4", file) == TIME.sub(r"\4", expected), sentences
        # The two languages round half a millisecond in different ways.
        assert milliseconds(file) == pytest.approx(milliseconds(expected), abs=1), sentences
