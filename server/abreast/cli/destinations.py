"""Where `abreast translate` writes each file's translation."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from abreast.errors import InputError
from abreast.speech.media.dub_formats import DUB_FORMATS
from abreast.text.formats.kinds import Format, format_by_name
from abreast.text.formats.transcripts import TranscriptFormat
from abreast_models import tags

_SUFFIXES = {TranscriptFormat.TEXT: ".txt", TranscriptFormat.SRT: ".srt", TranscriptFormat.VTT: ".vtt"}


def destinations(
    files: Sequence[Path],
    output: str | None,
    target: str,
    recordings: Collection[Path] = (),
    kind: TranscriptFormat | None = None,
    is_dubbed: bool = False,
) -> dict[Path, Path | None]:
    """None is standard output. In a folder, files keep their paths below the folder that they share.

    Those that are `recordings` are named for the language and for `kind`, which is SRT by default.
    A recording that `is_dubbed` keeps its format.
    """
    files = list(dict.fromkeys(files))
    is_folder = output is not None and (output.endswith(("/", os.sep)) or Path(output).is_dir())
    if len(files) == 1 and not is_folder:
        if recordings and output and Path(output).exists() and Path(output).resolve() == files[0].resolve():
            raise InputError("invalid_option", f"the translation would replace the recording {files[0]}")
        return {files[0]: None if output is None else Path(output)}
    if output is None or (Path(output).exists() and not Path(output).is_dir()):
        raise InputError("invalid_option", "to translate several files, give a folder for them, as in -o de/")
    if Path("-") in files:
        raise InputError("invalid_option", "standard input has no name, so it cannot go into a folder")

    places = [file.parent.resolve() / file.name for file in files]
    common, sources = (
        os.path.commonpath([place.parent for place in places]),
        {file.resolve() for file in files},
    )
    found: dict[Path, Path | None] = {}
    writers: dict[Path, Path] = {}
    for file, place in zip(files, places, strict=True):
        path = Path(output) / place.relative_to(common)
        if file in recordings:
            suffix = path.suffix if is_dubbed else _SUFFIXES[kind or TranscriptFormat.SRT]
            path = path.with_name(f"{path.stem}.{target}{suffix}")
        elif path.resolve() == file.resolve():
            path = path.with_name(f"{path.stem}.{target}{path.suffix}")
        if path.resolve() in sources:
            raise InputError("invalid_option", f"the translation of {file} would replace the input {path}")
        if (other := writers.setdefault(path, place)) != place:
            raise InputError("invalid_option", f"both {other.name} and {file} would be written to {path}")
        found[file] = path
    return found


def is_voice_over(path: Path | None, kind: TranscriptFormat | None, voice: str | None) -> bool:
    """Whether a recording is to be written as sound."""
    is_sound = bool(path and path.suffix.lower() in DUB_FORMATS and not kind)
    if not is_sound and (voice or (path and not kind and format_by_name(path.name) is Format.RECORDING)):
        endings = " ".join(DUB_FORMATS)
        raise InputError("invalid_option", f"a voice-over needs -o with a name that ends in one of {endings}")
    return is_sound


def target_in(output: str | None) -> str | None:
    """The language in a voice-over's name, such as talk.en.mp4."""
    found = re.search(r"\.([a-z]{2}(?:-\w+)?)(\.\w+)$", output or "")
    return found[1] if found and found[2].lower() in DUB_FORMATS and tags.standard(found[1]) else None


def transcript_format(path: Path | None, given: TranscriptFormat | None) -> TranscriptFormat:
    suffix = path.suffix.lower() if path else ""
    if kind := given or next((kind for kind, each in _SUFFIXES.items() if each == (suffix or ".txt")), None):
        return kind
    remedy = "end its name in .srt, .vtt or .txt, or give --output-format"
    raise InputError("invalid_option", f"a recording's words cannot be written as {path}: {remedy}")
