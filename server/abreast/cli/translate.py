"""`abreast translate`"""

import sys
from collections.abc import Callable
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from abreast.cli import parameters
from abreast.cli.destinations import destinations, is_voice_over, target_in, transcript_format
from abreast.cli.documents import translate_file
from abreast.cli.files import input_name, open_output, progress_bar
from abreast.cli.models import lease
from abreast.cli.recordings import translate_recording
from abreast.cli.voice_over import write_voice_over
from abreast.engine import Engine
from abreast.errors import InputError
from abreast.options import Options, StreamOptions
from abreast.registry.model import load_model
from abreast.registry.settings import CatalogueSettings
from abreast.text.formats.glossary import read_glossary_file
from abreast.text.formats.kinds import Format, format_by_name
from abreast.text.formats.transcripts import write_transcript
from abreast.text.segmenting.segmenter import DEFAULT_MAX_WORDS
from abreast_models.tags import AUTO


def translate(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True,
            dir_okay=False,
            allow_dash=True,
            help="Text, subtitles, Markdown, HTML, audio or video. By default, standard input.",
        ),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option("--to", help="The language to translate into. A voice-over's name may give it."),
    ] = None,
    output: parameters.Output = None,
    source: parameters.SourceLanguage = None,
    model: parameters.ModelName = None,
    k: Annotated[
        str | None, typer.Option(help="Translate live, this many words behind, showing words as they come.")
    ] = None,
    glossary: parameters.Glossary = None,
    kind: Annotated[
        Format, typer.Option("--format", help="auto goes by the file's name and first lines.")
    ] = Format.AUTO,
    encoding: parameters.Encoding = "utf-8",
    beam: parameters.Beam = 1,
    backward_weight: parameters.BackwardWeight = None,
    device: parameters.Device = parameters.DeviceChoice.CPU,
    threads: parameters.Threads = None,
    max_segment_words: parameters.MaxSegmentWords = DEFAULT_MAX_WORDS,
    policy: parameters.Policy = "wait-k",
    recognizer: Annotated[
        str | None,
        typer.Option(envvar="ABREAST_RECOGNIZER", help="tiny, base, small, a hub name or a folder."),
    ] = None,
    output_format: parameters.OutputFormat = None,
    voice: Annotated[
        str | None, typer.Option(help="For a voice-over: a voice's name, or auto. Needed only for a folder.")
    ] = None,
    llm_url: parameters.LlmUrl = None,
    llm_model: parameters.LlmModel = None,
    context: parameters.Context = None,
    formality: parameters.Formality = None,
) -> None:
    """Translate text, subtitles, Markdown, HTML or recorded speech, with no server."""
    if not (target := target or target_in(output)):
        raise typer.BadParameter("give the language to translate into, such as de", param_hint="--to")
    terms = read_glossary_file(glossary, encoding, target, source) if glossary else {}
    values: dict[str, object] = {"target": target, "source": source, "glossary": terms}
    values |= {"policy": policy, "beam": beam, "backward_weight": backward_weight}
    values |= {"context": context, "formality": formality and formality.value}
    options = Options.parse(values) if k is None else StreamOptions.parse(values | {"k": k})
    kinds = {
        file: format_by_name(str(file)) if kind is Format.AUTO else kind for file in files or [Path("-")]
    }
    recordings = [file for file in kinds if kinds[file] is Format.RECORDING]
    if output_format and not recordings:
        raise InputError("invalid_option", "--output-format is for recordings: other files keep their format")
    if voice and not recordings:
        raise InputError("invalid_option", "--voice is for recordings")
    outputs = destinations(list(kinds), output, target, recordings, output_format, is_dubbed=bool(voice))
    transcripts = {
        file: transcript_format(outputs[file], output_format)
        for file in recordings
        if not is_voice_over(outputs[file], output_format, voice)
    }
    sizes = {file: max(1, file.stat().st_size if file.is_file() else 1) for file in outputs}
    title = input_name(next(iter(outputs))) if len(outputs) == 1 else f"{len(outputs)} files"
    remote = {name: value for name, value in (("llm_url", llm_url), ("llm_model", llm_model)) if value}
    settings = CatalogueSettings.from_environment(recognizer=recognizer, **remote)
    engine = Engine(
        [load_model(model, device.value, settings.fusion)] if model else [],
        threads=threads,
        max_segment_words=max_segment_words,
        catalogue=not model,
        device=device.value,
        settings=settings,
    )
    failures, done, total = [], 0, sum(sizes.values())
    with (
        closing(engine),
        # It also refuses a wrong language before we wait for input. A recording's has yet to be heard.
        lease(engine, options) if len(recordings) < len(kinds) else nullcontext(),
        progress_bar(title, shown=bool(output or recordings) or not sys.stdout.isatty()) as show,
    ):
        for file, path in outputs.items():
            try:
                if path and path != Path(output or ""):
                    path.parent.mkdir(parents=True, exist_ok=True)
                with open_output(path) as out:
                    on_progress = _within(show, done / total, sizes[file] / total)
                    if file in transcripts:
                        sentences = translate_recording(engine, file, options, on_progress)
                        out.write(write_transcript(sentences, transcripts[file]))
                    elif path and file in recordings:
                        write_voice_over(engine, file, options, voice or AUTO, path, out.buffer, on_progress)
                    else:
                        translate_file(engine, file, kinds[file], encoding, options, out, on_progress)
            except (InputError, OSError) as error:
                if len(outputs) == 1:
                    raise
                failures.append(str(error) if str(file) in str(error) else f"{file}: {error}")
            done += sizes[file]
    if failures:
        summary = f"{len(failures)} of {len(outputs)} files were not translated:"
        raise InputError("invalid_text", "\n  ".join([summary, *failures]))


def _within(show: Callable[[float], None], start: float, width: float) -> Callable[[float], None]:
    return lambda share: show(start + share * width)
