"""Rows of numbers dealt into private temporary files, to be read back in another order."""

import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from shutil import rmtree

import numpy as np

from betahat.arrays import Floats, Ints


class Buckets:
    def __init__(self, width: int) -> None:
        self._width, self._folder = width, Path(tempfile.mkdtemp(prefix="betahat-"))
        weakref.finalize(self, rmtree, self._folder, ignore_errors=True)
        self.filled: set[int] = set()

    def deal(self, records: Floats, buckets: Ints) -> None:
        """Append each record to its bucket, keeping the order in which they came."""
        order = np.argsort(buckets, kind="stable")
        found, starts = np.unique(buckets[order], return_index=True)
        for bucket, places in zip(found.tolist(), np.split(order, starts[1:]), strict=False):
            self.filled.add(bucket)
            with (self._folder / str(bucket)).open("ab") as file:
                file.write(records[places].data)

    def read(self, bucket: int, rows: int | None = None) -> Iterator[Floats]:
        """Yield a bucket's records, `rows` at a time or else all at once."""
        if bucket in self.filled:
            with (self._folder / str(bucket)).open("rb") as file:
                while len(flat := np.fromfile(file, count=rows * self._width if rows else -1)):
                    yield flat.reshape(-1, self._width)
