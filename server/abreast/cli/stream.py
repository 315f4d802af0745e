"""`abreast stream`"""

import sys
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from abreast.cli import parameters
from abreast.cli.destinations import destinations, transcript_format
from abreast.cli.files import input_name, open_output, progress_bar, read_input
from abreast.cli.live import pipe
from abreast.cli.playback import stream_recording
from abreast.cli.recordings import open_recording
from abreast.errors import InputError
from abreast.options import StreamOptions
from abreast.speech.media.samples import SAMPLE_RATE
from abreast.text.formats.glossary import read_glossary_file
from abreast.text.formats.kinds import Format, format_by_name
from abreast_client import Client
from abreast_client.protocol import http_url


def stream(
    url: parameters.ServerUrl,
    target: parameters.Target,
    source: parameters.SourceLanguage = None,
    model: parameters.ServedModel = None,
    k: Annotated[
        str | None,
        typer.Option(help="How many words behind the translation is: 5, or `full` for a whole recording."),
    ] = None,
    glossary: parameters.Glossary = None,
    channel: Annotated[str | None, typer.Option(help="Also publish to this channel's viewers.")] = None,
    languages: Annotated[str, typer.Option(help="The channel's further languages, such as fr,ro.")] = "",
    api_key: parameters.ApiKey = None,
    encoding: parameters.Encoding = "utf-8",
    policy: parameters.Policy = "wait-k",
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, allow_dash=True, help="Plain text, audio or video."),
    ] = None,
    output: parameters.Output = None,
    kind: Annotated[
        Format, typer.Option("--format", metavar="auto|text|recording", help="auto goes by the file's name.")
    ] = Format.AUTO,
    output_format: parameters.OutputFormat = None,
    recognizer: Annotated[str | None, typer.Option(help="One of the server's recognizers.")] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Send a recording no faster than it plays, and translate it live.")
    ] = False,
    record: Annotated[bool, typer.Option("--record", help="Have the server keep the talk.")] = False,
    speaker: Annotated[str | None, typer.Option(help="A label for viewers and the recorded talk.")] = None,
    shared: Annotated[bool, typer.Option("--shared", help="Share the channel with other speakers.")] = False,
    second_look: Annotated[
        bool | None,
        typer.Option(
            help="Let the server correct finished sentences. By default, with --channel or --record."
        ),
    ] = None,
) -> None:
    """Translate standard input, a text file or a recording through a running server, as it arrives."""
    file = file or Path("-")  # As a default, Typer before 0.29 would look for a file of that name.
    kind = format_by_name(str(file)) if kind is Format.AUTO else kind
    if kind not in (Format.AUTO, Format.TEXT, Format.RECORDING):
        raise InputError("invalid_option", f"a stream would damage {kind}: use abreast translate")
    is_sound = kind is Format.RECORDING
    if not is_sound and (output_format or recognizer or live):
        raise InputError("invalid_option", "--output-format, --recognizer and --live are for recordings")
    (path,) = destinations([file], output, target, [file] * is_sound, output_format).values()
    written = transcript_format(path, output_format) if is_sound else None
    terms = read_glossary_file(glossary, encoding, target, source) if glossary else {}
    options = StreamOptions.parse(
        {"target": target, "k": k or ("full" if is_sound and not live else 5), "glossary": terms}
    )
    sound: dict[str, Any] = {"audio": "pcm16", "sample_rate": SAMPLE_RATE, "recognizer": recognizer}
    sound["pace"] = "live" if live else "recording"
    announce = cache(
        lambda name: typer.echo(f"Waiting while the server fetches {name}", err=True)
    )  # Once each.
    with (
        open_recording(file, source) if is_sound else nullcontext() as recording,
        open_output(path) as out,
        Client(url, api_key=api_key) as client,
        client.stream(
            target,
            source=source or ("auto" if is_sound else None),
            model=model,
            k=options.k,
            policy=policy,
            glossary=options.glossary,
            channel=channel,
            languages=languages,
            record=record,
            speaker=speaker,
            shared=shared,
            second_look=second_look,
            on_loading=lambda loading: announce(loading.model),
            **(sound if is_sound else {}),
        ) as opened,
        progress_bar(input_name(file), shown=is_sound and bool(path or not sys.stdout.isatty())) as show,
    ):
        if about := opened.ready.channel:
            query = f"?token={about['viewer_token']}" if about["viewer_token"] else ""
            typer.echo(f"Viewers can follow at {http_url(url)}/watch/{about['name']}{query}", err=True)
        if talk := opened.ready.talk:
            typer.echo(f"The talk is kept at {http_url(url)}/v1/talks/{talk}", err=True)
        if recording and written:
            stream_recording(opened, recording, written, out, show, in_real_time=live)
        else:
            pipe(read_input(file, encoding, lambda share: None), input_name(file), opened, opened, out)
