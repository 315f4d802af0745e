"""Voices for tests. The fake ones are real Piper voices that cost nothing: they hum for each character."""

import json
import string

import numpy as np
import onnx
import onnx.parser

SAMPLE_RATE = 16_000
SECONDS_A_CHARACTER = 0.02
PITCHES = {"en_US": 300, "de_DE": 500, "fr_FR": 700}


def _graph(pitch):
    """Piper gives each character two ids. As in a real voice, `scales[1]` sets only 74% of the length."""
    step = 2 * np.pi * pitch / SAMPLE_RATE
    return onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 17]>
        hum (int64[1, n] input, int64[1] input_lengths, float[3] scales) => (float[m] output)
        <int64 first = {{0}}, int64 second = {{1}}, float zero = {{0.0}}, float step = {{{step}}},
         float fixed = {{0.26}}, float rest = {{0.74}},
         float angle = {{{step * SAMPLE_RATE * SECONDS_A_CHARACTER / 2}}}>
        {{
            scale = Gather(scales, second)
            scaled = Mul(scale, rest)
            share = Add(scaled, fixed)
            count = Gather(input_lengths, first)
            ids = Cast<to = 1>(count)
            natural = Mul(ids, angle)
            last = Mul(natural, share)
            angles = Range(zero, last, step)
            output = Sin(angles)
        }}""")


def fake_voices(folder, locales=("en_US", "de_DE")):
    """Makes `en_US-fake-low` and so on in `folder`, and returns that for `--voices` or ABREAST_VOICES."""
    folder.mkdir(parents=True, exist_ok=True)
    symbols = dict.fromkeys("_^$" + string.printable)
    config = {
        "num_symbols": len(symbols),
        "num_speakers": 1,
        "audio": {"sample_rate": SAMPLE_RATE},
        "espeak": {"voice": ""},
        "phoneme_type": "text",
        "phoneme_id_map": {symbol: [number] for number, symbol in enumerate(symbols)},
    }
    for locale in locales:
        onnx.save(_graph(PITCHES[locale]), folder / f"{locale}-fake-low.onnx")
        (folder / f"{locale}-fake-low.onnx.json").write_text(json.dumps(config))
    return folder


def pitch_of(samples, sample_rate=SAMPLE_RATE):
    """To the nearest 100 Hz, which tells the fake voices apart. Bytes are 16-bit samples."""
    samples = np.frombuffer(samples, "<i2") if isinstance(samples, bytes) else samples
    return round(np.abs(np.fft.rfft(samples)).argmax() * sample_rate / len(samples), -2)
