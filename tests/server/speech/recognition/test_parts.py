"""The parts of recognition that need no model."""

from itertools import combinations_with_replacement, pairwise

import numpy as np
import pytest

from abreast.speech.recognition.alignment import piece_starts
from abreast.speech.recognition.blocks import BLOCK, Blocks
from abreast.speech.recognition.loudness import Gain, declipped, levels
from abreast.speech.recognition.search import looping_pieces
from tests.support.speech import pcm


@pytest.mark.parametrize("rate", [8_000, 11_025, 16_000, 44_100, 48_000])
def test_any_rate_gives_the_same_sound_at_16_khz(rate):
    def tone(rate):
        return np.sin(2 * np.pi * 440 * np.arange(rate) / rate) / 2

    blocks, sound = Blocks(rate, offset=5), pcm(tone(rate))
    found = [*blocks.add(sound[:1001]), *blocks.add(sound[1001:]), *blocks.flush()]
    assert [block.start for block in found] == pytest.approx([5, 5.32, 5.64, 5.96])
    assert [len(block.samples) for block in found] == [BLOCK, BLOCK, BLOCK, 16_000 - 3 * BLOCK]
    samples = np.concatenate([block.samples for block in found])
    np.testing.assert_allclose(samples[500:-500], tone(16_000)[500:-500], atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_the_alignment_keeps_the_most_attention(seed):
    attention = np.random.default_rng(seed).random((4, 7), np.float32)

    def kept(starts):
        return sum(row[a:b].sum() for row, (a, b) in zip(attention, pairwise([*starts, 7]), strict=True))

    best = max(kept([0, *rest]) for rest in combinations_with_replacement(range(8), 3))
    assert kept(piece_starts(attention)) == pytest.approx(best)


@pytest.mark.parametrize(
    ("pieces", "echoed"),
    [
        ([], 0),
        ([9, *[1] * 11], 0),
        ([9, *[1] * 12], 11),
        ([1, 2] * 5, 0),
        ([9, *[1, 2] * 6], 10),
        ([1, 2, 3, 4, 5, 6] * 2, 0),
        ([1, 2, 3, 4, 5] * 3, 10),
        ([*[1, 2, 3, 4, 5] * 3, 6], 0),
    ],
)
def test_a_loop_is_told_from_a_repetition(pieces, echoed):
    assert looping_pieces(pieces) == echoed


def test_only_clipped_sound_is_mended():
    noise = np.random.default_rng(0).normal(0, 0.1, BLOCK).astype(np.float32)
    for sound in (noise, 0 * noise):
        np.testing.assert_array_equal(declipped(sound), sound)
    wave = np.sin(np.arange(BLOCK) / 5, dtype=np.float32)
    clipped = wave.clip(-0.5, 0.5)
    assert np.corrcoef(declipped(clipped), wave)[0, 1] > np.corrcoef(clipped, wave)[0, 1]


def test_the_voice_detector_gets_quiet_sound_louder_and_ordinary_sound_as_it_is():
    def heard(peaks, noise):
        gain, hiss = Gain(), np.resize(np.float32([noise, -noise]), BLOCK - 1)
        return [gain.apply(np.append(np.float32(peak), hiss))[0] for peak in peaks]

    peaks = [0, 0.5, *[0.002] * 20, 0.5]
    found = heard(peaks, noise=0)
    assert found[:3] + found[-2:] == pytest.approx([0, 0.5, 0.002, 0.02, 0.5])
    assert heard(peaks, noise=0.0002) == pytest.approx(peaks), "a murmur in a noisy room stays one"


def test_a_quiet_phrase_has_its_own_level_and_a_slightly_softer_one_has_not():
    peaks = np.repeat(np.float32([1, -9, 0.5, -9, -3]), 20)
    found = levels(peaks, [range(20), range(40, 60), range(80, 130)])
    assert set(found[:60]) == {1}
    assert -3 <= found[80:].max() < -1
