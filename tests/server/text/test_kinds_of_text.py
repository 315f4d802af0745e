"""Titles, labels, names, marks and counts, as the model is shown them. The texts are model-written."""

import re

import pytest

from abreast.decoding.interface import Backend, Capabilities, Decoder
from abreast.pipeline.route import Hop
from abreast.pipeline.translation import through_hop
from abreast.text.lexicon import AnyText
from abreast.text.protecting.glossary import Glossary
from abreast.text.protecting.preparer import Preparer
from abreast.text.protecting.restorer import Restorer
from abreast.text.segmenting.segmenter import Read, Segmenter
from abreast_models.config import LanguagePair
from abreast_models.families import Habits


@pytest.fixture
def prepare(default_bundle):
    """Gives the words that each source word lets through, with the end's last, and their restorer."""

    def prepare(text, source="en", target="de", glossary=None, lexicon=default_bundle.tokenizer):
        restorer = Restorer(source, target)
        preparer = Preparer(restorer, lexicon, Glossary(glossary or {}), is_live=True, language=source)
        return [*(preparer.add(word, False) for word in text.split()), preparer.add(None, True)], restorer

    return prepare


@pytest.fixture
def shown(prepare):
    return lambda *given, **named: " ".join(word for step in prepare(*given, **named)[0] for word in step)


@pytest.fixture
def copied(prepare):
    """What comes out if the model copies what it is shown."""

    def copied(*given, **named):
        steps, restorer = prepare(*given, **named)
        text = " ".join(restorer.restore(word) for step in steps for word in step)
        return " ".join((text + restorer.finish()).split())

    return copied


@pytest.mark.parametrize(
    ("title", "sentence"),
    [
        ("Cold Soup With Fresh Bread", "Cold soup with fresh bread"),
        ("Questions and Answers", "Questions and answers"),
        ("Please Close The Door.", "Please close the door."),
        ("Part 2: Finding Your First Job", "Part 2: Finding your first job"),
        ("Where To Sleep In New York", "Where to sleep in New York"),
        ("A Long Talk With Tom Baker", "A long talk with Tom Baker"),
        ("What I Learned At NASA", "What I learned at NASA"),
        (
            "Local Farmers Struggle to Keep Animals Alive in Dry Weather",
            "Local farmers struggle to keep animals alive in dry weather",
        ),
    ],
)
def test_a_title_is_shown_as_a_sentence(shown, title, sentence):
    assert shown(title) == sentence


@pytest.mark.parametrize(
    "text",
    [
        "General Motors",
        "At the White House.",
        "The World Health Organization warned of it.",
        "On Friday, the United States National Park Service closed it.",
        "Friends of the Earth and the Society for Open Water agree.",
        "Tom Baker: What?",
        "We read How To Keep Bees.",
    ],
)
def test_names_are_not_taken_for_a_title(shown, text):
    assert shown(text) == text


def test_german_nouns_and_a_large_models_names_keep_their_capitals(shown):
    assert shown("Suppe Mit Brot", "de", "en") == "Suppe Mit Brot"
    assert shown("Lunch With Tom Baker", lexicon=AnyText()) == "Lunch with Tom Baker"


class HeadingCutter(Backend, Decoder):
    """It writes a sentence in capitals, but of anything else only the first word."""

    pair = LanguagePair(source="en", target="de")
    capabilities = Capabilities(habits=Habits(copies_titles=True))
    words, is_finished = (), False
    adopt = fork = None

    def open(self, context):
        return HeadingCutter()

    def for_whole_sentences(self, is_draft=False):
        return self

    def read(self, word, is_last):
        self.words, self.is_finished = [*self.words, *(word or "").upper().split()], is_last
        yield from ()

    def write(self):
        if self.is_finished:
            yield from self.words if self.words[-1].endswith(".") else self.words[:1]


def test_a_heading_that_comes_back_cut_is_tried_as_a_sentence():
    reads = [Read("Cold"), Read("fish"), Read("soup", "client")]
    with pytest.raises(StopIteration) as done:
        next(through_hop(Hop(HeadingCutter(), Glossary({}))).feed(*reads))
    assert done.value.value[-1].segment.text == "COLD FISH SOUP"


def test_words_wait_only_while_they_may_be_a_titles(prepare):
    assert [len(step) for step in prepare("The White House said so.")[0]] == [1, 0, 0, 3, 1, 0]
    assert [len(step) for step in prepare("We saw the White House.")[0]] == [1, 1, 1, 1, 1, 0]
    assert [len(step) for step in prepare("Why " + "Very " * 9)[0]] == [1, *[0] * 6, 7, 1, 1, 0]


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("en", "CAUTION: It is hot.", "Caution: It is hot."),
        ("en", "STEP 2: Wait here.", "Step 2: Wait here."),
        ("en", "FLOOD WARNING: Stay at home.", "Flood warning: Stay at home."),
        ("en", "DEADLINE: Next week.", "Deadline: Next week."),
        ("de", "ACHTUNG: Es ist heiß.", "Achtung: Es ist heiß."),
        ("en", "KING: It is hot.", "It is hot."),
        ("en", "BILL GATES: It is hot.", "It is hot."),
        ("en", ">> QUESTION: Is it hot?", "Is it hot?"),
    ],
)
def test_a_label_is_translated_and_a_speaker_is_not(shown, source, text, expected):
    assert shown(text, source) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Give it to June Shepherd.", "Give it to XA."),
        ("Faith Okafor's talk is over.", "XA's talk is over."),
        ("We met Joy Brewer and Summer Stone.", "We met XA and XB."),
        ("Hope Tom is well.", None),
        ("Will Young come?", None),
        ("In June Parliament voted.", None),
        ("They train for Summer Olympics events.", None),
        ("We sat in the Rose Hall.", None),
    ],
)
def test_a_name_that_is_made_of_words_is_hidden(shown, copied, text, expected):
    assert (shown(text), copied(text)) == (expected or text, text)


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("es", "Hola, ¿qué hora es? ¡Vamos!", "Hola, qué hora es? Vamos!"),
        ("es", "«¿Quién?», dijo.", "«Quién?», dijo."),
        ("de", "Die Ärzte sagen ‹gut›.", 'Die ärzte sagen "gut".'),
        ("fr", "Ma sœur est là.", "Ma soeur est là."),
        ("en", "The price† of Widget™ is low.", "The price XA of XB is low."),
        ("en", "She said ¡Hola! twice.", "She said XA! twice."),
    ],
)
def test_a_mark_that_the_model_lacks_does_not_hide_its_word(shown, source, text, expected):
    assert shown(text, source) == expected


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("en", "de", "one two three four", "eins zwei drei vier"),
        ("en", "de", "Nine.", "Neun."),
        ("en", "ro", "Eight... seven... six... go!", "Opt... șapte... șase... go!"),
        (
            "en",
            "de",
            "nineteen twenty twenty one twenty two",
            "neunzehn zwanzig einundzwanzig zweiundzwanzig",
        ),
        ("en", "fr", "Testing, one, two, one, two.", "Testing, un, deux, un, deux."),
        ("en", "de", "Eighty, ninety, one hundred!", "Achtzig, neunzig, einhundert!"),
        ("es", "en", "¡Tres, dos, uno!", "Three, two, one!"),
        ("fr", "en", "vingt vingt et un vingt-deux", "twenty twenty-one twenty-two"),
        ("de", "en", "Elf, zwölf.", "Eleven, twelve."),
        ("en", "qaa", "Five, six, seven.", "5, 6, 7."),
    ],
)
def test_a_count_is_translated_without_the_model(copied, source, target, text, expected):
    assert copied(text, source, target) == expected


@pytest.mark.parametrize(
    "text",
    [
        "nineteen eighty four",
        "Two hundred.",
        "It takes five, ten, fifteen years.",
        "We sold two, three, four thousand.",
        "They have two three-year-old children.",
        "One of us has two.",
    ],
)
def test_other_numbers_are_no_count(shown, text):
    assert "XA" not in shown(text)


@pytest.mark.parametrize(
    ("text", "glossary", "expected"),
    [
        ("Yes.", {"yes": "ja"}, "Ja."),
        ('"Green is good."', {"green": "grün"}, '"Grün is good."'),
        ("Say yes. Yes is short.", {"yes": "ja"}, "Say ja. Ja is short."),
        ("yes we can", {"yes": "ja"}, "Ja we can"),
        ("yes", {"yes": "ja"}, "ja"),
        ("Phones ring.", {"phones": "iPhones"}, "iPhones ring."),
        ("Website is down.", {"website": "example.org"}, "example.org is down."),
        ("npm is slow.", {"npm": None}, "npm is slow."),
    ],
)
def test_a_term_that_starts_a_sentence_gets_a_capital(copied, text, glossary, expected):
    assert copied(text, glossary=glossary) == expected


def test_a_terms_capital_depends_on_its_place_in_the_translation(prepare):
    _, restorer = prepare("Yes means now.", glossary={"yes": "ja", "now": "jetzt"})
    assert [restorer.restore(word) for word in ("XB", "heißt", "XA.")] == ["Jetzt", "heißt", "ja."]
    _, resumed = prepare("Yes means now.", glossary={"yes": "ja", "now": "jetzt"})
    assert resumed.adopt("Jetzt heißt") == ["XB", "heißt"]


@pytest.mark.parametrize("k", ["full", 5])
@pytest.mark.parametrize(
    ("text", "target", "pattern"),
    [
        ("Six. Seven. Eight.", "de", r"Sechs\. Sieben\. Acht\."),
        ("DANGER: The water is deep.", "de", r"Gef\w+: Das Wasser ist tief\."),
        ("Fresh Orange Juice", "de", r"Frische\w* Orangensaft"),
        ("Open the window, please.", "de", r"Öffnen .*"),
    ],
)
def test_they_are_translated(stock_translator, text, target, pattern, k):
    assert re.fullmatch(pattern, stock_translator.translate(text, target, k=k))


@pytest.mark.parametrize(("first", "lengths"), [("We", [30]), ("we", [24, 6]), ("I", [24, 6])])
def test_a_long_written_sentence_is_not_cut_like_speech(first, lengths):
    words = [first, *["go"] * 23, "and", *["go"] * 4, "home."]
    assert [sum(bool(x.word) for x in reads) for reads in Segmenter("auto", 100, len).split(words)] == lengths
