"""Parquet and Arrow files as groups of rows: row groups in one, record batches in the other.

pyarrow reads them. polars maps the file, and goes over a large group anew for each slice of it.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from betahat.language import msg
from betahat.table.stamp import Stamp
from betahat.threads import allowed_threads

_BUFFER_BYTES = 64 << 10  # for each column; without one, a row group's whole column is read


@contextmanager
def _opened(stamp: Stamp) -> Iterator[Any]:
    with stamp.unchanged(pa.ArrowException), pa.OSFile(os.fsencode(stamp.path)) as file:
        yield file


def _threaded() -> bool:
    return min(allowed_threads(), pl.thread_pool_size()) > 1


@dataclass(frozen=True)
class Parquet:
    stamp: Stamp

    kind = msg("a Parquet file")
    scan, read = staticmethod(pl.scan_parquet), staticmethod(pl.read_parquet)

    def outline(self) -> tuple[Any, int]:
        """The Arrow schema and the number of groups."""
        with _opened(self.stamp) as file:
            reader = ParquetFile(file)
            return reader.schema_arrow, reader.num_row_groups

    def sizes(self) -> list[int]:
        with _opened(self.stamp) as file:
            footer = ParquetFile(file).metadata
        return [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]

    def batches(self, groups: range, keys: Sequence[str], step: int) -> Iterator[Any]:
        with _opened(self.stamp) as file:
            reader = ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            yield from reader.iter_batches(step, groups, keys, _threaded())


@dataclass(frozen=True)
class Arrow:
    stamp: Stamp

    kind = msg("an Arrow file")
    scan, read = staticmethod(pl.scan_ipc), staticmethod(pl.read_ipc)

    def outline(self) -> tuple[Any, int]:
        with _opened(self.stamp) as file:
            reader = pa.ipc.open_file(file)
            return reader.schema, reader.num_record_batches

    def sizes(self) -> list[int]:
        return list(map(len, self._whole(range(self.outline()[1]), ())))

    def batches(self, groups: range, keys: Sequence[str], step: int) -> Iterator[Any]:
        for batch in self._whole(groups, keys):
            yield from (batch.slice(start, step) for start in range(0, len(batch), step))

    def _whole(self, groups: range, keys: Sequence[str]) -> Iterator[Any]:
        fields = list(map(self.outline()[0].get_field_index, keys)) or [0]  # none would mean all
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=_threaded())
        with _opened(self.stamp) as file:
            yield from map(pa.ipc.open_file(file, options=options).get_batch, groups)


Layout = Parquet | Arrow
