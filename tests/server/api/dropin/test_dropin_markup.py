import re

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast.text.formats.markup import Dialect, tokenize
from abreast.text.formats.passages import Passage, cut_into_passages
from tests.support.running import PATIENCE

HTML, XML = Dialect(is_html=True), Dialect(is_html=False, splits_lines=True)
TAGS = ["<p>", "</p>", "<b>", "</b>", '<a title="a > b">', "</a>", "<br>", "<!-- note -->"]
DEBRIS = [
    "<",
    ">",
    "<![",
    "<!--",
    "&",
    "&#0;",
    "&#x110000;",
    "&nbsp;",
    "{0}",
    "<x>",
    '="',
    "<script>",
    "<code>",
]
WORDS = ["house", "small.", " ", " ", "\n", "&amp;", "caf&eacute;"]
DIALECTS = st.sampled_from([HTML, XML])


def shown(source, dialect=HTML):
    return [part.text for part in cut_into_passages(source, dialect) if isinstance(part, Passage)]


def translated(source, translate, dialect=HTML):
    parts = cut_into_passages(source, dialect)
    return "".join(
        part.restore(translate(part.text)) if isinstance(part, Passage) else part for part in parts
    )


@pytest.mark.parametrize(
    ("source", "passages"),
    [
        ("<h1>Title</h1><P>One<br>Two</P>", ["Title", "One", "Two"]),
        ('<p> <a href="/"><i class="icon"></i> Go home <img src=a></a> </p>', ["Go home"]),
        ("<span><b>Start</b> the <i><u> red </u></i> car.</span>", ["<x>Start</x> the  <x>red</x>  car."]),
        ("Run <code>ls <b>-l</b></code> or click <img alt='>'> now.", ["Run {0} or click {1} now."]),
        ("<script>if (a<b) x = '</p>Hello'</SCRIPT ><style>p {}</style>Yes<pre>No</pre>", ["Yes"]),
        ("<div translate=NO><div>No</div>No<p translate='yes'>Yes</p></div>Too", ["Yes", "Too"]),
        ('<ul><li class="a notranslate">No<li>Yes<li translate="no">No</ul>Too', ["Yes", "Too"]),
        ('<p title="translate=no">Yes</p>', ["Yes"]),
        ("Don&#39;t call AT&amp;T, caf&eacute; {0}.", ["Don't call {0}, café {1}."]),
        ("<a>Home</a> <a>About us</a>, and <a>more</a>", ["Home", "<x>About us</x>, and <x>more</x>"]),
        ("<td>42</td><td>&nbsp;</td><td>&copy;</td>", []),
    ],
)
def test_what_the_engine_is_shown_of_html(source, passages):
    assert shown(source) == passages


@pytest.mark.parametrize(
    ("options", "passages"),
    [
        ({}, ["Title", "A <x>big</x> house"]),
        ({"detects_outline": False}, ["<x>Title<x>A <x>big</x> house</x>"]),
        ({"splitting": {"em"}}, ["Title", "A", "big", "house"]),
        ({"non_splitting": {"Head", "code"}}, ["<x>Title<x>A <x>big</x> house</x>"]),
        ({"ignored": {"em", "Head"}}, ["A {0} house"]),
    ],
)
def test_what_the_engine_is_shown_of_xml(options, passages):
    source = (
        "<?xml version='1.0'?><doc><Head>Title</Head><code>A <em>big</em> house</code><![CDATA[<a>]]></doc>"
    )
    assert shown(source, Dialect(is_html=False, **options)) == passages


def test_entities_return_as_they_were_spelt():
    source = "<p>Don&#39;t walk 10&nbsp;km to AT&amp;T&#x27;s caf&eacute;&nbsp;</p>"
    assert translated(source, str) == source


@pytest.mark.parametrize(
    ("source", "translation", "restored"),
    [
        ("Walk <b>10</b>&#160;km", "Geh jetzt <x>10</x> km weit", "Geh jetzt <b>10</b>&#160;km weit"),
        ("Ask Mr.&nbsp;Li.", "Frag bitte Herrn Li!", "Frag bitte Herrn&nbsp;Li!"),
        ("The old&nbsp;&nbsp;house is", "Das alte Haus ist", "Das alte&nbsp;&nbsp;Haus ist"),
    ],
)
def test_a_no_break_space_keeps_its_neighbour_or_its_place(source, translation, restored):
    assert translated(source, lambda _: translation) == restored


def test_the_models_output_never_becomes_markup():
    assert translated("<b>a</b> {b}", lambda _: "{0} {0} <i> & {7}") == "{b}  &lt;i&gt; &amp; <b></b>"
    assert translated("a < b", lambda _: "{0}script") == "&lt;script"


@given(st.lists(st.sampled_from(TAGS + WORDS)), DIALECTS, st.randoms())
def test_tags_keep_their_order_whatever_the_model_does(parts, dialect, random):
    def garble(text):
        words = text.split()
        return " ".join(random.choices(words, k=random.randint(0, 2 * len(words))))

    result = translated("".join(parts), garble, dialect)
    assert re.findall("|".join(TAGS), result) == [part for part in parts if part in TAGS]
    assert result.count("&amp;") == parts.count("&amp;")


@given(st.lists(st.sampled_from(TAGS + WORDS + DEBRIS)).map("".join), DIALECTS)
def test_broken_markup_loses_nothing(source, dialect):
    def visible(text):
        return re.sub(r"\s|&nbsp;", "", text.replace("&lt;", "<"))

    assert "".join(token.text for token in tokenize(source, dialect)) == source
    assert visible(translated(source, str, dialect)) == visible(source)


def test_a_page_is_translated_around_its_markup(server):
    page = """<!DOCTYPE html>
<html><head><style>p > b { color: red }</style><script>alert("<b>The house</b>")</script></head>
<body>
  <p class='a'>The <a href="/a?b=1&amp;c=2" title="The house">house</a>
     is <b><i>small</i></b>.</p>
  <p>Please run <code>make the house</code> now.</p>
  <p>I don&#39;t know <span translate="no">Red Garden</span>.</p>
  <p>It is 10&nbsp;km to AT&amp;T.</p>
</body></html>"""
    body = {"q": page, "source": "en", "target": "de", "format": "html"}
    result = httpx.post(f"{server}/translate", json=body, timeout=PATIENCE).json()["translatedText"]
    assert re.findall("<[^>]*>", result) == re.findall("<[^>]*>", page)
    assert result.splitlines()[:3] == page.splitlines()[:3]
    assert 'Das <a href="/a?b=1&amp;c=2" title="The house">Haus</a> ist <b><i>klein</i></b>.</p>' in result
    assert "<code>make the house</code>" in result
    assert re.search('Ich .*<span translate="no">Red Garden</span>', result)
    assert re.search("10&nbsp;(km|Kilometer) .*AT&amp;T", result)
