"""Translates the passages of a document, and makes sure that its markup survives."""

import logging
from collections.abc import Callable, Iterator, Sequence

from abreast.errors import quote
from abreast.text.formats.passages import Passage
from abreast.text.formats.sharing import Sentences, Translate
from abreast.text.words import join_sentences

Block = Sequence[str | Passage]
"""A stretch of a document whose markup can be checked by itself, such as a paragraph."""

logger = logging.getLogger(__name__)


def translate_blocks(
    blocks: Sequence[Block],
    translate: Translate,
    is_intact: Callable[[str, str], bool] = lambda old, new: True,
) -> list[str]:
    """Where the model misplaces a tag, the words between that block's tags are translated one by one."""
    passages = [passage for block in blocks for passage in _passages(block)]
    translations = translate([passage.text for passage in passages])
    sentences = dict(zip(passages, map(_without_added_stop, translations), strict=True))

    def written(block: Block) -> str | None:
        text = "".join(part if isinstance(part, str) else part.rewrap(sentences[part]) for part in block)
        keeps_tags = all(passage.keeps_tags(_text(sentences[passage])) for passage in _passages(block))
        return text if keeps_tags and is_intact(_source(block), text) else None

    texts = [written(block) if any(_passages(block)) else _source(block) for block in blocks]
    damaged = [
        each for block, text in zip(blocks, texts, strict=True) if text is None for each in _passages(block)
    ]
    fragments = map(_text, translate([fragment for passage in damaged for fragment in passage.fragments]))
    for passage in damaged:
        sentences[passage] = [(passage.text, passage.from_fragments(fragments))]
    return [text or written(block) or _left_alone(block) for block, text in zip(blocks, texts, strict=True)]


def _text(sentences: Sentences) -> str:
    return join_sentences(translation for _, translation in sentences)


def _passages(block: Block) -> Iterator[Passage]:
    return (part for part in block if isinstance(part, Passage))


def _source(block: Block) -> str:
    return "".join(part if isinstance(part, str) else part.source for part in block)


def _without_added_stop(sentences: Sentences) -> Sentences:
    """A model ends even a heading or a table's cell as a sentence."""
    *others, (source, translation) = sentences
    return [*others, (source, translation.removesuffix(".") if source[-1:].isalnum() else translation)]


def _left_alone(block: Block) -> str:
    if source := _source(block):
        logger.warning("Left untranslated, since its markup would have broken: %s", quote(source))
    return source
