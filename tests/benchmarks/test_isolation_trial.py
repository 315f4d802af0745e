import pytest

from benchmarks.isolation import Harm

BEARABLE = Harm(
    p95_ratio=2,
    worst_ms=299,
    refused=0,
    sentence_seconds=0.29,
    request_seconds=1,
    freeing_seconds=1,
    memory_growth=0.2,
)


@pytest.mark.parametrize(
    "worse",
    [
        {"p95_ratio": 2.1},
        {"worst_ms": 300},
        {"refused": 1},
        {"sentence_seconds": 0.3},
        {"freeing_seconds": 1.1},
        {"memory_growth": 0.21},
    ],
)
def test_each_limit_fails_a_load_by_itself(worse):
    assert BEARABLE.is_acceptable
    assert not BEARABLE._replace(**worse).is_acceptable
