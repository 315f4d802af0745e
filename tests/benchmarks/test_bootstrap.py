import random

import pytest
from sacrebleu.metrics import BLEU

from abreast import InputError
from benchmarks.bootstrap import PairedBootstrap

_random = random.Random(0)
REFERENCES = [" ".join(_random.choices("abcdefghijklmnop", k=_random.randint(4, 14))) for _ in range(200)]
FLAWED = [" ".join(word for word in line.split() if _random.random() < 0.8) for line in REFERENCES]


def test_a_score_and_its_interval_are_sacrebleus():
    theirs = BLEU().corpus_score(FLAWED, [REFERENCES], n_bootstrap=1000)
    ours = PairedBootstrap(BLEU(), REFERENCES).score(FLAWED)
    assert ours.value == theirs.score
    assert ours.low < ours.value < ours.high
    assert (ours.high - ours.low) / 2 == pytest.approx(theirs._ci, rel=0.1)  # The draws differ.


def test_pairing_finds_a_gain_that_the_two_intervals_hide():
    bootstrap, better = PairedBootstrap(BLEU(), REFERENCES), REFERENCES[:12] + FLAWED[12:]
    assert bootstrap.score(better).low < bootstrap.score(FLAWED).high
    assert bootstrap.difference(better, FLAWED).low > 0
    assert bootstrap.difference(FLAWED, better).excludes_zero
    assert bootstrap.difference(FLAWED, list(FLAWED)) == (0, 0, 0)


def test_lines_must_pair_up():
    with pytest.raises(InputError, match="has 1 lines but the reference has 200"):
        PairedBootstrap(BLEU(), REFERENCES).score(["a"])
    with pytest.raises(InputError, match="no lines"):
        PairedBootstrap(BLEU(), [])
