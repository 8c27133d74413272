"""Worker threads. BLAS is held to one thread while they run, and then left as it was found."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

MOST_THREADS = 6  # each takes memory, up to 40 MB in the checks
_LOT = 8  # results in memory at once, where each is as large as its rows
_READERS = 2  # polars spreads each over its own pool; a second fills the gaps that the first leaves


class _Blas(NamedTuple):
    """The libraries whose limit holds for the whole process, and those with one for each thread."""

    shared: Any
    own: Any


@cache
def _blas() -> _Blas:
    from threadpoolctl import ThreadpoolController

    every = ThreadpoolController().select(user_api="blas")
    paths: dict[bool, list[str]] = {False: [], True: []}
    for library in every.info():
        own = library["internal_api"] == "mkl" or library.get("threading_layer") == "openmp"
        paths[own].append(library["filepath"])
    return _Blas(every.select(filepath=paths[False]), every.select(filepath=paths[True]))


def _limit_of(libraries: Any) -> int:
    """Return the thread limit set by the cores, OMP_NUM_THREADS and these BLAS libraries."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = int(asked) if asked.isdecimal() and int(asked) else MOST_THREADS
    return int(min(limit, cores or 1, *(library["num_threads"] for library in libraries.info())))


class _Hold:
    """Holds BLAS to one thread. The first concurrent fit sets the limit, and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._here = threading.Lock(), threading.local()
        self._holders, self._found = 0, 1
        self._shared: Any = None

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Yield the number of threads that may be started."""
        if threads := getattr(self._here, "threads", 0):
            yield threads
            return
        blas = _blas()
        with self._lock:
            if not self._holders:
                self._found, self._shared = _limit_of(blas.shared), blas.shared.limit(limits=1)
            self._holders += 1
            self._here.threads = min(self._found, _limit_of(blas.own))
            own = blas.own.limit(limits=1).__enter__()
        try:
            yield self._here.threads
        finally:
            with self._lock:
                self._holders, self._here.threads = self._holders - 1, 0
                if not self._holders:
                    self._shared.restore_original_limits()
                # threadpoolctl ignores other threads' changes until this one leaves a `with`.
                own.__exit__(None, None, None)

    def start_worker(self) -> None:
        self._here.threads = 1
        _blas().own.limit(limits=1)


single_threaded_blas = _Hold()


def allowed_threads() -> int:
    with single_threaded_blas() as threads:
        return threads


def computed(work: Callable[[Item], T], items: Iterator[Item]) -> Generator[T, None, None]:
    """Map on as many threads as BLAS had, holding BLAS to one until this ends or is closed."""
    first = deque(islice(items, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    with single_threaded_blas() as threads:
        yield from _mapped(work, chain((first.popleft() for _ in range(2)), items), threads)


def streamed(work: Callable[[Item], T], items: Iterator[Item]) -> Iterator[T]:
    """Map like `computed`, but release BLAS between results, as the caller may stop early."""
    while lot := list(islice(items, _LOT)):
        yield from list(computed(work, iter(lot)))


def read_ahead(read: Callable[[Item], T], places: Iterator[Item]) -> Iterator[T]:
    """Map `read` over `places`, making the next results while the current one is used."""
    yield from map(read, islice(places, 1))  # a sample needs no more
    yield from _mapped(read, places, min(allowed_threads(), _READERS))


def _mapped(work: Callable[[Item], T], items: Iterator[Item], threads: int) -> Iterator[T]:
    """Yield the results in order, with only a few items in memory at a time."""
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads, "betahat", single_threaded_blas.start_worker)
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
