"""Each piece lasts half a second, and is named for the time at which it was really spoken."""

import pytest

from abreast.speech.feeds.timing import FeedClock, Piece

BREAK = None


def run(start, end, *, stamp=0.0, delay=0.2, burst_at=0.0):
    """`stamp` is what the sender's clock adds. What was spoken before `burst_at` all arrives then."""
    times = [half / 2 for half in range(2 * start, 2 * end)]
    return [
        Piece(
            time, 0.5, None if stamp is None else time + stamp, 1000 + max(time + 0.5 + delay, burst_at), time
        )
        for time in times
    ]


def placed(*pieces):
    clock = FeedClock(tolerance=10)
    return [x for each in [*pieces, BREAK] for x in (clock.add(each) if each else clock.disconnect())]


CASES = {
    "lost packets": [*run(0, 3), *run(4, 8)],
    "many lost packets": [*run(0, 3), *run(4, 9)[::2], *run(9, 12)],
    "a delay that is made up": [*run(0, 3), *run(3, 30, burst_at=20)],
    "a delay that is made up, without timestamps": [
        *run(0, 3, stamp=None),
        *run(3, 9, stamp=None, burst_at=7),
    ],
    "a gap without timestamps": [*run(0, 3, stamp=None), *run(6, 9, stamp=None)],
    "a sender whose clock stood still": [*run(0, 3), *run(23, 26, stamp=-20)],
    "an encoder that restarts behind its server": [*run(0, 8), *run(11, 15, stamp=-11)],
    "a clock that leaps": [*run(0, 3), *run(3, 8, stamp=50_000)],
    "one damaged timestamp": [*run(0, 3), run(3, 4, stamp=7)[0], *run(3, 8)[1:]],
    "a new connection, whose delay differs": [*run(0, 3), BREAK, *run(8, 12, delay=3)],
    "a new connection with a new clock": [*run(0, 8), BREAK, *run(70, 74, stamp=-70)],
    "a new connection that begins with a burst": [*run(0, 8), BREAK, *run(20, 30, stamp=None, burst_at=25)],
    "a burst that repeats": [*run(0, 8, stamp=None), BREAK, *run(5, 14, stamp=None, delay=2, burst_at=11)],
    "a playlist that is stuck": [*run(0, 8), BREAK, *run(2, 8, burst_at=40), BREAK, *run(80, 84, stamp=-80)],
    "the end of a stalled connection": [
        *run(0, 3),
        run(3, 4, burst_at=14)[0],
        BREAK,
        *run(16, 20, stamp=-16),
    ],
}


@pytest.mark.parametrize("case", CASES)
def test_all_that_arrives_is_placed_once_at_its_true_time(case):
    spoken = sorted({piece.content for piece in CASES[case] if piece})
    times, contents = zip(*placed(*CASES[case]), strict=True)
    assert list(contents) == spoken
    assert times == pytest.approx(spoken, abs=0.05)


def test_a_talk_that_is_played_again_is_no_repeat():
    again = [
        piece._replace(content=piece.content + 20, arrived_at=piece.arrived_at + 20) for piece in run(0, 8)
    ]
    assert len(placed(*run(0, 8), BREAK, *again)) == 32


def test_unbroken_sound_is_never_held_back():
    clock = FeedClock(tolerance=10)
    assert [len(list(clock.add(piece))) for piece in run(0, 5)] == [1] * 10
