"""HTML files, on the markup path of the drop-in APIs."""

import re

from abreast.text.formats.blocks import translate_blocks
from abreast.text.formats.markup import HTML, MarkupToken, Role, tokenize
from abreast.text.formats.passages import Passage, group_into_passages, split_text
from abreast.text.formats.sharing import Translate

_OTHER_ENCODING = re.compile(
    r"""^((?:<meta\s[^>]*?(?<![\w-])charset|<\?xml\s[^>]*?encoding)\s*=\s*["']?+)(?!utf-?8)[\w:.-]+""",
    re.IGNORECASE,
)


def translate_html(source: str, translate: Translate) -> str:
    tokens = split_text(map(_declaring_utf8, tokenize(source, HTML)), Role.WRAP)
    return "".join(translate_blocks([[part] for part in group_into_passages(tokens, Passage)], translate))


def _declaring_utf8(token: MarkupToken) -> MarkupToken:
    """The translation is written in UTF-8, whatever its source was in."""
    return token._replace(text=_OTHER_ENCODING.sub(r"\1utf-8", token.text))
