"""Reading audio and video files: all of the sound on a player's clock, or else a clear error."""

import io
import os
import sys
import threading
import tracemalloc
import wave

import av
import numpy as np
import pytest

from abreast import InputError
from abreast.speech.media.file import MediaFile
from abreast.speech.media.samples import SAMPLE_RATE
from tests.support.recordings import RATE, encoded, silence
from tests.support.running import run

KINDS = {
    "wav": ("wav", "pcm_s24le", {}),
    "aiff": ("aiff", "pcm_s16be", {}),
    "caf": ("caf", "pcm_s16le", {}),
    "mp3": ("mp3", "mp3", {}),
    "mp3 without a header": ("mp3", "mp3", {"write_xing": "0"}),
    "aac": ("adts", "aac", {}),
    "flac": ("flac", "flac", {}),
    "ogg": ("ogg", "libopus", {}),
    "webm": ("webm", "libopus", {}),
    "webm without a length": ("webm", "libopus", {"live": "1"}),
    "m4a": ("mp4", "aac", {}),
    "mp4 in fragments": ("mp4", "aac", {"movflags": "empty_moov", "frag_duration": "1000000"}),
    "avi": ("avi", "mp3", {}),
    "ts": ("mpegts", "mp2", {}),
}
WITHOUT_AN_END = {"mp3 without a header", "aac", "ts"}
WITHOUT_CHECKS = {"wav", "aiff", "caf"}


def tone(seconds):
    return (8000 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * RATE)) / RATE)).astype("<i2")


@pytest.fixture(scope="module")
def files():
    samples = np.concatenate([silence(1), tone(5)])
    return {name: encoded(samples, *kind, rate=16_000, **more) for name, (*kind, more) in KINDS.items()}


def read(data, **options):
    return np.frombuffer(b"".join(MediaFile(io.BytesIO(data), "talk", **options).sound()), "<i2")


def assert_tone(samples, start, end):
    loud = np.flatnonzero(abs(samples) > 1000) / SAMPLE_RATE
    assert (loud[0], loud[-1]) == pytest.approx((start, end), abs=0.12)
    second = samples[round((start + 0.2) * SAMPLE_RATE) :][:SAMPLE_RATE]
    assert abs(np.fft.rfft(second, SAMPLE_RATE)).argmax() == 440


def refusal(data, **options):
    with pytest.raises(InputError) as caught:
        MediaFile(io.BytesIO(data), "talk", **options).check()
    return f"{caught.value.code}: {caught.value}"


def plain_wav(samples, channels=1, rate=RATE):
    with wave.open(file := io.BytesIO(), "w") as writer:
        writer.setparams((channels, 2, rate, 0, "NONE", ""))
        writer.writeframes(np.repeat(samples, channels).tobytes())
    return file.getvalue()


@pytest.mark.parametrize("name", KINDS)
def test_each_format_gives_its_sound_at_the_right_time(files, name):
    assert_tone(read(files[name]), 1, 6)


@pytest.mark.parametrize(("rate", "layout"), [(8000, "mono"), (44_100, "stereo"), (96_000, "5.1")])
def test_any_rate_and_layout(rate, layout):
    assert_tone(read(encoded(tone(2), rate=rate, layout=layout)), 0, 2)


@pytest.mark.parametrize("channels", [3, 9, 40])
def test_channels_with_no_layout(channels):
    assert_tone(read(plain_wav(tone(1.5), channels)), 0, 1.5)


@pytest.mark.parametrize(("kind", "codec"), [("mp4", "aac"), ("matroska", "flac"), ("mpegts", "mp2")])
def test_sound_keeps_its_place_in_a_longer_video(kind, codec):
    assert_tone(read(encoded(tone(2), kind, codec, start=3, video=8)), 3, 5)


@pytest.mark.parametrize(("kind", "codec"), [("matroska", "flac"), ("mpegts", "mp2")])
def test_times_count_from_where_the_file_begins(kind, codec):
    assert_tone(read(encoded(tone(2), kind, codec, start=5000), longest=10), 0, 2)


def test_silence_that_was_not_stored_is_put_back():
    assert_tone(read(encoded(tone(2), "matroska", "pcm_s16le", rate=RATE, gap=4)), 0, 6)


def test_files_that_were_joined_tagged_or_piped_are_whole(files):
    other = encoded(tone(1), "mp3", "mp3", rate=44_100, layout="stereo")
    assert_tone(read(files["mp3"] + other + b"TAG" + b"x" * 125), 1, 7.1)
    piped = bytearray(plain_wav(tone(2)))
    piped[4:8] = piped[40:44] = b"\xff" * 4
    assert_tone(read(piped), 0, 2)


@pytest.mark.parametrize("tags", [b"", b"ID3\3\0\0\0\4\0\0" + bytes(1 << 16)], ids=["bare", "tagged"])
def test_a_length_that_ffmpeg_guessed_from_a_quiet_start_is_not_held_against_a_file(tags):
    noise = np.random.default_rng(0).normal(0, 3000, 5 * RATE).astype("<i2")
    samples = np.concatenate([silence(9), noise])
    data = tags + encoded(samples, "mp3", "mp3", vbr=True, write_xing="0", id3v2_version="0")
    with av.open(io.BytesIO(data)) as container:
        assert container.duration / av.time_base > 16
    assert len(read(data, longest=15)) / SAMPLE_RATE == pytest.approx(14, abs=0.1)


def test_a_pipe_is_read_as_it_comes(files):
    reading, writing = os.pipe()

    def write():
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(files["ogg"])

    threading.Thread(target=write).start()
    with io.FileIO(reading) as pipe:
        (recording := MediaFile(pipe, "standard input")).check()
        assert_tone(np.frombuffer(b"".join(recording.sound()), "<i2"), 1, 6)


@pytest.mark.parametrize("name", [name for name in KINDS if name not in WITHOUT_AN_END])
@pytest.mark.parametrize("share", [0.4, 0.7])
def test_a_file_that_is_cut_off_is_refused(files, name, share):
    problem = refusal(files[name][: int(len(files[name]) * share) | 1])
    assert problem.startswith("invalid_audio: talk ")
    assert "cut off" in problem


@pytest.mark.parametrize("name", [name for name in KINDS if name not in WITHOUT_CHECKS])
def test_a_file_with_a_hole_is_refused(files, name):
    data = bytearray(files[name])
    data[len(data) // 2 : len(data) // 2 + len(data) // 5] = bytes(len(data) // 5)
    assert "damaged" in refusal(data)


def test_a_file_without_a_length_that_has_a_hole_near_its_end_is_refused():
    data = encoded(tone(6), "matroska", "pcm_s16le", rate=RATE, live="1")
    assert "damaged" in refusal(data[:-20_000] + bytes(10_000) + data[-10_000:])


def test_an_ogg_file_that_has_lost_its_first_page_is_refused(files):
    data = bytearray(files["ogg"])
    data[data.index(b"OggS", data.index(b"OpusTags")) + 100] ^= 1
    assert "damaged" in refusal(data)


def test_a_file_without_sound_is_refused():
    assert refusal(b"") == "invalid_audio: talk is empty"
    assert refusal(encoded(silence(0), "mp4", None, video=1)) == "invalid_audio: talk has no audio track"
    assert "has no audio" in refusal(plain_wav(silence(0)))
    assert "cannot be read as audio or video" in refusal(b"Not a recording.\n" * 100)
    assert "a sample rate of 1 Hz" in refusal(plain_wav(tone(0.1), rate=1))


@pytest.mark.parametrize("name", ["flac", "webm without a length", "mp3 without a header"])
def test_a_file_past_the_limit_is_refused(files, name):
    assert refusal(files[name], longest=5) == "audio_too_long: talk is longer than the limit of 0:00:05"
    assert len(read(files[name], longest=6.2))


def test_a_jump_in_time_counts_against_the_limit():
    assert "audio_too_long" in refusal(encoded(tone(2), "webm", "libopus", gap=10**6, live="1"), longest=60)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.ffconcat", "ffconcat version 1.0\nfile other.mp3\n"),
        ("list.mp3", "ffconcat version 1.0\nfile other.mp3\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nother.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_does_not_open_the_files_that_it_lists(files, tmp_path, name, text):
    (tmp_path / "other.mp3").write_bytes(files["mp3"])
    (tmp_path / name).write_text(text)
    with (tmp_path / name).open("rb") as file, pytest.raises(InputError, match="cannot be read as audio"):
        MediaFile(file, name).check()


def test_memory_does_not_grow_with_the_length(files):
    recording = MediaFile(io.BytesIO(encoded(tone(2), "matroska", "flac", gap=3600)), "talk")
    read(files["flac"])
    tracemalloc.start()
    try:
        recording.check()
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
    assert recording.duration == pytest.approx(3602, abs=0.1)


def test_pyav_is_loaded_only_for_a_recording():
    code = "import sys, abreast.cli, abreast.api.app; print('av' in sys.modules)"
    assert run("-c", code, command=[sys.executable]).stdout == "False\n"


def with_tracks(*tracks, layout="mono"):
    """A file. Each track is its floats, [channels, samples], and a language or None."""
    with av.open(file := io.BytesIO(), "w", format="mov" if layout != "mono" else "matroska") as container:
        streams = [container.add_stream("pcm_f32le", rate=RATE, layout=layout) for _ in tracks]
        for stream, (_, language) in zip(streams, tracks, strict=True):
            stream.metadata.update({"language": language} if language else {})
        for stream, (channels, _) in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(np.float32(channels).T.reshape(1, -1), "flt", layout)
            frame.rate, frame.pts = RATE, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def sine(pitch, level=0.2):
    return level * np.sin(2 * np.pi * pitch * np.arange(RATE) / RATE)


def levels(data, **options):
    """By pitch, in Hz."""
    return abs(np.fft.rfft(read(data, **options) / 2**15, SAMPLE_RATE)) * 2 / SAMPLE_RATE


@pytest.mark.parametrize(("left", "right"), [(1, 1), (1, -1), (-0.8, 1), (1, 0), (0, -1)])
def test_channels_never_cancel_each_other(left, right):
    found = levels(with_tracks(([left * sine(440), right * sine(440)], None), layout="stereo"))
    assert found[440] == pytest.approx(0.1 * (abs(left) + abs(right)), rel=0.02)


def test_two_speakers_on_a_channel_each_are_both_kept():
    found = levels(with_tracks(([sine(440), sine(700, 0.02)], None), layout="stereo"))
    assert found[[440, 700]] == pytest.approx([0.1, 0.01], rel=0.02)


@pytest.mark.parametrize(("layout", "count"), [("3.0", 3), ("5.1", 6), ("7.1", 8)])
def test_the_centre_is_heard_over_louder_effects_unless_it_is_empty(layout, count):
    channels = [sine(1000 + 100 * each, 0.4) for each in range(count)]
    channels[2] = sine(440, 0.1)
    found = levels(with_tracks((channels, None), layout=layout))
    assert found[440] > 5 * found[1000] > 0.01
    channels[2] = sine(440, 0)
    assert levels(with_tracks((channels, None), layout=layout))[1000] == pytest.approx(0.4 / count, rel=0.02)


def test_floats_over_full_scale_are_not_clipped():
    found = levels(with_tracks(([sine(440, 20)], None)))
    assert found[440] > 0.9
    assert found[3 * 440] < 0.01


@pytest.mark.parametrize(
    ("language", "pitch"), [(None, 300), ("auto", 300), ("it", 300), ("de-AT", 500), ("fr", 700), ("en", 300)]
)
def test_the_track_in_the_given_language_is_chosen(language, pitch):
    data = with_tracks(([sine(300)], "eng"), ([sine(400)], None), ([sine(500)], "ger"), ([sine(700)], "fra"))
    assert levels(data, language=language).argmax() == pitch
