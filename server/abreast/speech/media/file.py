"""An audio or video file, as the sound that a recognizer takes."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from threading import Event
from typing import BinaryIO

from abreast.speech.media.samples import BYTES_A_SECOND

LONGEST_SECONDS = 24 * 3600


@dataclass
class MediaFile:
    file: BinaryIO
    name: str
    """What errors call it."""
    longest: float = LONGEST_SECONDS
    language: str | None = None
    """It chooses among sound tracks that are tagged with theirs."""
    duration: float | None = None
    """In seconds, once `check` has measured it."""

    def sound(self) -> Generator[bytes, None, None]:
        """16-bit mono samples on a player's clock, at most a few seconds at a time.

        A packet of video gives empty bytes, so that the caller can stop however far off the next sound is.
        It raises `InputError` as soon as it finds that the file cannot be read whole.
        """
        from abreast.speech.media.reading import read_sound  # PyAV takes 20 MB, and text never needs it.

        return read_sound(self.file, self.name, self.longest, self.language)

    def check(self, stop: Event | None = None) -> None:
        """Read it through, so that a bad file is refused before the long work. A pipe cannot be checked."""
        if not self.file.seekable():
            return
        size = 0
        with closing(self.sound()) as sound:
            for pcm in sound:
                if stop and stop.is_set():
                    return
                size += len(pcm)
        self.duration = size / BYTES_A_SECOND
