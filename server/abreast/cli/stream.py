"""`abreast stream`"""

import math
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from abreast.cli import parameters
from abreast.cli.destinations import destinations, transcript_format
from abreast.cli.feeding import caption_feed
from abreast.cli.files import input_name, open_output, progress_bar, read_input
from abreast.cli.growing import open_growing
from abreast.cli.live import pipe
from abreast.cli.opening import StreamOpener
from abreast.cli.playback import stream_recording
from abreast.cli.push import StreamRelay, open_pushers
from abreast.cli.recordings import open_recording
from abreast.cli.speech_output import SpeechOutput
from abreast.cli.stopping import Stop
from abreast.cli.voice_output import voice_output
from abreast.errors import InputError
from abreast.options import GlossaryEntry, StreamOptions
from abreast.speech.feeds.source import FeedSource
from abreast.speech.media.samples import SAMPLE_RATE
from abreast.text.formats.glossary import read_glossary_file
from abreast.text.formats.kinds import Format, format_by_name
from abreast.text.formats.transcripts import TranscriptFormat
from abreast_client import Client, protocol

_STANDARD_INPUT = Path("-")
_FEED_PANEL = "Live feeds"


def stream(
    url: parameters.ServerUrl,
    target: Annotated[str | None, typer.Option("--to", help="The language to translate into.")] = None,
    between: Annotated[
        str | None, typer.Option(help="In place of --to, a conversation's two languages, such as en,de.")
    ] = None,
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
    voice: Annotated[
        str | None, typer.Option(help="Also play the translation, spoken: auto, or a voice's name.")
    ] = None,
    voice_path: Annotated[
        Path | None,
        typer.Option("--voice-output", metavar="FILE", help="Write that sound as WAV instead. - is a pipe."),
    ] = None,
    context: parameters.Context = None,
    formality: parameters.Formality = None,
    push: parameters.Push = None,
    feed: Annotated[
        str | None,
        typer.Option(
            envvar="ABREAST_FEED",
            help="RTMP, SRT, HLS, Icecast, a device or whatever else FFmpeg opens. Runs until interrupted.",
            rich_help_panel=_FEED_PANEL,
        ),
    ] = None,
    feed_format: Annotated[
        str | None,
        typer.Option(help="For a device or raw PCM: alsa, pulse, s16le...", rich_help_panel=_FEED_PANEL),
    ] = None,
    feed_option: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="One of FFmpeg's, such as sample_rate=48000.",
            rich_help_panel=_FEED_PANEL,
        ),
    ] = None,
) -> None:
    """Translate standard input, a text file, a recording or a live feed through a running server."""
    if bool(target) == bool(between):
        raise typer.BadParameter("give either --to or --between")
    if feed and (file or kind is Format.TEXT):
        raise InputError("invalid_option", "--feed is the input, so there can be no file or text beside it")
    if not feed and (feed_format or feed_option):
        raise InputError("invalid_option", "--feed-format and --feed-option describe a --feed")
    file = file or _STANDARD_INPUT  # As a default, Typer before 0.29 would look for a file of that name.
    is_sound = bool(feed) or _is_recording(file, kind, bool(output_format or recognizer or live))
    named = Path("feed") if feed else file
    sides = StreamOptions.parse({"target": target, "between": between}).between or ()
    label = target or "+".join(sides)
    (path,) = destinations([named], output, label, [named] * is_sound, output_format).values()
    written = transcript_format(path, output_format) if is_sound else None
    terms: dict[str, GlossaryEntry] = {}
    for into, out_of in [sides, sides[::-1]] if sides else [(label, source)]:
        terms |= read_glossary_file(glossary, encoding, into, out_of) if glossary else {}
    is_recorded = is_sound and not (live or feed)
    parsed = StreamOptions.parse(
        {"target": label, "k": k or ("full" if is_recorded else 5), "glossary": terms}
    )
    options = protocol.StreamOptions(
        source=source or ("auto" if is_sound else None),
        between=sides,
        context=context,
        formality=formality.value if formality else None,
        model=model,
        k=parsed.k,
        policy=policy,
        glossary=parsed.glossary,
        channel=channel,
        languages=languages,
        record=record,
        speaker=speaker,
        shared=shared,
        second_look=second_look,
        voice=voice or ("auto" if voice_path else None),
    )
    if is_sound:
        options |= {"audio": "pcm16", "sample_rate": SAMPLE_RATE, "recognizer": recognizer}
        options["pace"] = "recording" if is_recorded else "live"
    elif options["voice"] and file != _STANDARD_INPUT and file.is_file():
        options["pace"] = "recording"  # So that the voice neither hurries nor skips.
    stop, patience = Stop(), math.inf if feed else protocol.DEFAULT_RESUME_SECONDS
    with ExitStack() as held:
        held.enter_context(stop.on_signals())
        client = held.enter_context(Client(url, api_key=api_key, resume_seconds=patience))
        opener = StreamOpener(client, url, target, options)
        stop.is_connected = opener.is_connected
        if options["voice"]:
            opener.listeners.append(held.enter_context(voice_output(voice_path, others=[file, path])))
        opener.listeners.append(StreamRelay(held.enter_context(open_pushers(push or ())), label).take)
        if feed and written:
            live_feed = FeedSource.parse(feed, feed_format, feed_option or (), source)
            if live_feed.is_hls:  # The wait for its next segment is no pause of the speaker's.
                options["idle_flush_ms"] = round(1000 * live_feed.stall_seconds / 2)
            caption_feed(live_feed, opener, path, written, stop)
        elif written:
            _stream_recording(file, source, opener, path, written, stop if live else None)
        else:
            _stream_text(file, encoding, opener, path)


def _is_recording(file: Path, kind: Format, has_options_for_sound: bool) -> bool:
    found = format_by_name(str(file)) if kind is Format.AUTO else kind
    if found not in (Format.AUTO, Format.TEXT, Format.RECORDING):
        raise InputError("invalid_option", f"a stream would damage {found}: use abreast translate")
    if found is not Format.RECORDING and has_options_for_sound:
        problem = (
            f"{input_name(file)} is taken for text, and --output-format, --recognizer and --live are for "
            f"recordings. For a recording add --format recording, and for live sound use --feed {file}"
        )
        raise InputError("invalid_option", problem)
    return found is Format.RECORDING


def _stream_text(file: Path, encoding: str, opener: StreamOpener, path: Path | None) -> None:
    is_in_place = path and path.resolve() == file.resolve()
    with (open_output if is_in_place else open_growing)(path) as out, opener.open() as (opened, events):
        pipe(read_input(file, encoding, lambda share: None), input_name(file), opened, events, out)


def _stream_recording(
    file: Path,
    language: str | None,
    opener: StreamOpener,
    path: Path | None,
    kind: TranscriptFormat,
    live: Stop | None,
) -> None:
    with (
        open_recording(file, language) as recording,
        open_growing(path) as out,
        opener.open() as (opened, events),
        closing(SpeechOutput(out, kind, recording.name, is_live=bool(live))) as output,
        progress_bar(input_name(file), shown=bool(path or not sys.stdout.isatty())) as show,
    ):
        stopped = threading.Event()
        if live:
            live.finish_with(stopped.set)
        stream_recording(opened, events, recording, output, show, stopped if live else None)
        if stopped.is_set():
            raise KeyboardInterrupt  # The file is not complete, so it replaces no other.
