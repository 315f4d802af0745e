"""Takes the translation out of a model's answer, and leaves behind all that it said around it."""

from collections.abc import Sequence

import regex

from abreast.decoding.remote.exchange import Answer, RemoteError
from abreast.decoding.remote.prompt import Prompt
from abreast.text.repeats import bare
from abreast.text.words import Attached
from abreast_models.tokenizer import UNSPACED

_THOUGHT = r"(?:think|thinking|thought|reasoning|analysis)"
_END_OF_THOUGHT = regex.compile(rf"(?is).*(?:</{_THOUGHT}>|\[/{_THOUGHT}\]|<\|channel\|>final<\|message\|>)")
_MARKUP = regex.compile(rf"(?i)</?\w+>|<[|｜]|\[/?{_THOUGHT}\]")
"""The source's own tags are hidden from the model, so any in its answer is the model's."""
_FENCE = regex.compile(r"(?m)^\s*```\w*\s*$")
_ABOUT_TRANSLATING = regex.compile(
    r"(?i)translat|übersetz|tradu[cçkitz]|vertal|översätt|oversæt|overset|tłumacz|p[řr]eklad|перев[ое]д|переклад"
    r"|dolmetsch|çeviri|terjemah|翻译|翻譯|译文|翻訳|번역|ترجم|अनुवाद"
)
_ASSENT = r"(?:sure|certainly|of course|okay|ok)"
_BEGINS_WITH_ASSENT = regex.compile(rf"(?i)\W*{_ASSENT}\b")
_ENGLISH_ASSENT = regex.compile(r"^(?:Sure|Certainly|Of course)[!.,] +")
_HANDING_OVER = regex.compile(rf"(?i)\W*(?:{_ASSENT}\W+)?(?:here (?:it is|you go|you are)|answer|output)\W*")
_COLON = regex.compile(r"：|:(?!\d)")
_HEAD = regex.compile(r"[^\n:：]{1,120}(?:：|:(?!\d))[*_]*\s*")
_NOTE_WORD = r"(?:note|nb|n\.b\.|explanation|literally|anmerkung|hinweis|remarque|nota|примечание|注|注意)"
_AFTER_A_SENTENCE = r"(?<=[.?!。？！][\"”“»]?)"
_NOTE = rf"[\s*_]*(?:translator's )?{_NOTE_WORD}[*_]* ?[:：].*"
_LINE_OF_NOTES = regex.compile(rf"(?i)[(\[（]|{_NOTE}")
_INLINE_NOTE = regex.compile(rf"(?i)(?:{_AFTER_A_SENTENCE}|\s*[(\[（]){_NOTE}")
_ASIDE = regex.compile(rf"{_AFTER_A_SENTENCE}\s*[(\[（].*")
_LONG_TERM = 5
_QUOTES = '"“”„«»「」'
_QUESTION_AND_MORE = regex.compile(r"([^?？؟]*[?？؟])[^?？؟]+")
_TRAILING_OFF = regex.compile(r"\s*(?:\.{2,}|…+)$")
_WORD = regex.compile(rf"(?:(?={UNSPACED.pattern})\X){{1,2}}\p{{P}}*|(?:(?!{UNSPACED.pattern})\S)+")
"""Two characters of a script without spaces say about as much as an English word."""


def words_of(text: str, goes_on: bool = False) -> list[str]:
    """With `goes_on`, the text follows another, and its first word may be attached to that."""
    return [
        Attached(word[0]) if (text[word.start() - 1].strip() if word.start() else goes_on) else word[0]
        for word in _WORD.finditer(text)
    ]


def new_words(answer: Answer, prompt: Prompt, written: Sequence[str]) -> tuple[list[str], bool]:
    """The words that follow those `written`, and whether the translation ends with them."""
    text, goes_on = answer.text, answer.continues and bool(written)
    if thought := _END_OF_THOUGHT.match(text):
        text = " " + text[thought.end() :].lstrip()
    text = _FENCE.sub("", text) if goes_on else _without_preamble(_FENCE.sub("", text).strip(), prompt)
    line, is_followed = _first_line(text)
    translation = _without_notes(line, prompt.source)
    is_complete = answer.is_complete or is_followed or translation != line
    if _MARKUP.search(translation) and not _MARKUP.search(prompt.source):
        raise RemoteError("nonsense", "it wrote reasoning or markup")
    if not answer.continues and written and translation.startswith(prompt.written):
        translation, goes_on = translation[len(prompt.written) :], True
    words = words_of(_with_stand_ins(_without_wrapping(translation, prompt), prompt), goes_on)
    return words if goes_on else _after(written, words), is_complete


def _without_preamble(text: str, prompt: Prompt) -> str:
    """A head such as "German:" or "Here is the translation:", unless the speaker may have said it."""
    language, source = prompt.briefing.target, prompt.source
    labels = [bare(each) for name in (language, language.split()[0]) for each in (name, f"in {name}")]

    def is_about_translating(part: str) -> bool:
        return bool(_ABOUT_TRANSLATING.search(part) and not _ABOUT_TRANSLATING.search(source))

    while (head := _HEAD.match(text)) and len(_COLON.findall(text)) > len(_COLON.findall(source)):
        is_label = bare(head[0]) in labels
        if not (
            is_label or "\n" in head[0] or is_about_translating(head[0]) or _HANDING_OVER.fullmatch(head[0])
        ):
            break
        text = text[head.end() :]
    first, _, rest = text.partition("\n")
    only_assents = _BEGINS_WITH_ASSENT.match(first) and len(first.split()) <= 2 < len(source.split())
    if rest.strip() and (only_assents or is_about_translating(first)):
        return _without_preamble(rest.strip(), prompt)
    return text if language.startswith("English") else _ENGLISH_ASSENT.sub("", text)


def _first_line(text: str) -> tuple[str, bool]:
    """And whether more followed. A translation has one line, and a poem or a list has several."""
    line, newline, rest = text.partition("\n")
    following = rest.partition("\n")[0].strip()
    if following and not _LINE_OF_NOTES.match(following):
        raise RemoteError("nonsense", "it wrote several lines")
    return line.rstrip(), bool(newline)


def _without_notes(text: str, source: str) -> str:
    if not _COLON.search(source):
        text = _INLINE_NOTE.sub("", text)
    if not regex.search(r"[(\[（]", source):
        text = _ASIDE.sub("", text)
    is_one_question = len(regex.findall(r"[.?!。？！؟]", source)) == 1 and source.endswith(("?", "？", "؟"))
    answered = is_one_question and _QUESTION_AND_MORE.fullmatch(text)
    return answered[1] if answered else text


def _without_wrapping(text: str, prompt: Prompt) -> str:
    """Emphasis, quotation marks around it all, and the dots with which an open source is shown."""
    source = prompt.source
    if "**" not in source:
        text = text.replace("**", "")
    if not any(quote in source for quote in _QUOTES + "'‘"):
        text = _without_quotes(text, is_inside=any(quote in prompt.written for quote in _QUOTES))
    return _TRAILING_OFF.sub("", text) if prompt.is_open else text


def _without_quotes(text: str, is_inside: bool) -> str:
    """A pair around a title in the middle stays."""
    places = [at for at, character in enumerate(text) if character in _QUOTES]
    if is_inside or not places:
        return text
    opens, closes = not text[: places[0]].strip(), not text[places[-1] + 1 :].strip(" .")
    dropped = places if len(places) == opens + closes or (len(places) == 1 and opens) else []
    return "".join(character for at, character in enumerate(text) if at not in dropped)


def _with_stand_ins(text: str, prompt: Prompt) -> str:
    """The model may write out a term that it was told of, or inflect its stand-in. Either would double it."""
    for name, term in prompt.terms.items():
        if name not in prompt.written and name not in text:
            spelled = regex.escape(term.translation)
            if len(term.translation) >= _LONG_TERM:  # "IT" is not "its".
                spelled = rf"(?i:{spelled})\p{{Ll}}{{0,3}}"
            spelled = rf"(?<!\p{{Cased}}){spelled}(?!\p{{Cased}})"
            text = regex.sub(spelled, name, text, count=1)
        text = regex.sub(rf"\b{name}[a-z]{{2,}}", name, text)
    return text


def _after(written: Sequence[str], words: list[str]) -> list[str]:
    """Where an answer begins otherwise than it was told, no cut through it is sure to lose nothing."""
    changed = [bare(old) != bare(new) for old, new in zip(written, words, strict=False)]
    if written and (len(words) < len(written) or changed[-1] or 3 * sum(changed) > len(written)):
        raise RemoteError("nonsense", "it did not go on from what was committed")
    return words[len(written) :]
