import pytest
import torch
from sacrebleu.metrics import BLEU

from benchmarks.bootstrap import Estimate, PairedBootstrap
from experiments import systems
from experiments.comparison import Comparison, Judge, Verdict
from experiments.partners import Audition, best_affordable
from experiments.similarity import cosines
from experiments.speed import take_turns

REFERENCES = [f"a b c d line{number}" for number in range(100)]


@pytest.mark.parametrize(
    ("difference", "verdict"),
    [
        ((0.9, 0.2, 1.6), Verdict.GAIN),
        ((-0.9, -1.6, -0.2), Verdict.LOSS),
        ((0.4, 0.2, 0.6), Verdict.SEED_NOISE),
        ((-0.5, -0.6, -0.2), Verdict.SEED_NOISE),
        ((0.9, -0.1, 1.9), Verdict.TEST_NOISE),
        ((0.0, 0.0, 0.0), Verdict.TEST_NOISE),
    ],
)
def test_a_gain_must_pass_both_tests(difference, verdict):
    assert Comparison(Estimate(*difference), seed_gap=0.5).verdict is verdict


def test_a_finding_follows_the_translations():
    right_lines = {
        systems.FORWARD: {1: 50, 3: 50, 5: 50, 7: 50, 9: 50},
        systems.SECOND_SEED: {1: 10, 3: 50, 5: 65, 7: 50, 9: 50},
        systems.FUSED: {1: 80, 3: 80, 5: 51, 7: 60, 9: 20},
    }

    def translate(system, k):
        count = right_lines[system][k]
        return REFERENCES[:count] + ["v w x y z"] * (100 - count)

    judge = Judge(PairedBootstrap(BLEU(), REFERENCES), translate)
    assert judge.finding(systems.FUSED, systems.FORWARD, systems.CURVE_KS) == (
        "a gain at k=3 (+30.00); a loss at k=9 (-30.00); "
        "within the seed gap at k=1 (+30.00) and k=7 (+10.00); within test noise at k=5 (+1.00)"
    )


def test_a_mean_over_pairs_is_resampled_as_one():
    bootstrap, wrong = PairedBootstrap(BLEU(), REFERENCES), ["v w x y z"] * 50
    first, second = REFERENCES[:50] + wrong, wrong + REFERENCES[50:]
    assert bootstrap.difference(first, second).high > 10
    assert bootstrap.mean_difference([(first, second), (second, first)]) == (0, 0, 0)
    assert bootstrap.mean_difference([(REFERENCES, first), (first, first)]).value == pytest.approx(25)


@pytest.mark.parametrize(("costs", "chosen"), [((1.2, 1.4, 1.5), 1), ((1.7, 1.6, 3), 1), ((1, 1, 1), 2)])
def test_the_best_partner_must_be_affordable(costs, chosen):
    auditions = [Audition(systems.FUSED, Estimate(gain, 0, 9), cost) for gain, cost in enumerate(costs)]
    assert best_affordable(auditions) is auditions[chosen]


def test_models_take_turns_and_the_first_is_not_counted():
    order, speeds = [], iter([0, 0, 5, 50, 1, 10, 2, 20])
    found = take_turns("ab", lambda system: order.append(system) or next(speeds), turns=3)
    assert "".join(order) == "abababab"
    assert found == {"a": (2, 1, 5), "b": (20, 10, 50)}
    assert not found["a"].overlaps(found["b"])


def test_vectors_that_all_point_one_way_have_no_margin():
    assert cosines(torch.eye(3), 5 * torch.eye(3)) == pytest.approx((1, 0))
    assert cosines(torch.ones(3, 3), torch.ones(3, 3)) == pytest.approx((1, 1))
