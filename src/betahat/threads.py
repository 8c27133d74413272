"""Our threads. BLAS is held to one while they run, and then left as it was found."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

MOST_THREADS = 16
_READERS = 2  # polars spreads each over its own pool; a second fills the gaps that the first leaves


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _allowed() -> int:
    """BLAS's own count, which reflects OMP_NUM_THREADS, threadpoolctl's limits and the like."""
    counts = [library["num_threads"] for library in _blas().info()]
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = int(asked) if asked.isdecimal() and int(asked) else MOST_THREADS
    return int(min(*counts, limit, cores or 1))


class _Hold:
    """Shared by concurrent fits: the first one in sets the limit, and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock, self._restore = threading.Lock(), ExitStack()
        self._holders, self._threads = 0, 1

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Yields the number of threads that may be started."""
        with self._lock:
            if not self._holders:
                self._threads = _allowed()
                self._restore.enter_context(_blas().limit(limits=1))
            self._holders += 1
        try:
            yield self._threads
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._restore.close()


single_threaded_blas = _Hold()


def allowed_threads() -> int:
    with single_threaded_blas() as threads:
        return threads


def computed(work: Callable[[Item], T], items: Iterator[Item]) -> Iterator[T]:
    """`map`, on as many threads as BLAS would have had."""
    first = deque(islice(items, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    with single_threaded_blas() as threads:
        yield from _mapped(work, chain((first.popleft() for _ in range(2)), items), threads)


def streamed(work: Callable[[Item], T], items: Iterator[Item]) -> Iterator[T]:
    """The same for a caller who may never ask for the rest, so BLAS is not held in between."""

    def held(item: Item) -> T:
        with single_threaded_blas():
            return work(item)

    yield from map(held, islice(items, 1))
    yield from _mapped(held, items, allowed_threads())


def read_ahead(read: Callable[[Item], T], places: Iterator[Item]) -> Iterator[T]:
    """`map`, with the next results being made while one is used."""
    yield from map(read, islice(places, 1))  # a sample needs no more
    yield from _mapped(read, places, min(allowed_threads(), _READERS))


def _mapped(work: Callable[[Item], T], items: Iterator[Item], threads: int) -> Iterator[T]:
    """Results in order, with only a few items in hand at a time."""
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads, "betahat")
    running: deque[Future[T]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
