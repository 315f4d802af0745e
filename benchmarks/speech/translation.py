"""How long a word takes from its end to its translation, as if the stream had a core to itself."""

from collections.abc import Iterator
from time import process_time
from typing import Any

from abreast import Translator
from abreast_models.families.whisper.features import SAMPLE_RATE
from benchmarks.audio.timing import heard_delays, translation_delays
from benchmarks.speech.recordings import Recording

_FRAME = SAMPLE_RATE // 25


def translation_lags(
    translator: Translator, recording: Recording, to: str, **options: Any
) -> Iterator[float]:
    """The sound stands still while the engine computes, and the CPU time of that is added."""
    timeline, samples = list[tuple[float, object]](), recording.samples
    with translator.stream(
        to, source=recording.language, audio="pcm16", idle_flush_ms=0, **options
    ) as stream:
        for end in range(_FRAME, len(samples) + _FRAME, _FRAME):
            before = process_time()
            stream.send_audio(samples[end - _FRAME : end].tobytes())
            if is_last := end >= len(samples):
                stream.end()
            events = list(stream) if is_last else stream.drain()
            timeline += [(end / SAMPLE_RATE + process_time() - before, event) for event in events]
    ends = [delay.said_at for delay in heard_delays(timeline)]
    return (delay.seconds for delay in translation_delays(timeline, ends))
