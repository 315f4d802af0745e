"""Several models at once, beam search, and the pairings that experiments need."""

import json
from contextlib import closing
from dataclasses import replace

import pytest
import torch

from abreast import InputError, ModelError, Translator
from abreast.engine import Engine
from abreast.evaluation import evaluate
from abreast.evaluation.research import EvaluationOptions, paired_model, submit
from abreast_client import AbreastError, Client
from abreast_models import load_bundle, load_checkpoint, mirror
from abreast_models.config import Reading
from abreast_models.runtime import Device
from tests.support import tiny
from tests.support.running import run, segments, serving, stream_events
from tests.support.shortcuts import fuse_at_every_step
from tests.support.text import GERMAN, SENTENCES


@pytest.fixture(scope="module")
def checkpoints(tiny_t5, tmp_path_factory):
    folder, forward = tmp_path_factory.mktemp("checkpoints"), load_checkpoint(tiny_t5)
    tiny.save_t5(folder / "seed-1", seed=1)
    backward = mirror(load_checkpoint(folder / "seed-1"))
    suffix = replace(
        backward, config=backward.config.model_copy(update={"reading": Reading(sees_future=True)})
    )
    for name, checkpoint in {
        "forward": forward,
        "second": load_checkpoint(folder / "seed-1"),
        "backward": backward,
        "suffix": suffix,
    }.items():
        checkpoint.save(folder / name)
    return folder


def score(first, second=None, **options):
    with closing(
        Engine([paired_model(load_bundle(first), Device(), second and load_bundle(second))])
    ) as engine:
        return evaluate(
            engine, SENTENCES[:2], GERMAN, EvaluationOptions(**{"target": "de", "k": 2} | options)
        )


def test_a_request_goes_to_the_model_that_has_its_pair(bundles, tiny_bundle, tmp_path):
    for name in ("opus-mt-de-en", "opus-mt-fr-en"):
        tiny.save_marian(tmp_path / name)
    models = [bundles["int8"].folder, tiny_bundle, tmp_path / "opus-mt-de-en", tmp_path / "opus-mt-fr-en"]
    with serving(*models) as url, Client(url) as client:
        assert [model["name"] for model in client.models()] == [
            "google-t5/t5-small",
            "tiny",
            "opus-mt-de-en",
            "opus-mt-fr-en",
        ]
        for options, name in [
            ({"target": "de"}, "google-t5/t5-small"),
            ({"target": "de", "model": "tiny"}, "tiny"),
            ({"target": "en", "source": "fr"}, "opus-mt-fr-en"),
        ]:
            with client.stream(**options) as stream:
                assert stream.ready.model == name
        assert (
            client.translate(SENTENCES[0], "de")
            == GERMAN[0]
            != client.translate(SENTENCES[0], "de", model="tiny")
        )
        for target, message in (
            ("en", "source is needed to choose among de, fr"),
            ("xx", "supported: de, en, fr, ro"),
        ):
            with pytest.raises(AbreastError, match=message):
                client.translate("a", target)


def test_two_models_may_not_share_a_name(tiny_bundle):
    with pytest.raises(InputError, match="two models are named tiny"):
        Translator([tiny_bundle, tiny_bundle])


@pytest.mark.parametrize("weight", [0, 0.1])
def test_beam_search_equals_transformers(bundles, t5_small, weight):
    """On a whole sentence the mirror agrees with the forward model, so fusing it changes nothing."""
    tokenizer, lines = bundles["float32"].tokenizer, [SENTENCES[1], SENTENCES[4], SENTENCES[6]]
    expected = []
    for line in lines:
        source = torch.tensor([[*tokenizer.encode(f"{tiny.PREFIX} {line}"), 1]])
        expected.append(
            tokenizer.decode(
                t5_small.generate(source, num_beams=4, early_stopping=True, max_new_tokens=99)[0].tolist()
            )
        )
    with Translator(bundles["float32"].folder) as translator:
        assert translator.translate(lines, "de", beam=4, backward_weight=weight) == expected
        assert translator.translate(lines, "de", backward_weight=0) != expected
        assert translator.engine.pages_in_use == 0


def test_beam_search_is_for_whole_sentences(tiny_translator):
    (segment,) = segments(stream_events(tiny_translator, ["Why"], k="full", beam=3))
    assert segment.text == tiny_translator.translate("Why", "de", beam=3)
    assert tiny_translator.engine.pages_in_use == 0
    with pytest.raises(InputError, match="needs k=full"):
        tiny_translator.stream("de", beam=3)


@pytest.mark.parametrize("second", ["second", "backward"])
def test_any_two_checkpoints_fuse_and_either_runs_alone(checkpoints, second, monkeypatch):
    first, second = checkpoints / "forward", checkpoints / second
    alone = [score(each).translations for each in (first, second)]
    assert alone[0] != alone[1]
    assert [score(first, second, backward_weight=weight).translations for weight in (0, 1000)] == alone
    lazy = score(first, second).translations
    fuse_at_every_step(monkeypatch)
    assert score(first, second).translations == lazy


def test_models_with_different_vocabularies_do_not_fuse(checkpoints, tmp_path):
    tiny.save_t5(tmp_path, tokenizer_size=80)
    with pytest.raises(ModelError, match="differ in tokenizer"):
        score(checkpoints / "forward", tmp_path)


def test_the_suffix_experiment_is_scored_with_its_true_lag_and_never_served(checkpoints):
    cheating = score(checkpoints / "forward", checkpoints / "suffix")
    assert cheating.lag.al == (4 + 15) / 2 > score(checkpoints / "forward", checkpoints / "backward").lag.al
    assert "cannot be served" in run("serve", checkpoints / "suffix", "--port", 0).stderr
    with pytest.raises(ModelError, match="cannot be served"):
        Translator(checkpoints / "suffix")


def test_k_and_lag_can_count_pieces(stock_translator):
    tokenizer, line = stock_translator.engine.models[0].vocabulary.tokenizer, SENTENCES[1]
    ((segment,),) = submit(
        stock_translator.engine, [line], EvaluationOptions(target="de", k=3, unit="piece")
    ).future.result()
    length = len(tokenizer.encode(line))
    assert (segment.source_length, len(segment.delays)) == (length, len(tokenizer.encode(segment.text)))
    assert list(segment.delays[:5]) == [3, 4, 5, 6, 7]
    whole = evaluate(
        stock_translator.engine, [line], GERMAN[1:], EvaluationOptions(target="de", unit="piece", beam=2)
    )
    assert whole.lag.al == length > len(line.split())


def test_the_command_takes_the_research_options(checkpoints, tmp_path):
    (tmp_path / "text").write_text("the house is small .\n")
    files = ["--source", tmp_path / "text", "--reference", tmp_path / "text"]
    models = [
        "--model",
        checkpoints / "forward",
        "--fuse-with",
        checkpoints / "suffix",
        "--precision",
        "float32",
    ]
    options = ["--k", 2, "full", "--beam", 3, "--unit", "piece", "--tokenized", "--json"]
    report = json.loads(run("evaluate", "--to", "de", *files, *models, *options).stdout)
    assert (report["model"], report["sees_future"]) == ("tiny + seed-1", True)
    assert [(each["beam"], each["unit"]) for each in report["results"]] == [(1, "piece"), (3, "piece")]
    assert "tok:none" in report["results"][0]["signatures"]["bleu"]
