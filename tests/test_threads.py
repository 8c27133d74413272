"""Our threads keep to the limits, and leave BLAS as they found it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest
import threadpoolctl
from made_up import mixed

import betahat as bh
from betahat.threads import computed, single_threaded_blas


def counts():
    found = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
    return {library["num_threads"] for library in found}


@pytest.fixture
def before():
    bh.fit("y ~ x", mixed())  # loads every BLAS
    return counts() or pytest.skip("threadpoolctl cannot limit this BLAS")


def test_concurrent_fits_leave_blas_as_it_was(before):
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(300_000, 10)), rng.normal(size=300_000)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: bh.fit_arrays(x, y).f, range(8)))
        assert counts() == pool.submit(counts).result() == before
    assert results == [results[0]] * 8


def test_the_first_fit_in_need_not_be_the_last_out(before):
    first, second = ExitStack(), ExitStack()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        allowed = one.submit(first.enter_context, single_threaded_blas()).result()
        assert other.submit(second.enter_context, single_threaded_blas()).result() == allowed
        one.submit(first.close).result()
        assert other.submit(counts).result() == {1}
        other.submit(second.close).result()
        assert one.submit(counts).result() == other.submit(counts).result() == before


def test_workers_use_one_thread_of_blas_each(before):
    assert list(computed(lambda _: counts(), iter(range(4)))) == [{1}] * 4
    assert counts() == before


def test_rows_that_are_left_unread_do_not_hold_blas(before):
    pieces = bh.fit("y ~ x", mixed(600_000), brief=True).row_pieces()
    next(pieces), next(pieces)
    assert counts() == before


def test_a_refusal_that_is_kept_does_not_hold_blas(before):
    index = np.arange(600_000.0)
    with pytest.raises(bh.BetahatError, match="more than the limit") as kept:
        bh.fit_by("y ~ x", {"y": index % 7, "x": index % 5, "g": index // 2}, by="g")
    assert kept.traceback and counts() == before


@pytest.mark.usefixtures("before")
@pytest.mark.parametrize("kind", ["frame", "csv", "parquet"])
def test_a_limit_of_one_thread_is_obeyed(kind, tmp_path, monkeypatch):
    data = pl.DataFrame(mixed(300_000))
    if kind != "frame":
        getattr(data, f"write_{kind}")(tmp_path / "data")
        data = tmp_path / "data"
    expected = bh.fit("y ~ x + g", data, brief=True).rows()
    monkeypatch.setattr(threading.Thread, "start", lambda self: pytest.fail("a thread was started"))
    with threadpoolctl.threadpool_limits(1):
        assert bh.fit("y ~ x + g", data, brief=True).rows().equals(expected)
