"""Parquet and Arrow files, read a slice at a time, and JSON Lines, read whole."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import polars as pl

from betahat.language import msg
from betahat.problems import ReadError
from betahat.table import remarks
from betahat.table.base import ReadOptions, Source
from betahat.table.cells import Block, Cells
from betahat.table.frames import SAMPLE_ROWS, FrameTable, batch_rows
from betahat.table.reader import Blocks, Numeric, Reader
from betahat.table.scratch import Scratch
from betahat.table.stamp import SMALL, Stamp
from betahat.table.text import TextFile, unpacked
from betahat.threads import read_ahead

PIECE_ROWS = 1 << 21


def _scan(stamp: Stamp, is_parquet: bool) -> pl.LazyFrame:
    scan = pl.scan_parquet if is_parquet else pl.scan_ipc
    return scan(stamp.path, glob=False, hive_partitioning=False)


def _row_groups(stamp: Stamp) -> tuple[int, ...]:
    from pyarrow.parquet import read_metadata

    with stamp.path.open("rb") as file:
        layout = read_metadata(file)  # damage is an OSError; polars has read this footer already
    sizes = (layout.row_group(group).num_rows for group in range(layout.num_row_groups))
    return tuple(accumulate(sizes, initial=1))[1:]


@dataclass(frozen=True)
class _Slice:
    stamp: Stamp
    is_parquet: bool
    rows: range
    edges: tuple[int, ...] = ()  # the row after each of a Parquet file's row groups

    def _parts(self, step: int) -> Iterator[range]:
        """Ending with a row group where they can, as one that is cut is decoded twice."""
        start, stop = self.rows.start, self.rows.stop
        while True:
            edge = (*self.edges, stop)[bisect_left(self.edges, start + 1 + step // 3)]
            end = min(edge, start + step, stop)
            yield range(start, end)
            if (start := end) == stop:
                return

    def __call__(self, keys: Sequence[str], numeric: Numeric, step: int = 0) -> Iterator[Block]:
        # One query a slice: a single streaming query maps the whole file, which counts as memory.
        def read(rows: range) -> Block:
            with self.stamp.unchanged():
                query = _scan(self.stamp, self.is_parquet).select(pl.selectors.by_name(keys))
                return Block(rows, query.slice(rows.start - 1, len(rows)).collect().to_dict())

        return read_ahead(read, self._parts(step or batch_rows(len(keys))))


class _ColumnarTable(Reader):
    def __init__(self, stamp: Stamp, is_parquet: bool, source: Source, options: ReadOptions):
        with stamp.unchanged():
            query = _scan(stamp, is_parquet)
            self._schema, self.height = (
                query.collect_schema(),
                query.select(pl.len()).collect().item(),
            )
            edges = _row_groups(stamp) if is_parquet and stamp.size > SMALL else ()
        super().__init__(self._schema.names(), source, options)
        self._slice = _Slice(stamp, is_parquet, range(1, (self.height or 0) + 1), edges)

    def blocks(self, keys: Sequence[str], numeric: Numeric) -> Iterator[Block]:
        return self._slice(keys, numeric)

    def samples(self, key: str) -> Iterator[Cells]:
        if self._schema[key] != pl.String:
            return iter([pl.Series(dtype=self._schema[key])])
        return (block.cells[key] for block in self._slice([key], {}, SAMPLE_ROWS))

    def pieces(self) -> Sequence[Blocks]:
        rows = self._slice.rows
        starts = range(0, len(rows), PIECE_ROWS)
        return [replace(self._slice, rows=rows[start : start + PIECE_ROWS]) for start in starts]


def open_columnar(stamp: Stamp, source: Source, options: ReadOptions, is_parquet: bool) -> Reader:
    kind = msg("a Parquet file") if is_parquet else msg("an Arrow file")
    source = replace(source, reading=remarks.reading(source.name, kind))
    table: Reader = _ColumnarTable(stamp, is_parquet, source, options)
    if stamp.size <= SMALL and (table.height or 0) * len(table.names) <= SMALL // 4:
        with stamp.unchanged():
            # From bytes, since a mapped file would change under the frame.
            read = pl.read_parquet if is_parquet else pl.read_ipc
            table = FrameTable(read(stamp.path.read_bytes()), source=source, options=options)
    if "__index_level_0__" in table.names:
        table.row_names = "__index_level_0__"
    return table


def open_arrow_stream(stamp: Stamp, source: Source, options: ReadOptions) -> Reader:
    source = replace(source, reading=remarks.reading(source.name, msg("an Arrow file")))
    with unpacked(stamp) as file:
        return FrameTable(pl.read_ipc_stream(file.read()), source=source, options=options)


def open_json_lines(stamp: Stamp, source: Source, options: ReadOptions) -> Reader:
    import json

    from betahat.table.objects import DictTable

    records, numbers = [], []
    for number, line in enumerate(TextFile(stamp, options.encoding).start(-1)[0].split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise ReadError(
                msg(
                    "Row {row} of {path} is not one whole JSON object. Write one object a line, "
                    "and check that the file is not cut off.",
                    row=number,
                    path=source.name,
                )
            )
        records.append(record)
        numbers.append(number)
    names = dict.fromkeys(name for record in records for name in record)
    table = DictTable({name: [record.get(name) for record in records] for name in names}, options)
    reading = remarks.reading(source.name, msg("JSON Lines"))
    table.source, table.borrowed = replace(source, reading=reading, typed=True), False
    table.rows = np.array(numbers, dtype=np.intp)
    return table


def open_lazy(query: pl.LazyFrame, options: ReadOptions) -> Reader:
    """The query runs once, into a temporary file: run again, it might give other rows."""
    scratch = Scratch()
    try:
        query.sink_parquet(scratch.path, compression="lz4", statistics=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise ReadError(msg("The query failed: {reason}", reason=reason)) from error
    table = _ColumnarTable(Stamp(scratch.path, "LazyFrame"), True, Source(), options)
    table.scratch = scratch
    return table
