"""Markdown and HTML. The samples are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from abreast.text.formats.html import translate_html
from abreast.text.formats.markdown import translate_markdown
from tests.support.documents import before_and_after, by_sentence, shout

MARKDOWN = r"""---
title: a shed for the bikes
---

# «Building the» *«shed»* {#building}

[![build](b.svg)](ci) «Café prices»: $5-$10, $a + b$, 2 * 3, \*stars\* &amp; <https://example.org/a>

«Second title»
------------

> [!NOTE]
> **«Never» «leave» «the»
>   «door»** «open».[^door] «Run» `lock --all`\
> «and read the» [«manual»][book] «or» [«this»]({{ site.url }}/a_b "a title").

1. [x] «Press» <kbd>Ctrl</kbd> «and» <span translate="no">red button</span>

   ```sh
   echo "the door"
   ```
	- ~~«Old»~~ «advice, see» [[other page]]

---
«Between: two rules»

---

:::tip
«Oil the hinge».
:::

{% if paid %}«Thank you», {{ user name }}.{% endif %}

> <details>
> <summary title="more">«Show
> more»</summary>

| «Part»   | «Use» |
|:-------|----:|
| `lid`  | «Keeps rain» \| «snow out» |

    indented code

<!-- a comment
of two lines -->

[^door]: «It swings».

[book]: https://example.org/book "the book"
"""
HTML = """\
<!DOCTYPE html>
<html lang="en"><head><meta charset="UTF-8"><title>«The shed»</title>
<script>say("<b>hello</b>")</script></head>
<body>
\t<p class=intro>«The» <a href="/door" title="the door">«door»</a> «is
\t   painted» <B>«green»</B>, {{ user name }}.
\t<pre>keep   this</pre>
"""


def markdown(source, translations):
    return translate_markdown(source, by_sentence(translations.__getitem__))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("marked", "translate"), [(MARKDOWN, translate_markdown), (HTML, translate_html)], ids=["md", "html"]
)
def test_all_the_prose_changes_and_nothing_else(marked, translate, end):
    source, expected = before_and_after(marked.replace("\n", end))
    assert translate(source, by_sentence(shout)) == expected


@pytest.mark.parametrize("matter", ['+++\ntitle = "a shed"\n+++\n', "---\n# draft\ntags:\n\n- shed\n...\n"])
def test_front_matter_is_kept(matter):
    assert markdown(matter + "Hello", {"Hello": "Hallo"}) == matter + "Hallo"


@pytest.mark.parametrize(
    ("source", "translations", "expected"),
    [
        (
            "> The roof is\n> flat. Sit.",
            {"The roof is flat.": "Das Dach ist flach.", "Sit.": "Sitz."},
            "> Das Dach ist\n> flach. Sitz.",
        ),
        ("We meet\non May 1", {"We meet on May 1": "Treffen am 1. Mai 2030"}, "Treffen am 1. Mai 2030"),
        ("First of May", {"First of May": "1. Mai"}, "1\\. Mai"),
        ("The roof\nis flat", {"The roof is flat": "屋顶是平的"}, "屋顶是平的"),
        ("## The roof", {"The roof": "Das Dach."}, "## Das Dach"),
        ("| Roof |\n|-|", {"Roof": "*Dach* | <b>"}, "| \\*Dach\\* \\| \\<b\\> |\n|-|"),
        ("[Roof]\n\n[roof]: /a", {"Roof": "Dach"}, "[Dach][Roof]\n\n[roof]: /a"),
        ("[Roof][]\n\n[roof]: /a", {"Roof": "Dach"}, "[Dach][Roof]\n\n[roof]: /a"),
        ("## [1.0]\n\n[1.0]: /a", {}, "## [1.0]\n\n[1.0]: /a"),
    ],
)
def test_a_translation_is_written_as_the_same_markdown(source, translations, expected):
    assert markdown(source, translations) == expected


@pytest.mark.parametrize("mistake", ["Lies das Buch.<x></x>", "Lies das Buch.", "Lies <x>das</x>Buch."])
def test_misplaced_markup_is_translated_around(mistake):
    translations = {"Read <x>the book</x>.": mistake, "Read": "Lies!", "the book": "das Buch."}
    assert markdown("Read _the book_.", translations) == "Lies _das Buch_."


def test_a_link_in_a_page_is_never_left_empty():
    translations = {"Read <x>this</x>.": "Lies das.<x></x>", "Read": "Lies", "this": "das"}
    assert translate_html("Read <a>this</a>.", by_sentence(translations.get)) == "Lies <a>das</a>."


def test_what_cannot_be_written_safely_stays_and_is_reported(caplog):
    assert markdown("A *b", {"A *b": "a *b* c"}) == "A *b"
    assert "Left untranslated" in caplog.text


@pytest.mark.parametrize(
    "declaration",
    [
        "<meta charset={}>",
        '<META http-equiv="Content-Type" content="text/html; charset={}">',
        "<?xml encoding='{}'?>",
    ],
)
def test_a_page_declares_the_encoding_that_it_is_written_in(declaration):
    assert translate_html(declaration.format("windows-1252"), by_sentence(str)) == declaration.format("utf-8")


PIECES = "word|Two.| | |\n|\n\n|\n> |\n- |\n# |**b c**|_d_|[e f](u)|`g h`|<i>j</i>|![k](v)|\\*|é|  \n".split(
    "|"
)


@given(st.lists(st.sampled_from(PIECES), max_size=20).map(" ".join), st.randoms())
def test_another_parser_finds_the_same_elements_whatever_the_model_does(source, random):
    def garble(text):
        words = [*text.split(), *random.sample(["*", "1.", "#", "-", "`", "[", "<b>", "neu", "==="], 2)]
        return " ".join(random.sample(words, len(words)))

    def elements(text):
        return [
            (
                block.type,
                sorted(
                    (each.type, str(each.attrs))
                    for each in block.children or []
                    if each.type not in ("text", "softbreak")
                ),
            )
            for block in MarkdownIt().parse(text)
        ]

    assert elements(translate_markdown(source, by_sentence(garble))) == elements(source)
