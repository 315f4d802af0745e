"""The server's memory during one long stream of speech, sent as fast as it is taken."""

import threading
from contextlib import closing
from itertools import cycle
from pathlib import Path
from typing import Annotated

import typer

from abreast_client import Client, Heard, Progress, Stream
from abreast_models import DEFAULT_MODEL
from benchmarks.server import Server
from benchmarks.speech.recordings import Recording, read_speakers

_PARTS = 12
_MEGABYTE = 1 << 20


def main(
    table: Annotated[Path, typer.Argument(help="Each line has a clip's path, a tab and its words.")],
    minutes: float = 60,
    recognizer: str = "base",
    to: str = "de",
) -> None:
    """Plays the recordings over and over at the live pace. The first twelfth of the time is the warm-up."""
    part, peaks, words = 60 * minutes / _PARTS, [0], 0
    print("| Minutes | Most memory, MB | Words heard |\n| --- | --- | --- |")
    with (
        closing(Server(DEFAULT_MODEL, options=["--recognizer", recognizer])) as server,
        Client(server.url, resume_seconds=0) as client,
        client.stream(to, audio="pcm16", idle_flush_ms=0) as stream,
    ):
        threading.Thread(target=send, args=(stream, read_speakers(table), 60 * minutes), daemon=True).start()
        for event in stream:
            words += len(event.words) if isinstance(event, Heard) else 0
            if isinstance(event, Progress):
                peaks[-1] = max(peaks[-1], server.resident_bytes // _MEGABYTE)
                if event.time >= part * len(peaks):
                    print(f"| {event.time / 60:.0f} | {peaks[-1]} | {words} |", flush=True)
                    peaks, words = [*peaks, 0], 0
                if len(peaks) > _PARTS:
                    break
        cpu = server.metric("process_cpu_seconds_total")
    print(f"\nAfter the warm-up, memory grew by {max(peaks) / peaks[0] - 1:.1%}.")
    print(f"The server took {cpu / (60 * minutes):.3f} CPU seconds for each second of speech.")


def send(stream: Stream, recordings: list[Recording], seconds: float) -> None:
    for recording in cycle(recordings):
        stream.send_audio(recording.samples.tobytes())
        if (seconds := seconds - recording.seconds) < 0:
            return


if __name__ == "__main__":
    typer.run(main)
