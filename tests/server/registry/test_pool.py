"""Leases, and the budgets for memory and disk."""

import os
import threading
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abreast.errors import BusyError
from abreast.registry.entries import Entry, Rank
from abreast.registry.pool import Pool
from abreast.registry.store import Store
from abreast.registry.waiting import block_on
from abreast_models import ModelError
from tests.support.running import PATIENCE


class Thing:
    """The pool takes any kind of model."""


@pytest.fixture(autouse=True)
def _quick_eviction(monkeypatch):
    monkeypatch.setattr("abreast.registry.pool._return_memory", lambda: None)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 6), st.booleans()), max_size=20))
def test_the_budget_holds_and_nothing_leased_is_dropped(steps):
    pool, held = Pool(10), {}
    for size, is_kept in steps:
        if size in held:
            held.pop(size).release()
        elif sum(held) + size > 10:
            before = pool.names()
            with pytest.raises(BusyError, match="no memory"):
                block_on(pool.lease(str(size), size, Thing))
            assert pool.names() == before
        else:
            held[size] = block_on(pool.lease(str(size), size, Thing))
            if not is_kept:
                held.pop(size).release()
        assert pool.used == sum(map(int, pool.names())) <= 10
        assert all(lease.model in pool.loaded for lease in held.values())


def test_the_model_that_was_used_longest_ago_is_dropped_and_freed():
    pool, things = Pool(2), {}
    for name in "abac":
        lease = block_on(pool.lease(name, 1, Thing))
        things[name] = weakref.ref(lease.model)
        lease.release()
    assert (pool.names(), things["b"]()) == (["a", "c"], None)


def test_many_wait_for_one_load_and_one_may_leave():
    pool, go_on, loads = Pool(1), threading.Event(), []

    def load():
        go_on.wait(PATIENCE)
        return loads.append(Thing()) or loads[-1]

    leaving, *staying = [pool.lease("a", 1, load) for _ in range(3)]
    assert len({next(each).future for each in (leaving, *staying)}) == 1
    leaving.close()
    go_on.set()
    assert [block_on(each).model for each in staying] == loads * 2
    assert block_on(pool.lease("b", 1, Thing))  # Those leases were forgotten, which releases them too.


def test_a_model_that_fails_or_is_too_large_takes_no_room():
    def fail():
        raise ModelError("damaged")

    pool = Pool(1 << 20)
    for size, message in ((1, "damaged"), (3 << 20, "needs 3 MB of memory, and the budget is 1 MB")):
        with pytest.raises(ModelError, match=message):
            block_on(pool.lease("a", size, fail))
    assert pool.used == 0


def test_the_disk_budget_spares_models_that_are_kept_or_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("ABREAST_CACHE", str(tmp_path))
    store = Store("int8")
    store.root.mkdir()
    for age, name in enumerate(("a/kept", "a/loaded", "a/old", "a/new", "a/reused")):
        (tmp_path / "bundle").mkdir()
        (tmp_path / "bundle" / "weights").write_bytes(bytes(9900))
        store.add(Entry(name=name, pairs=(), rank=Rank.FIREFOX), tmp_path / "bundle")
        if name == "a/kept":
            store.keep(name)
        os.utime(store.folder(name), (age, -1 if name == "a/reused" else age))
    store.note_use("a/reused")
    with pytest.raises(ModelError, match="disk budget"):
        store.make_room(31_000, 50_000, ["a/loaded"])
    assert len(store.entries()) == 5
    store.make_room(10_000, 50_000, ["a/loaded"])
    assert [entry.name for entry in store.entries()] == ["a/kept", "a/loaded", "a/new", "a/reused"]
