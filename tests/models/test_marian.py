"""The import of OPUS-MT's layout, against `transformers` on a small model."""

import json
import os
import random
import shutil

import huggingface_hub
import numpy as np
import pytest
import torch
from sacremoses import MosesPunctNormalizer
from transformers import MarianTokenizer

from abreast_models import Checkpoint, ModelError, export_model, load_checkpoint
from abreast_models.runtime import Device, Network
from abreast_models.tokenizer import Tokenizer, spelled_pieces
from tests.support import tiny
from tests.support.graphs import assert_same_logits, logits_of, predictions, random_pieces
from tests.support.text import GERMAN, SENTENCES, TALK

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")


@pytest.mark.parametrize(
    "settings",
    [{}, {"activation_function": "relu"}, {"activation_function": "gelu", "scale_embedding": False}],
)
def test_logits_equal_transformers(tmp_path, settings):
    model = tiny.save_marian(tmp_path / "marian", **settings)
    source, target = random_pieces(random.Random(0), 40), random_pieces(random.Random(1), 35)
    exact, rounded = (
        predictions(
            Network(export_model(tmp_path / "marian", tmp_path / p, precision=p), "forward", Device()),
            source,
            target,
        )
        for p in ("float32", "int8")
    )
    assert_same_logits(exact, logits_of(model, source, target))
    assert 0 < (exact * np.log(exact / rounded)).sum(axis=1).mean() < 0.004


def test_the_tokenizer_equals_transformers_after_a_round_trip(tmp_path):
    tiny.save_marian(tmp_path / "marian", languages=["fra", "ita"])
    theirs = MarianTokenizer.from_pretrained(tmp_path / "marian")
    load_checkpoint(tmp_path / "marian").save(tmp_path / "checkpoint")
    checkpoint = Checkpoint.load(tmp_path / "checkpoint")
    ours, (french, italian) = checkpoint.tokenizer, checkpoint.config.task.pairs
    assert (french.source, french.target, italian.target) == ("en", "fr", "it")
    for line in [*SENTENCES, "Søren ﬁnds it odd?"]:
        by_word = [piece for word in line.split() for piece in ours.encode(word)]
        assert [*ours.encode_prefix(italian.prefix), *by_word, 0] == theirs(f">>ita<< {line}").input_ids
    for line in GERMAN:
        pieces = theirs(text_target=line).input_ids
        assert [*ours.encode_target(line), 0] == pieces
        assert ours.decode(pieces) == theirs.decode(pieces, skip_special_tokens=True) == line
    assert ours.encode_prefix(">>ita<<")[0] not in ours.encode(">>ita<<")  # In users' text it is only text.


@pytest.mark.parametrize(
    ("name", "pair"),
    [("mine", ("en", "nl")), ("opus-mt-de-en", ("de", "en")), ("opus-mt-tc-big-en-ko", ("en", "ko"))],
)
def test_the_language_pair_comes_from_the_name_or_the_settings(tmp_path, name, pair):
    tiny.save_marian(tmp_path / name)
    (found,) = load_checkpoint(tmp_path / name).config.task.pairs
    assert (found.source, found.target, found.prefix) == (*pair, "")


@pytest.mark.parametrize(
    ("name", "tokens", "prefixes"),
    [
        (
            "en-zh",
            "cmn cmn_Hans cmn_Hant yue_Hant",
            {"zh": "cmn_Hans", "zh-Hant": "cmn_Hant", "yue": "yue_Hant"},
        ),
        ("en-vi", "vie vie_Hani", {"vi": "vie", "vi-Hani": "vie_Hani"}),
        ("tc-big-en-pt", "pob por", {"pt": "por", "pt-BR": "pob"}),
        ("en-ROMANCE", "fr pt pt_BR", {"fr": "fr", "pt": "pt", "pt-BR": "pt_BR"}),
        ("de-no", "nno nob", {"nb": "nob", "nn": "nno", "no": "nob"}),
    ],
)
def test_a_target_is_asked_for_by_its_usual_tag(tmp_path, name, tokens, prefixes):
    tiny.save_marian(tmp_path / f"opus-mt-{name}", languages=tokens.split())
    pairs = load_checkpoint(tmp_path / f"opus-mt-{name}").config.task.pairs
    assert {pair.target: pair.prefix for pair in pairs} == {
        tag: f">>{each}<<" for tag, each in prefixes.items()
    }


@pytest.mark.parametrize(
    ("name", "line", "sources"),
    [
        ("roa-en", "* source language(s): lad lad_Latn por ron ", "roa lad lad-Latn pt ro"),
        ("ROMANCE-en", "* source languages: fr,fr_BE,pt_br,pt_BR", "ROMANCE fr fr-BE pt-BR"),
        ("tc-bible-big-gmq-en", "  - Source Language(s): dan swe", "gmq da sv"),
        ("zh-en", "* source language(s): cmn cmn_Hans gan yue", "zh"),
        ("zh-en", "  - Source Language:  Chinese", "zh"),
        ("ht-en", "- Source Language: Haitian Creole", "ht"),
        ("gmq-en", "Source languages: Danish, Swedish and Norwegian Bokmål", "gmq da nb sv"),
        ("roa-en", "Source languages: Romance languages", "roa"),
        ("ga-en", "source language(s): ga", "ga"),
        ("tc-big-sh-en", "* source language(s): bos_Latn hrv srp_Cyrl srp_Latn", "bs hr sr-Latn sr"),
        ("de-en", "Fine-tuned on recipes.", "de"),
    ],
)
def test_a_group_of_sources_is_read_from_the_card(tmp_path, monkeypatch, name, line, sources):
    tiny.save_marian(tmp_path / "commit")
    (tmp_path / "card").write_text(f"### A model\n\n{line}\n* target language(s): eng\n")

    def fetch(repository, file, revision):
        if file == "README.md":
            shutil.copy(tmp_path / "card", tmp_path / "commit" / file)
        return tmp_path / "commit" / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fetch)
    pairs = load_checkpoint(f"Helsinki-NLP/opus-mt-{name}").config.task.pairs
    assert [(pair.source, pair.target) for pair in pairs] == [(each, "en") for each in sources.split()]


def test_punctuation_that_the_vocabulary_lacks_is_normalized_as_in_training():
    source = tiny.tokenizer_bytes(lines=[*SENTENCES, TALK, '"a-b" – it\'s [so],'], character_coverage=1.0)
    tokenizer = Tokenizer(
        source, source, json.dumps({each: n for n, each in enumerate(spelled_pieces(source))}).encode()
    )
    moses = MosesPunctNormalizer(pre_replace_unicode_punct=True)
    for text in ("«the»", "„the“", "the—house", "it’s", "《the》", "the、", "【the】", "the。"):
        assert tokenizer.encode(text) == tokenizer.encode(moses.normalize(text))
        assert tokenizer.unknown not in tokenizer.encode(text) + tokenizer.encode_attached(text)
    assert tokenizer.encode("–") != tokenizer.encode("-")
    assert tokenizer.unknown_spans("«ø»—") == ["ø"]


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("kind", [torch.float32, torch.float16, torch.bfloat16])
def test_pytorch_files_of_both_ages_are_read(tmp_path, zipped, kind):
    folder = tmp_path / "marian"
    model = tiny.save_marian(folder).to(kind)
    model.save_pretrained(folder)
    expected, state = load_checkpoint(folder).weights, model.state_dict()
    name = "model.encoder.layers.0.fc1.weight"
    state[name] = torch.cat([state[name].T] * 2)[32:].T  # A view, with an offset and its own strides.
    (folder / "model.safetensors").unlink()
    torch.save(state, folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    np.testing.assert_equal(load_checkpoint(folder).weights, expected)

    os.truncate(folder / "pytorch_model.bin", (folder / "pytorch_model.bin").stat().st_size - 100)
    with pytest.raises(ModelError, match=r"cannot read the weights in .*pytorch_model\.bin"):
        load_checkpoint(folder)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickle_cannot_run_code(tmp_path, zipped):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    tiny.save_marian(tmp_path / "marian")
    (tmp_path / "marian/model.safetensors").unlink()
    torch.save(
        {"weight": MakesAFolder()},
        tmp_path / "marian/pytorch_model.bin",
        _use_new_zipfile_serialization=zipped,
    )
    with pytest.raises(ModelError, match="mkdir, which is no part of a tensor"):
        load_checkpoint(tmp_path / "marian")
    assert not (tmp_path / "ran").exists()


def test_separate_vocabularies_are_refused(tmp_path):
    tiny.save_marian(tmp_path / "marian")
    config = tmp_path / "marian/config.json"
    config.write_text(
        json.dumps(json.loads(config.read_text()) | {"share_encoder_decoder_embeddings": False})
    )
    with pytest.raises(ModelError, match="separate source and target vocabularies"):
        load_checkpoint(tmp_path / "marian")
