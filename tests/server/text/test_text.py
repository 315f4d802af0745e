import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast import InputError
from abreast.text.formats.files import batches_of_lines, read_lines
from abreast.text.formats.lines import Lines
from abreast.text.segmenting.segmenter import MAX_PIECES, Read, Segmenter
from abreast.text.words import UnspacedWords, WordSplitter, join_words


def sources(text, mode="auto", max_words=100, language="en"):
    segments = Segmenter(mode, max_words, len, language=language).split(text.split())
    return [" ".join(read.word for read in reads if read.word) for reads in segments]


@given(st.lists(st.text(st.sampled_from("ab \n\t\u00a0é👩") | st.characters(codec="utf-8"))))
def test_any_chunking_gives_the_same_words(chunks):
    splitter = WordSplitter()
    words = [word for chunk in chunks for word in splitter.add_text(chunk)] + splitter.add_text(" ")
    assert words == "".join(chunks).split()


def test_words_complete_the_unfinished_one_and_are_split_at_whitespace():
    splitter = WordSplitter()
    assert splitter.add_text("one tw") == ["one"]
    assert splitter.add_text(" o  a  b", final=True) == ["tw", "o", "a", "b"]


@pytest.mark.parametrize(("text", "code"), [("x" * 1023, "word_too_long"), ("\ud800", "invalid_text")])
def test_refused_text_changes_nothing(text, code):
    splitter = WordSplitter()
    splitter.add_text("ke")
    with pytest.raises(InputError) as refusal:
        splitter.add_text(text)
    assert refusal.value.code == code
    assert splitter.add_text("pt ") == ["kept"]


@pytest.mark.parametrize(
    "marked",
    [
        "It works. | Does it? | Yes! | it does",
        "Dr. Meyer met Mr. J. R. Smith at 9 a.m. sharp.",
        "We moved to the U.S. | The U.S. Army did not.",
        "We met non-U.S. Arctic peoples.",
        "<i>It works.</i> | >> Does it | >> Yes 🎉 | Good 🎉 for you",
        "It costs 3.50 dollars, i.e. The Price.",
        "It began in 2010. | Nobody noticed.",
        "See No. 5 below. | No. | Never.",
        "Well... maybe not... | But why?",
        '"Why?" he asked. | "Because." | She left.',
        "Apples, pears etc. are fruit, and so are plums etc. | We like them.",
    ],
)
def test_sentence_ends(marked):
    assert sources(marked.replace("|", "")) == marked.split(" | ")


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("de", "Am 3. Oktober kommt er bzw. Anna, z. B. mit Dr. Weber. | Gut."),
        ("de-CH", "Äpfel, Birnen usw. | Das war 1990. | Kohl kam am 3.10. Mittags. | „Ja.“ | Er ging."),
        ("fr", "M. Dupont habite av. Foch. | « Bonjour ! » | Il part. | Pourquoi ? | Voilà."),
        ("es", "El Sr. García vive en EE. UU. desde 2010. | ¿Por qué? | Peras, etc. | Nada más."),
        ("it", "Non so chi è. | Forse il dott. Rossi."),
        ("ru", "Он живёт на ул. Ленина. | Это далеко."),
        ("hi", "डॉ. शर्मा आए। | क्या आप आएँगे? | हाँ।"),
        ("ar", "كيف حالك؟ | ولد عام 1990. | قال د. أحمد ذلك."),
        ("ur", "میں ٹھیک ہوں۔ | شکریہ۔"),
        ("el", "Τι κάνεις; | Καλά."),
        ("ko", "네. | 감사합니다. | 좋아요."),
        ("und", "It works. | Es geht."),
    ],
)
def test_sentence_ends_follow_the_language(language, marked):
    assert sources(marked.replace("|", ""), language=language) == marked.split(" | ")


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("zh", "他说：“你好。”|我们走了。|涨了3.5倍！|是吗？"),
        ("ja", "「はい。」と言った。|「いいえ。」|彼は帰った。"),
        ("th", "ฉันกิน" * 7 + " |" + "เขาไป"),
    ],
)
def test_sentence_ends_without_spaces(language, marked):
    words = WordSplitter(UnspacedWords([])).split(marked.replace("|", ""))
    segments = Segmenter("auto", 100, len, language=language).split(words)
    found = [join_words(read.word for read in reads if read.word) for reads in segments]
    assert found == [each.strip() for each in marked.split("|")]


def test_a_clear_end_is_read_with_its_word_and_a_doubtful_one_with_the_next():
    segmenter = Segmenter("auto", 100, len)
    assert segmenter.add("Stop.") == [Read("Stop.", "punctuation")]
    assert segmenter.add("etc.") == [Read("etc.")]
    assert segmenter.add("The") == [Read(None, "punctuation"), Read("The")]
    assert segmenter.end("idle") == [Read(None, "idle")]
    assert segmenter.end("idle") == []


def test_only_length_ends_a_manual_segment():
    assert sources("One. Two. Three. Four.", "manual", max_words=3) == ["One. Two. Three.", "Four."]
    assert sources(f"a {'x' * MAX_PIECES} b", "manual") == [f"a {'x' * MAX_PIECES}", "b"]


@given(
    st.lists(st.sampled_from(["a", "The", "end.", "etc.", "5.", "Dr.", "?", '"x?"', "..."])),
    st.integers(1, 5),
)
def test_segments_add_up_to_the_text(words, max_words):
    found = sources(" ".join(words), max_words=max_words)
    assert " ".join(found).split() == words
    assert all(1 <= len(source.split()) <= max_words for source in found)


def test_line_breaks_are_put_back():
    lines = Lines(["a\r\n\nb", "", "c\n"])
    assert lines.rejoin(line.upper() for line in lines.lines) == ["A\r\n\nB", "", "C\n"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_files_as_editors_save_them(tmp_path, encoding, end):
    lines = ["Grüße", "", "one\u2028line", "é" * 70_000, "last"]
    (tmp_path / "text").write_bytes(end.join(lines).encode(encoding))
    assert read_lines(tmp_path / "text") == lines


def test_a_stray_null_character_is_named(tmp_path):
    (tmp_path / "talk.txt").write_text("plain\npadded\0\n")
    with pytest.raises(InputError, match="line 2, which has a null character"):
        read_lines(tmp_path / "talk.txt")


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16-le", 1)])
def test_an_unmarked_encoding_must_be_named(tmp_path, encoding, line):
    lines = ["plain", "café au lait"][:line]
    (tmp_path / "talk.txt").write_text("\n".join(lines), encoding)
    with pytest.raises(InputError, match=f"talk.txt is not UTF-8 text, at line {line}.*--encoding"):
        read_lines(tmp_path / "talk.txt")
    assert read_lines(tmp_path / "talk.txt", encoding) == lines
    with pytest.raises(InputError, match="unknown encoding 'hex'"):
        read_lines(tmp_path / "talk.txt", "hex")


@pytest.mark.parametrize(("sentence", "ending"), [("Dr. No is here. ", "here."), ("no end in sight ", "")])
def test_an_endless_line_is_taken_in_bounded_parts(sentence, ending):
    text = sentence * 20_000
    batches = list(batches_of_lines(text[at : at + 5000] for at in range(0, len(text), 5000)))
    parts = [line for batch in batches for line in batch.lines]
    assert [word for part in parts for word in part.split()] == text.split()
    assert max(map(len, parts)) < 25_000
    assert [batch.runs_on for batch in batches] == [True] * (len(batches) - 1) + [False]
    assert all(part.endswith(ending) for part in parts[:-1])


def test_unpunctuated_speech_is_cut_where_a_clause_starts_or_else_by_count():
    assert [len(each.split()) for each in sources("a " * 10 + "and " + "a " * 12 + "but " + "a " * 40)] == [
        23,
        32,
        9,
    ]
    assert len(sources("a a a a a, " * 12)) == len(sources("a " * 60, "manual")) == 1


CHINESE = UnspacedWords(["我们", "我", "喜欢", "北京大学", "北京", "。", "▁the"])


def test_text_without_spaces_is_cut_into_the_models_pieces():
    splitter = WordSplitter(CHINESE)
    assert splitter.add_text("我们喜") == ["我们"]
    assert splitter.add_text("欢北京GPT-4 和我。") == ["喜欢", "北京", "GPT-4", "和", "我", "。"]


@given(st.lists(st.text(st.sampled_from("我们喜欢北京大学。a "), max_size=5)))
def test_text_without_spaces_in_any_chunking(chunks):
    splitter, text = WordSplitter(CHINESE), "".join(chunks)
    words = [word for chunk in chunks for word in splitter.add_text(chunk)] + splitter.add_text(" ")
    assert words == splitter.split(text)
    assert join_words(words) == " ".join(text.split())
