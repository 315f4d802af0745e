"""Translates one file in the way that its format needs."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TextIO

from abreast.cli.doubts import report_doubt
from abreast.cli.files import input_name, read_input
from abreast.cli.live import translate_live
from abreast.engine import Engine
from abreast.options import Options, StreamOptions
from abreast.pipeline.events import Segment, joined_text
from abreast.pipeline.jobs import Documents
from abreast.text.formats.files import batches_of_lines
from abreast.text.formats.html import translate_html
from abreast.text.formats.kinds import Format, format_by_beginning
from abreast.text.formats.lines import Lines
from abreast.text.formats.markdown import translate_markdown
from abreast.text.formats.sharing import Sentences
from abreast.text.formats.subtitles import Subtitles
from abreast.text.words import segment_separator

_BYTE_ORDER_MARK = "\ufeff"


def translate_file(
    engine: Engine,
    file: Path,
    kind: Format,
    encoding: str,
    options: Options,
    out: TextIO,
    on_progress: Callable[[float], None],
) -> None:
    name, furthest = input_name(file), 0.0

    def advance(share: float) -> None:
        nonlocal furthest
        on_progress(furthest := max(furthest, share))

    def translate(texts: Sequence[str]) -> list[Sentences]:
        translated = engine.submit(texts, options, warn=True, documents=Documents.one(texts)).result(advance)
        for segment in chain.from_iterable(translated):
            report_doubt(segment, name)
        return [[(each.source, each.text) for each in segments] for segments in translated]

    # Plain text is translated as it is read, and the other formats when all is read.
    rest = read_input(file, encoding, lambda share: advance(share * (kind is Format.TEXT)), as_written=True)
    first = next(rest)
    if first.startswith(_BYTE_ORDER_MARK):
        first = first[1:]
        out.write(_BYTE_ORDER_MARK * (out is not sys.stdout))  # In a pipe, it would be taken for text.
    kind = format_by_beginning(first, name) if kind is Format.AUTO else kind
    chunks: Iterable[str] = chain([first], rest)
    if kind is Format.SUBTITLES:
        subtitles = Subtitles("".join(chunks), name)
        out.write(subtitles.render(translate(subtitles.texts)))
    elif kind is Format.MARKDOWN:
        out.write(translate_markdown("".join(chunks), translate))
    elif kind is Format.HTML:
        out.write(translate_html("".join(chunks), translate))
    elif isinstance(options, StreamOptions):
        chunks = (each.replace("\r\n", "\n").replace("\r", "\n") for each in chunks)
        translate_live(engine, chunks, name, options, out)
    else:
        _translate_text(engine, chunks, name, options, out)


def _translate_text(engine: Engine, chunks: Iterable[str], name: str, options: Options, out: TextIO) -> None:
    separator, first_line, last = "", 1, list[Segment]()
    for batch in batches_of_lines(chunks):
        lines = Lines(batch.lines)
        job = engine.submit(lines.lines, options, warn=True, documents=Documents.one(lines.lines, last))
        translated = job.result()
        last = list(deque(chain(last, *translated), maxlen=job.route.context_segments))
        text = "\n".join(lines.rejoin(map(joined_text, translated)))
        text = text if text[:1].isspace() else separator + text
        separator = segment_separator(text) if batch.runs_on else ""
        is_ended = not batch.runs_on and (batch.has_line_end or out is sys.stdout)
        print(text, end="\n" * is_ended, file=out, flush=True)
        for line, segments in enumerate(translated, first_line):
            for segment in segments:
                report_doubt(segment, f"{name}, line {line}")
        first_line += len(translated) - batch.runs_on
