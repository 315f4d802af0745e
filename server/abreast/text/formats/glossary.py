"""Reads a glossary file: a list of names, or a table as a spreadsheet saves it."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from abreast.errors import InputError, quote
from abreast.options import GlossaryEntry
from abreast.text.formats.files import read_lines
from abreast_models import tags

_TERM_TITLES = "term terms source original word phrase name begriff terme termen".split()
_TRANSLATION_TITLES = "translation translations target übersetzung traduction traducere".split()
_TERM, _TRANSLATION = "term", "translation"
_NAMING_LANGUAGES = ("en", "de", "fr", "ro", "es")
"""A column's language may be named in any of these."""
_MOST_TITLE_ROWS = 5


class _Row(NamedTuple):
    line: int
    cells: list[str]
    """Without the empty ones at its end."""


def read_glossary_file(
    path: Path, encoding: str = "utf-8", target: str = "", source: str | None = None
) -> dict[str, GlossaryEntry]:
    """The languages decide which column has the terms, where the header names several."""
    lines = read_lines(path, encoding)
    if lines and (declared := re.fullmatch('"?sep=(.)"?', lines[0])):  # Excel's hint.
        rows = _rows(path, ["", *lines[1:]], declared[1])
    else:
        rows = _rows(path, lines, _separator(path, lines))
    used = {at for row in rows for at, cell in enumerate(row.cells) if cell}
    rows = [_Row(line, [cell for at, cell in enumerate(cells) if at in used]) for line, cells in rows]
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if columns := _header(path, row, source, target):
            return _entries(path, rows[at + 1 :], columns)
        if len(row.cells) > 1:
            break
    return _entries(path, rows, [_TERM, _TRANSLATION])


def _separator(path: Path, lines: Sequence[str]) -> str:
    """A name may have a comma too, as "Smith, Jones" and "10,000 Maniacs" do."""
    unquoted = re.sub('"[^"]*"', "_", "\n".join(lines))
    filled = [line for line in unquoted.split("\n") if line.strip()]
    is_csv = path.suffix.lower() == ".csv"
    tight = {";": ";(?! )", ",": r"(?<!\d),(?! )|,(?![ \d])"}
    counts = {mark: sum(bool(re.search(pattern, line)) for line in filled) for mark, pattern in tight.items()}
    if sum("\t" in line.rstrip() for line in filled) >= max(1, *counts.values()):
        return "\t"
    if is_csv and (mark := next((mark for mark in tight if all(mark in line for line in filled)), None)):
        return "," if counts[","] > counts[";"] == 0 and all("," in line for line in filled) else mark
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    if is_csv and (unclear := next((line for line in filled if re.search("[,;] ", line)), None)):
        raise InputError(
            "invalid_option",
            f"{path}: {quote(unclear)} may be one name, or a term and its translation. "
            "Put a name in quotation marks, or leave out the space after the separator",
        )
    return "\t"


def _rows(path: Path, lines: Sequence[str], separator: str) -> list[_Row]:
    def parse(quote_character: str | None) -> list[_Row]:
        reader = csv.reader(
            (f"{line}\n" for line in lines),
            delimiter=separator,
            quotechar=quote_character,
            quoting=csv.QUOTE_MINIMAL if quote_character else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        try:
            rows = [_Row(reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise _refusal(path, reader.line_num, f"check the quotation marks ({error})") from None
        for row in rows:
            while row.cells and not row.cells[-1]:
                row.cells.pop()
        return [row for row in rows if row.cells]

    lines = [line.rstrip() for line in lines]
    try:
        return parse('"')
    except InputError:
        if separator != "\t":
            raise
        return parse(None)  # It was typed, and its quotation marks are text: "Weird Al" Yankovic.


def _header(path: Path, row: _Row, given: str | None, target: str) -> list[str | None] | None:
    """What each column holds: the terms, their translations, those into one language, or mere notes."""
    cells, source = row.cells, given or tags.ENGLISH
    columns = [_column(cell) for cell in cells]
    known = [each for each in columns if each]
    # "English;Englisch" is an entry. So is "it;es", though both are languages' tags.
    is_expected = any(_likeness(each, source) or _likeness(each, target) for each in known)
    are_words = len(cells) == 2 and all(len(cell) <= 3 for cell in cells) and not is_expected
    if len(set(known)) < 2 or are_words:
        return None
    if _TERM not in known:
        others = [each for each in known if each != _TRANSLATION and not tags.is_same_language(each, target)]
        if not others:
            return None
        best = max(others, key=lambda each: (_likeness(each, source), _likeness(each, tags.ENGLISH)))
        is_guess = not (_likeness(best, source) or _likeness(best, tags.ENGLISH))
        if is_guess and (len(others) > 1 or not (given in (None, tags.AUTO) or "," in given)):
            raise _refusal(
                path, row.line, "no column is in the source language: check --from, or name one `term`"
            )
        columns[columns.index(best)] = _TERM
    return columns


def _likeness(column: str, language: str) -> int:
    """1 for the same language, and 2 if the script is the same too."""
    return (tags.key(column)[0] == tags.key(language)[0]) + tags.is_same_language(column, language)


def _column(title: str) -> str | None:
    title = re.sub(r" (?:term|text|word|phrase)$", "", title.lower().removesuffix(":"))
    plain, _, remark = (part.strip(" )") for part in title.partition("("))
    if plain in _TERM_TITLES:
        return _TERM
    if plain in _TRANSLATION_TITLES:
        return _TRANSLATION
    if tags.standard(plain):
        return tags.normalized(plain)
    named = next(filter(None, (tags.named(title, each) for each in _NAMING_LANGUAGES)), None)
    return tags.normalized(remark) if named and _likeness(remark, named) else named  # "Chinese (zh-TW)"


def _entries(path: Path, rows: list[_Row], columns: Sequence[str | None]) -> dict[str, GlossaryEntry]:
    entries: dict[str, GlossaryEntry] = {}
    for line, cells in rows:
        found = {column: cell for column, cell in zip(columns, cells, strict=False) if column and cell}
        if len(cells) > len(columns):
            problem = f"expected at most {len(columns)} columns, but found {len(cells)}"
            raise _refusal(path, line, f"{problem}. Name each in a header, such as en,de,fr,notes")
        if term := found.pop(_TERM, None):
            by_language: dict[str, str | None] = dict(found)
            entries[term] = found.get(_TRANSLATION) or by_language or None
        elif found:
            raise _refusal(path, line, "a translation has no term")
    return entries


def _refusal(path: Path, line: int, problem: str) -> InputError:
    return InputError("invalid_option", f"{path}, line {line}: {problem}")
