import re

import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast import InputError
from abreast.text.formats.subtitles import Subtitles
from tests.support.documents import before_and_after, by_sentence, shout
from tests.support.running import run

SRT = """\
1
00:00:01,000 --> 00:00:02,500
{\\an8}<i>When I was a child,</i>

2
00:00:02,600 --> 00:00:05,000 X1:10 X2:20
we lived in a small house
by the sea. Thank you.

3
00:00:06,000 --> 00:00:07,000
- Why?
- <b>Good</b> morning, <font color="red">dear friend</font>
"""
VTT = """\
WEBVTT - a talk

STYLE
::cue { color: lime }

NOTE this stays

intro
00:01.000 --> 00:02.000 align:start line:0
<v Anna Lee>The house is

00:02.000 --> 00:03.000
very small

00:09.000 --> 00:10.000
♪ 1984 ♪
"""
ASS = r"""[Script Info]
; a comment, kept
Title: the orchard

[V4+ Styles]
Format: Name, Fontname
Style: Main,Liberation Sans

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,Main,,0,0,0,,check this line
Dialogue: 0,0:00:01.00,0:00:03.00,Main,Ida,0,0,0,,{\fnA B}«Apples, pears,»\N«and» {\i1}«plums»{\i0} «grow»
Dialogue: 1,0:00:02.00,0:00:04.00,Sign,,0,0,0,,{\p1}m 0 0 l 9 9{\p0}
Dialogue: 0,0:00:05.00,0:00:06.00,Main,Ben,0,0,0,fade,\h«Walk» 10\h«km»{ask the editor}\n«today.»
Dialogue: 0,0:00:03.00,0:00:04.00,Main,Ida,0,0,0,,«near the barn»

[Fonts]
fontname: old.ttf
"""
ROLLING = """\
WEBVTT

00:01.000 --> 00:03.000 align:start position:0%
\x20
«the»<00:01.500><c> «train»</c><00:02.000><c> «leaves»</c>

00:03.000 --> 00:03.010 align:start position:0%
«the train leaves»
\x20

00:03.010 --> 00:09.000 align:start position:0%
«the train leaves»
«at»<00:04.000><c> «noon»</c>

00:09.000 --> 00:11.000 align:start position:0%
«at noon»
«every day»
"""
LOOSE = """\
1
00:00:01 --> 00:00:03
«Doors open»

«Bring a coat.»
\t
«Open» 9:30 --> 10:00
2019 -> 2020

2

0:00:04,5-->0:00:06:250
9:30 -> 10:00 «daily»
\ufeff3
00:07 --> 00:08
«Note the time.»
"""
LOOSE_VTT = """\
WEBVTT

00:01.000 --> 00:02.000
«Doors open.»

«Bring a coat.»

NOTE the second
paragraph stays

second cue
00:03 --> 00:04
\x20
«Thank you.»
"""


def rendered(text, translate):
    subtitles = Subtitles(text, "file")
    return subtitles.render(by_sentence(translate)(subtitles.texts))


def srt(*cues):
    """Each cue is its start, its end and its text."""
    return "".join(
        f"{number}\n00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{text}\n\n"
        for number, (start, end, text) in enumerate(cues, 1)
    )


def ass(*texts):
    events = (
        f"Dialogue: 0,0:00:0{at}.00,0:00:0{at + 1}.00,Main,,0,0,0,,{text}\n" for at, text in enumerate(texts)
    )
    return "[Script Info]\n\n[Events]\n" + "".join(events)


def texts(file):
    return Subtitles(file, "file").texts


@pytest.mark.parametrize("text", [SRT, VTT, SRT.replace("\n\n", "\n")])
def test_translating_nothing_gives_the_file_back(text):
    assert rendered(text, str) == text


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("marked", [ASS, ROLLING, LOOSE, LOOSE_VTT], ids=["ass", "rolling", "srt", "vtt"])
def test_all_the_words_change_and_nothing_else(marked, end):
    source, expected = before_and_after(marked.replace("\n", end))
    assert rendered(source, shout) == expected


def test_dialogue_is_read_in_the_order_of_time_and_by_speaker():
    assert texts(before_and_after(ASS)[0]) == [
        "Apples, pears, and <x>plums</x> grow near the barn",
        "Walk 10 km today.",
    ]


def test_a_script_names_its_own_columns():
    source, expected = before_and_after(
        "[Script Info]\n[Events]\nFormat: Marked, End, Start, Text\n"
        "Dialogue: Marked=0,0:00:02,0:00:01,«Yes, go.»"
    )
    assert rendered(source, shout) == expected


@pytest.mark.parametrize(
    ("sign", "words"),
    [
        ((2, 3, "{\\an8}Fresh eggs"), "Fresh eggs"),
        ((2, 3, "Fresh eggs"), "Fresh eggs"),
        ((3, 5, "Fresh eggs"), "Fresh eggs"),
        ((1, 4, "{\\pos(10, 20)}fresh eggs"), "fresh eggs"),
        ((4, 4.1, "FRESH EGGS"), "FRESH EGGS"),
    ],
)
def test_a_sign_stands_apart_from_the_sentence_around_it(sign, words):
    assert texts(srt((1, 4, "She drove on until"), sign, (4.1, 6, "Anna woke up."))) == [
        "She drove on until Anna woke up.",
        words,
    ]


def test_cues_that_all_overlap_are_one_passage():
    lines = ["last week", "Anna and", "I went to", "see the sea"]
    assert texts(srt(*((2 * at, 2 * at + 4, line) for at, line in enumerate(lines)))) == [" ".join(lines)]


def test_a_line_that_rolls_is_translated_once():
    assert texts(before_and_after(ROLLING)[0]) == ["the train leaves at noon every day"]
    growing = srt((1, 2, "we"), (2, 3, "we cook"), (3, 4, "we cook rice"), (4, 5, "we cook rice\ntoday"))
    assert rendered(growing, {"we cook rice today": "wir kochen Reis heute"}.get) == srt(
        (1, 2, "wir"), (2, 3, "wir kochen"), (3, 4, "wir kochen Reis"), (4, 5, "wir kochen Reis\nheute")
    )


def test_karaoke_is_read_as_words_and_keeps_its_timing():
    song = ass(r"{\k10}Twin{\k20}kle {\k30}lit{\k40}tle {\k50}star")
    assert rendered(song, {"Twinkle little star": "Funkle kleiner Stern"}.get) == ass(
        r"{\k10}Funkle{\k20} {\k30}kleiner{\k40} {\k50}Stern"
    )


def test_a_tag_follows_its_word_to_another_line_but_not_to_another_cue():
    def translate(_):
        return "eins zwei drei <b>vier</b> fünf"

    assert rendered(srt((1, 2, "a <b>bb</b> c\ndddddd eeeeee")), translate) == srt(
        (1, 2, "eins zwei drei\n<b>vier</b> fünf")
    )
    assert rendered(srt((1, 2, "aa <b>bb</b>"), (2, 3, "dddddd eeeeeee")), translate) == srt(
        (1, 2, "eins <b>zwei drei</b>"), (2, 3, "vier fünf")
    )


PIECES = [
    r"{\i1}",
    r"{\i0}",
    r"{\c&HFF&\fnA B}",
    r"{\k5}",
    "{why}",
    r"\N",
    " ",
    " ",
    "one",
    "Two.",
    "a,b",
    "-",
]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), max_size=5), st.randoms())
def test_a_script_keeps_its_tags_and_breaks_whatever_the_model_does(lines, random):
    def garble(text):
        return " ".join(random.choices(text.split(), k=random.randint(0, 2 * len(text.split()))))

    def skeleton(script):
        events = pysubs2.SSAFile.from_string(script, "ass")
        return [(each.start, re.findall(r"\{.*?\}", each.text), each.text.count(r"\N")) for each in events]

    assert skeleton(rendered(ass(*lines), garble)) == skeleton(ass(*lines))


def test_sentences_span_cues_but_not_speakers_or_pauses():
    assert Subtitles(SRT, "file").texts == [
        "When I was a child, we lived in a small house by the sea. Thank you.",
        "Why?",
        '<b>Good</b> morning, <font color="red">dear friend</font>',
    ]
    assert Subtitles(VTT, "file").texts == ["The house is very small", "1984"]


def test_a_short_translation_leaves_no_cue_empty_and_one_without_spaces_is_shared_out():
    assert "<v Anna Lee>Kurz\n\n00:02.000 --> 00:03.000\n…\n" in rendered(VTT, lambda _: "Kurz")
    assert "<v Anna Lee>这所房子\n\n00:02.000 --> 00:03.000\n非常小\n" in rendered(
        VTT, lambda _: "这所房子非常小"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Just text.\n", "no subtitle cues"),
        (SRT.replace("06,000 -->", "06 ->"), "line 11: cannot read the timing"),
        (SRT.replace("06,000 -->", "06,000 –"), "line 11: cannot read the timing"),
        (ass("Hello").replace("0:00:01.00", "soon"), "line 4: cannot read the dialogue"),
    ],
)
def test_a_broken_file_is_named(text, message):
    with pytest.raises(InputError, match=message):
        Subtitles(text, "file")


@pytest.mark.parametrize(
    ("encoding", "options"), [("utf-16", []), ("cp1252", ["--encoding", "windows-1252", "--k", "9"])]
)
def test_the_command_keeps_timing_and_styling(translator, tmp_path, encoding, options):
    file = tmp_path / "film.srt"
    file.write_text(SRT.replace("Why?", "Why, André?"), encoding, newline="\r\n")
    (tmp_path / "terms").write_text("sea\tOzean\n\nAndré\n", encoding)
    result = run("translate", "--to", "de", file, "-o", file, "--glossary", tmp_path / "terms", *options)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    lines, original = file.read_text("utf-8").splitlines(), SRT.splitlines()
    assert [line for at, line in enumerate(lines) if at not in (2, 6, 7, 11, 12)] == [
        line for at, line in enumerate(original) if at not in (2, 6, 7, 11, 12)
    ]
    assert re.fullmatch(r"\{\\an8\}<i>Als .*Kind.*</i>", lines[2])
    assert re.fullmatch(r".*Ozean.*\. .*[Dd]ank.*\.", lines[7])
    assert re.fullmatch(r"- W(arum|ieso),? André\?", lines[11])
    assert re.fullmatch(r'- <b>.+</b>.*<font color="red">.+</font>', lines[12])


def test_a_failure_leaves_the_output_file_as_it_was(tiny_bundle, tmp_path):
    (tmp_path / "in.txt").write_bytes(b"caf\xe9 noir")
    (tmp_path / "out.txt").write_text("precious")
    assert (
        run(
            "translate", "--to", "de", "--model", tiny_bundle, tmp_path / "in.txt", "-o", tmp_path / "out.txt"
        ).returncode
        == 1
    )
    assert (tmp_path / "out.txt").read_text() == "precious"
