"""Which languages an OPUS-MT model has, from its name, its card and its vocabulary."""

import re
from pathlib import Path

from abreast_models import tags
from abreast_models.config import LanguagePair
from abreast_models.errors import ModelError
from abreast_models.storage import read_bytes, read_json
from abreast_models.tokenizer import LANGUAGE_TOKEN

CARD_FILE = "README.md"

_PAIR_IN_NAME = re.compile(r"opus-(?:mt|tatoeba)-(?:tc-(?:bible-)?[a-z]+-)?([A-Za-z_]+)-([A-Za-z_]+)$")
_SOURCES_IN_CARD = re.compile(
    r"^\W*source language(?:s|\(s\))?:\W*(\w[\w, ]*)$", re.IGNORECASE | re.MULTILINE
)
_OWN_CODES = {"pob": "pt-BR"}
"""OPUS's, where no standard has them."""


def read_pairs(folder: Path, name: str) -> tuple[LanguagePair, ...]:
    source, target = _named_pair(folder, name)
    prefixes = _prefixes(folder, target)
    return tuple(
        LanguagePair(source=each, target=language, prefix=prefixes[language])
        for each in _sources(folder, source)
        for language in sorted(prefixes)
    )


def _named_pair(folder: Path, name: str) -> tuple[str, str]:
    if in_name := _PAIR_IN_NAME.search(name):
        return in_name[1], in_name[2]
    settings = read_json(folder / "tokenizer_config.json")
    source, target = settings.get("source_lang"), settings.get("target_lang")
    if not (source and target):
        raise ModelError(
            f"{name} names no language pair: set source_lang and target_lang in its tokenizer_config.json"
        )
    return source, target


def _sources(folder: Path, named: str) -> list[str]:
    """A group, such as `roa` or `ROMANCE`, is no language of its own card, which lists its members."""
    card = read_bytes(folder / CARD_FILE).decode(errors="replace") if (folder / CARD_FILE).exists() else ""
    listed = _SOURCES_IN_CARD.search(card.replace("\r", ""))
    members = [tag for part in re.split(",| and ", listed[1]) for tag in _listed(part)] if listed else []
    own = [tag for code in named.split("+") for tag in _tags(code)]
    if not members or (len(own) == 1 and own[0] in members):
        return list(dict.fromkeys(own))
    return list(dict.fromkeys([*(own if len(own) > 1 else [named]), *sorted(members)]))


def _listed(part: str) -> list[str]:
    """A card has codes, in lower case, or names such as "Chinese". Other words name no language."""
    words = [part.strip()] if tags.named(part) else part.split()
    return [
        tag
        for word in words
        if (tags.named(word) if word[0].isupper() else re.match(tags.PATTERN, word))
        for tag in _tags(word)
    ]


def _prefixes(folder: Path, named: str) -> dict[str, str]:
    """A model with several targets is told which by a piece such as `>>fra<<`."""
    tokens = filter(None, map(LANGUAGE_TOKEN.fullmatch, read_json(folder / "vocab.json")))
    # Where two mean one language, the fuller comes last and wins: `>>cmn<<` mixes both of Chinese's scripts.
    ordered = sorted(tokens, key=lambda token: (len(token[1]), token[1]))
    prefixes = {tag: token[0] for token in ordered for tag in _tags(token[1])}
    if named == "no" and "nb" in prefixes:  # Most Norwegian is written in Bokmål.
        prefixes.setdefault("no", prefixes["nb"])
    return prefixes or dict.fromkeys(_tags(named), "")


def _tags(code: str) -> list[str]:
    tag = _OWN_CODES.get(code) or (tags.named(code) if code[:1].isupper() else None)
    return [tag] if tag else tags.covered_by(code)
