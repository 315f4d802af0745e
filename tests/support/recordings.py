"""Makes recordings in any format, from espeak-ng's speech or from any other samples."""

import io
from fractions import Fraction

import av
import numpy as np

from tests.support import speech

RATE = 16_000
FIRST, SECOND = "The house is very small.", "Thank you for the question."


def spoken(text, voice="en-us"):
    return np.frombuffer(speech.spoken(text, RATE, voice), "<i2")


def silence(seconds):
    return np.zeros(round(seconds * RATE), "<i2")


def encoded(
    samples,
    kind="wav",
    codec="pcm_s16le",
    *,
    rate=48_000,
    layout="mono",
    start=0,
    gap=0,
    video=0,
    vbr=False,
    **options,
):
    """A file's bytes. Its sound begins at `start`, and breaks for `gap` after one second. All are seconds."""

    def store(packets):
        for packet in packets:
            if packet.pts * packet.time_base >= start + 1:
                packet.pts = packet.dts = packet.pts + round(gap / packet.time_base)
            container.mux(packet)

    with av.open(file := io.BytesIO(), "w", format=kind, options=options) as container:
        pictures = video and container.add_stream("libx264", rate=5, width=32, height=32)
        varies = {"flags": "+qscale", "global_quality": "500"} if vbr else {}
        sound = codec and container.add_stream(codec, rate=rate, layout=layout, options=varies)
        for index in range(5 * video):
            picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            picture.pts = index
            container.mux(pictures.encode(picture))
        if pictures:
            container.mux(pictures.encode(None))
        for first in range(0, len(samples) if sound else 0, 1000):
            frame = av.AudioFrame.from_ndarray(samples[None, first : first + 1000], "s16", "mono")
            frame.rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), round(start * RATE) + first
            store(sound.encode(frame))
        if sound:
            store(sound.encode(None))
    return file.getvalue()
