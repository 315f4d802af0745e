"""The scheduler on its own, with calls that compute nothing."""

import gc
import itertools
import threading
import weakref
from contextlib import closing, contextmanager

import pytest

from abreast import EngineError
from abreast.scheduling.scheduler import MAX_BATCH_COST, MAX_BATCH_ROWS, Scheduler
from abreast.scheduling.tasks import TURN, Call, Priority, Task, Wait, gather
from tests.support.running import PATIENCE, eventually


class Doubler:
    def __init__(self):
        self.batches = []

    def run(self, numbers):
        self.batches.append(numbers)
        return [2 * number for number in numbers]

    def call(self, number, key="double", cost=1):
        return Call(key, cost, self.run, number)


@pytest.fixture
def scheduler():
    with closing(Scheduler(workers=1)) as scheduler:
        yield scheduler


def start(scheduler, steps, priority=Priority.LIVE):
    """Returns the task, and a list that will hold its result or its error."""
    outcome = []

    def noted():
        outcome.append((yield from steps))

    scheduler.start(task := Task(noted(), outcome.append, priority))
    return task, outcome


def ask(step):
    return (yield step)


def finish(scheduler, steps):
    _, outcome = start(scheduler, steps)
    return eventually(lambda: outcome)[0]


@contextmanager
def occupied(scheduler):
    """Keeps the worker inside a batch, so that all that is started meanwhile waits together."""
    entered, leave = threading.Event(), threading.Event()

    def block(_):
        entered.set()
        leave.wait(PATIENCE)

    task, _ = start(scheduler, ask(Call("block", 1, block, None)))
    assert entered.wait(PATIENCE)
    yield task
    leave.set()
    eventually(lambda: scheduler.is_idle)


def test_calls_share_a_batch_if_they_share_key_and_runner(scheduler):
    first, second = Doubler(), Doubler()
    calls = [first.call(1), second.call(2), first.call(3, key="other"), first.call(4)]
    with occupied(scheduler):
        outcomes = [start(scheduler, ask(call))[1] for call in calls]
    assert outcomes == [[2], [4], [6], [8]]
    assert (first.batches, second.batches) == ([[1, 4], [3]], [[2]])


@pytest.mark.parametrize(
    ("cost", "size"), [(1, MAX_BATCH_ROWS), (MAX_BATCH_COST // 4, 4), (MAX_BATCH_COST + 1, 1)]
)
def test_a_task_may_wait_for_many_calls_and_a_batch_is_bounded(scheduler, cost, size):
    doubler = Doubler()
    assert finish(scheduler, ask([doubler.call(n, cost=cost) for n in range(80)])) == list(range(0, 160, 2))
    assert max(map(len, doubler.batches)) == size
    assert finish(scheduler, ask([])) == []


def test_branches_run_side_by_side_on_any_number_of_workers():
    doubler = Doubler()

    def doubled(number, times):
        for _ in range(times):
            number = yield doubler.call(number, key=str(number % 3))
        return number

    with closing(Scheduler(workers=4)) as scheduler:
        outcomes = [start(scheduler, gather([doubled(n, times) for times in range(9)]))[1] for n in range(20)]
        eventually(lambda: all(outcomes))
    assert outcomes == [[[n << times for times in range(9)]] for n in range(20)]


def test_only_the_task_whose_call_is_at_fault_fails(scheduler):
    doubler = Doubler()
    with occupied(scheduler):
        steps = [doubler.call(1), [doubler.call(2), doubler.call(None)], doubler.call(3)]
        outcomes = [start(scheduler, ask(step))[1] for step in steps]
    before, (error,), after = outcomes
    assert (before, type(error), after) == ([2], EngineError, [6])
    assert "TypeError" in str(error)


def test_live_calls_go_first_and_batch_work_still_gets_turns(scheduler, monkeypatch):
    monkeypatch.setattr("abreast.scheduling.scheduler.perf_counter", itertools.count(step=0.005).__next__)
    doubler, order = Doubler(), []

    def calls(priority):
        for _ in range(100):
            yield doubler.call(0)
            order.append(priority)

    with occupied(scheduler):
        for priority in reversed(Priority):
            start(scheduler, calls(priority), priority)
    assert 3 <= order[:100].count(Priority.BATCH) <= 20
    assert [each for each in order if each < Priority.BATCH] == [Priority.LIVE] * 100 + [Priority.SHORT] * 100
    assert order[:250].count(Priority.SHORT) == 100
    assert order[300:] == [Priority.DRAFT] * 100


@pytest.mark.parametrize("priority", list(Priority))
def test_a_cancelled_task_is_closed_without_waiting_for_its_calls(scheduler, priority):
    stale, order = Doubler(), []

    def cancelled():
        try:
            yield [stale.call(1), stale.call(2)]
        finally:
            order.append("closed")

    def canceller():
        scheduler.cancel(task)
        yield Doubler().call(0)
        order.append("answered")

    with occupied(scheduler):
        task, outcome = start(scheduler, cancelled(), priority)
        start(scheduler, canceller())
    assert (order, stale.batches, outcome) == (["closed", "answered"], [], [])


def test_a_short_request_waits_for_no_other_jobs_turns(scheduler):
    order = []

    def turns(name):
        for _ in range(3):
            yield TURN
            order.append(name)

    with occupied(scheduler):
        for _ in range(20):
            start(scheduler, turns("long"), Priority.BATCH)
        start(scheduler, turns("short"), Priority.SHORT)
    assert order[:20].count("short") == 3


@pytest.mark.parametrize(("priority", "rests"), [(Priority.LIVE, True), (Priority.BATCH, False)])
def test_turns_rest_only_beside_a_stream(scheduler, monkeypatch, priority, rests):
    now, taken = [1000.0], []
    monkeypatch.setattr("abreast.scheduling.scheduler.perf_counter", lambda: now[0])

    def sleeper():
        yield Wait()

    def turns():
        for _ in range(2):
            yield TURN
            taken.append(now[0])
            now[0] += 0.1

    start(scheduler, sleeper(), priority)
    finish(scheduler, ask(Doubler().call(1)))
    start(scheduler, turns(), Priority.BATCH)
    if rests:
        eventually(lambda: scheduler._resting and taken)
        assert len(taken) == 1
        now[0] += 0.21
    eventually(lambda: len(taken) == 2)


def test_a_task_is_not_closed_while_its_call_runs(scheduler):
    with occupied(scheduler) as task:
        scheduler.cancel(task)
        assert task.steps.gi_frame
    assert not task.steps.gi_frame


@pytest.mark.parametrize("error", [ValueError, SystemExit])
def test_no_callback_can_kill_a_worker(scheduler, error):
    def fail(*_):
        raise error

    def untidy():
        try:
            yield Call("fail", 1, fail, None)
        finally:
            fail()

    scheduler.observers.append(fail)
    scheduler.start(Task(untidy(), on_failure=fail))
    scheduler.start(Task((fail() for _ in "x"), on_failure=fail))
    assert finish(scheduler, ask(Doubler().call(4))) == 8
    assert scheduler.is_running


def test_a_runner_is_forgotten_once_its_calls_are_done(scheduler):
    doubler = Doubler()
    start(scheduler, ask(Wait()))
    assert finish(scheduler, ask(doubler.call(1))) == 2
    eventually(lambda: scheduler.is_idle)
    alive = weakref.ref(doubler)
    del doubler
    gc.collect()
    assert alive() is None
