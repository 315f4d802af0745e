"""Listens to the voice of the channel `room`."""

import threading
from contextlib import contextmanager

import av
import httpx
import numpy as np

from tests.support.running import PATIENCE, eventually
from tests.support.voices import PITCHES, pitch_of


class Listener:
    def __init__(self, chunks):
        self.chunks, self.mp3, self.has_ended, self.is_leaving = chunks, b"", False, False

    def read(self):
        for chunk in self.chunks:
            self.mp3 += chunk
            if self.is_leaving:
                return
        self.has_ended = True

    def pitches(self):
        """Those of the voices that it has heard."""
        codec = av.CodecContext.create("mp3float", "r")
        frames = [frame for packet in codec.parse(self.mp3) for frame in codec.decode(packet)]
        sounds = [frame.to_ndarray()[0] for frame in frames]
        return {pitch_of(each, frames[0].rate) for each in sounds if np.abs(each).mean() > 0.45}

    def hears(self, locale):
        return eventually(lambda: self.pitches() & {PITCHES[locale]})

    def waits_a_second(self):
        size = len(self.mp3)
        eventually(lambda: len(self.mp3) > size + 8000)


@contextmanager
def listening(url, key="board", **query):
    headers = {"Authorization": f"Bearer {key}"} if "token" not in query else {}
    with httpx.stream(
        "GET", f"{url}/v1/channels/room/audio", params=query, headers=headers, timeout=PATIENCE
    ) as response:
        assert (response.status_code, response.headers["content-type"]) == (200, "audio/mpeg")
        with listening_to(response.iter_raw()) as listener:
            yield listener


@contextmanager
def listening_to(chunks):
    listener = Listener(chunks)
    (thread := threading.Thread(target=listener.read)).start()
    try:
        yield listener
    finally:
        listener.is_leaving = True
        thread.join(PATIENCE)
