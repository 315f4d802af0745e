"""Whisper's graphs compute what `transformers` does, in any batch, and bad models are refused."""

import json
import shutil

import numpy as np
import pytest
import torch
from transformers import WhisperFeatureExtractor

from abreast_models import ModelError, kernels
from abreast_models.families.whisper import features, load_whisper
from abreast_models.families.whisper.bundle import FRAMES, MANIFEST_FILE
from abreast_models.families.whisper.network import Align, Branch, Decode, State, WhisperNetwork
from abreast_models.families.whisper.vocabulary import Mask
from tests.support.whisper import (
    ALIGNMENT_HEADS,
    PIECES,
    SPECTRA,
    TEXT,
    decoding,
    distance,
    encoding,
    predict,
    save_whisper,
)

BUILDS = [*kernels.usable_builds(), "off"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    return folder, save_whisper(folder, width=128)  # Heads of Whisper's own width have their own kernel.


@pytest.fixture
def network_of(saved, monkeypatch):
    def load(precision="int8", build="auto"):
        monkeypatch.setenv(kernels.SWITCH, build)
        return WhisperNetwork(load_whisper(saved[0], precision))

    return load


def test_features_equal_those_of_transformers():
    noise = np.random.default_rng(0).normal(0, 0.1, 16_000)
    samples = np.pad(noise * np.linspace(0, 1, len(noise)), (400, 0)).astype(np.float32)
    for bands in (80, 128):
        expected = WhisperFeatureExtractor(bands)(samples, sampling_rate=16_000).input_features[0].T
        whole = features.log_mel(samples, 0, 60, bands)
        np.testing.assert_allclose((np.maximum(whole, whole.max() - 8) + 4) / 4, expected[:120], atol=1e-4)
        np.testing.assert_array_equal(features.log_mel(samples, 7, 55, bands), whole[14:110])


@pytest.mark.parametrize(
    ("precision", "build", "tolerance"),
    [("float32", "off", 1e-4), ("int8", "auto", 0.02), ("int8", "off", 0.02)],
)
def test_thirty_seconds_give_what_transformers_gives(saved, network_of, precision, build, tolerance):
    with torch.no_grad():
        expected = saved[1](
            torch.tensor(SPECTRA.T[None]), decoder_input_ids=torch.tensor([TEXT]), output_attentions=True
        )
    network = network_of(precision, build)
    state, found = predict(network, range(FRAMES))
    assert distance(found.probabilities, expected.logits[0].softmax(-1).numpy()) < tolerance
    attention = network.align([Align(state, found.queries, 0)])[0]
    heads = np.mean([expected.cross_attentions[layer][0, head] for layer, head in ALIGNMENT_HEADS], axis=0)
    assert distance(attention, heads) < tolerance


@pytest.mark.parametrize("build", ["auto", "off"])
def test_cached_silence_stands_in_for_padding(network_of, build):
    padded = SPECTRA.copy()
    padded[600:] = features.scaled(np.float32(-np.inf), 0)
    network = network_of(build=build)
    whole = predict(network, range(FRAMES), spectra=padded)[1].probabilities
    short = predict(network, range(320), spectra=padded)[1].probabilities
    other = predict(network, range(FRAMES))[1].probabilities
    assert distance(short, whole) < distance(other, whole) / 4


def test_frames_that_are_encoded_again_come_out_the_same(network_of):
    network = network_of("float32")
    once, again = predict(network, range(96)), predict(network, range(96), range(37, 96))
    assert distance(once[1].probabilities, again[1].probabilities) < 1e-5


@pytest.mark.parametrize("build", ["auto", "off"])
def test_hypotheses_share_their_common_text(network_of, build):
    network = network_of(build=build)
    state, whole = predict(network, range(64))
    network.decode([start := decoding(state, TEXT[:-1])])
    slots = start.branches[0].slots
    branches = [Branch(slots + state.new_slots(1), [piece], [Mask.OPENING]) for piece in (7, TEXT[-1])]
    other, same = network.decode([Decode(state, branches)])[0].probabilities
    assert distance(same, whole.probabilities[-1:]) < 0.005 < distance(other, whole.probabilities[-1:])
    state.clear()
    assert network.pages_in_use == 0


def test_a_batch_and_a_build_change_no_bit(network_of):
    spans, texts, by_build = [range(16), range(112), range(48)], [TEXT[:2], TEXT, TEXT[:9]], {}
    for build in BUILDS:
        network, results = network_of(build=build), []
        for batches in ([[0, 1, 2]], [[2], [1], [0]]):
            states, found = [State(network) for _ in spans], {}
            for batch in batches:
                network.encode([encoding(states[n], spans[n]) for n in batch])
                found |= zip(
                    batch, network.decode([decoding(states[n], texts[n]) for n in batch]), strict=True
                )
            results.append(b"".join(found[n].probabilities.tobytes() for n in range(len(spans))))
        assert results[0] == results[1]
        by_build[build] = results[0]
    assert len({by_build[build] for build in BUILDS[:-1]}) <= 1


def test_text_that_looks_like_a_special_piece_stays_text(network_of):
    vocabulary = network_of().vocabulary
    assert max(vocabulary.encode("<|endoftext|>")) < vocabulary.special.end


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("en", [" Well,", " it's", " 3.5", ' "metres".']),
        ("fr", [" Quoi ?", " Été !"]),
        ("zh", ["你", "好，", "世", "界。"]),
    ],
)
def test_pieces_are_grouped_into_whole_words(network_of, language, words):
    vocabulary = network_of().vocabulary
    pieces = vocabulary.encode("".join(words))
    assert [vocabulary.decode(pieces[span]) for span in vocabulary.word_spans(pieces, language)] == words


def with_generation(source, folder, **changes):
    path = shutil.copytree(source, folder) / "generation_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return folder


@pytest.mark.parametrize("heads", [[[0, 1], [25, 0]], [[1, 19]], None])
def test_a_distilled_model_may_have_its_teachers_settings(saved, tmp_path, heads):
    stale = {"alignment_heads": heads, "prev_sot_token_id": 50362, "suppress_tokens": [7, 50362]}
    network = WhisperNetwork(load_whisper(with_generation(saved[0], tmp_path / "distilled", **stale)))
    assert network.config.alignment_heads == [(1, 0), (1, 1)]
    assert network.vocabulary.opening([40], "en")[0] == PIECES["startofprev"]
    state, found = predict(network, range(32))
    assert network.align([Align(state, found.queries, 0)])[0].shape == (len(TEXT), 32)


def test_bad_recognizers_are_refused_with_the_cause(saved, tiny_t5, tmp_path):
    with pytest.raises(ModelError, match="the recognizer huge does not exist: give tiny, base, small"):
        load_whisper("huge")
    with pytest.raises(ModelError, match="type 't5', and a recognizer must be of type 'whisper'"):
        load_whisper(tiny_t5)

    with pytest.raises(ModelError, match="names tokens that its vocabulary lacks"):
        load_whisper(with_generation(saved[0], tmp_path / "foreign", no_timestamps_token_id=50364))

    source = shutil.copytree(saved[0], tmp_path / "source")
    (source / "generation_config.json").write_text("{}")
    with pytest.raises(ModelError, match="lacks the key"):
        load_whisper(source)

    folder = shutil.copytree(load_whisper(saved[0]).folder, tmp_path / "bundle")
    assert load_whisper(folder).folder == folder
    (folder / "weights.bin").write_bytes(b"cut")
    with pytest.raises(ModelError, match=r"weights\.bin does not match its checksum"):
        load_whisper(folder)
    (folder / MANIFEST_FILE).write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ModelError, match=r"format version 2.*upgrade Abreast"):
        load_whisper(folder)
