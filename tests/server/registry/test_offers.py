"""Which model serves a language, however it is spelled."""

import pytest

from abreast import InputError
from abreast.registry import entries
from abreast.registry.entries import Entry, ListedPair, Rank
from abreast.registry.offers import Offers
from abreast_models import tags


def entry(name, pairs, rank=Rank.OWN):
    return Entry(name=name, pairs=[ListedPair(*pair.split(">")) for pair in pairs.split()], rank=rank)


def chosen(offers, source, target, model=None):
    return [[offer.entry.name for offer in hop] for hop in offers.ways(source, target, model)[0]]


def test_a_region_picks_the_model_that_has_it():
    offers = Offers(
        [entry("european", "en>pt_PT"), entry("plain", "en>pt"), entry("brazilian", "en>pt_BR")], 3
    )
    for target, name in (("PT-BR", "brazilian"), ("pt-pt", "european"), ("pt", "plain"), ("pt-AO", "plain")):
        assert chosen(offers, "en-US", target)[0][0] == name


def test_the_catalogue_ranks_firefox_then_opus_mt_then_the_small_t5_models():
    firefox = [entry(f"firefox/{pair.replace('>', '-')}", pair, Rank.FIREFOX) for pair in ("de>en", "en>de")]
    offers = Offers([entries.FLAN_T5, *entries.OPUS_MT, *firefox, entries.STOCK, entries.DEFAULT], 0)
    into_english = ["firefox/de-en", "Helsinki-NLP/opus-mt-de-en", "google/flan-t5-base"]
    assert chosen(offers, "de", "en") == [into_english]
    assert chosen(offers, "en", "de") == [["firefox/en-de", "Helsinki-NLP/opus-mt-en-de", "t5-small-live"]]
    assert chosen(offers, "de", "vi") == [into_english, ["Helsinki-NLP/opus-mt-en-vi"]]
    assert chosen(offers, "de", "fr", "google/flan-t5-base")[0] == ["google/flan-t5-base"]
    assert chosen(offers, "de", "fr", "google-t5/t5-small") == [into_english, ["google-t5/t5-small"]]
    assert offers.implied_source("es", None) == "en"
    with pytest.raises(InputError, match="source is needed"):
        offers.implied_source("en", None)
    with pytest.raises(InputError, match="unsupported source language 'vi'; supported: de, es, fr"):
        offers.ways("vi", "en", "google/flan-t5-base")
    with pytest.raises(InputError, match="unknown model 'someone/else'"):
        offers.ways("de", "en", "someone/else")


def test_every_listed_language_has_a_name():
    assert [pair for each in entries.OPUS_MT for pair in each.pairs if None in map(tags.standard, pair)] == []
