"""Every column of a table as polars frames, to show or to write back."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from betahat.problems import BetahatError
from betahat.table.base import Column, Labels, Values
from betahat.table.cells import EXACT, Block, as_series, as_text, is_text
from betahat.table.dates import SECONDS_A_DAY
from betahat.table.progress import reported
from betahat.table.reader import Numeric, Reader

# Postal codes and long identifiers, which would lose digits as numbers.
_CODE = r"^\s*(0[0-9]+|[0-9]{16,})\s*$"


def shown_frames(table: Reader) -> Iterator[pl.DataFrame]:
    """A column written as text gets its type if every cell can be read, and else stays text."""
    columns = _candidates(table) if table.untyped else {}
    whole = dict.fromkeys(columns, True)
    blocks = table.blocks(list(columns), _numeric(table, columns)) if columns else ()
    for block in reported(blocks, table.size_hint()):
        for key, column in list(columns.items()):
            try:
                values = table.convert(column, block)
            except BetahatError:
                del columns[key]
            else:
                whole[key] = whole[key] and _is_whole(values)
    for block in table.blocks(table.keys, _numeric(table, columns)):
        yield pl.DataFrame(
            {
                key: _typed(table.convert(columns[key], block), columns[key], whole[key])
                if key in columns
                else _as_written(table, block, key)
                for key in table.keys
            }
        )


def _candidates(table: Reader) -> dict[str, Column]:
    columns = {}
    for key in table.keys:
        with suppress(BetahatError):
            column, first = table.guessed(key), next(table.samples(key))
            if column.kind == "text" or not (is_text(first) and _has_codes(as_text(first))):
                columns[key] = column
    return columns


def _has_codes(text: pl.Series) -> bool:
    return bool(text.str.contains(_CODE).any())


def _numeric(table: Reader, columns: dict[str, Column]) -> Numeric:
    return {
        key: table.convention(key, "number") for key, c in columns.items() if c.kind == "number"
    }


def _is_whole(values: Values) -> bool:
    if isinstance(values, Labels):
        return False
    return not ((np.abs(values) >= 2**53) | (np.floor(values) < values)).any()


def _typed(values: Values, column: Column, whole: bool) -> pl.Series:
    series = as_series(values)
    if column.kind == "boolean":
        return series.cast(pl.Boolean)
    if column.kind == "date" and not whole:
        return (series * (1000 * SECONDS_A_DAY)).round().cast(pl.Int64).cast(pl.Datetime("ms"))
    if column.kind == "date":
        return series.cast(pl.Int32).cast(pl.Date)
    return series.cast(pl.Int64) if whole and column.kind == "number" else series


def _as_written(table: Reader, block: Block, key: str) -> pl.Series:
    series = as_series(block.cells[key])
    levels = table.declared[key].levels if key in table.declared else ()
    if levels and is_text(series) and table.height == len(series):
        text = series.cast(pl.String)
        if text.drop_nulls().is_in(levels).all():
            return text.cast(pl.Enum(levels))
    return series.str.strip_prefix(EXACT) if series.dtype == pl.String else series
