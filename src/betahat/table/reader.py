"""The part that all readers share: from blocks of raw cells to columns, batches and findings."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from betahat.language import msg
from betahat.lazy import cached_property
from betahat.problems import BetahatError, DataError, Finding
from betahat.table import dates, numbers, remarks, times
from betahat.table.base import Batch, Column, Kind, ReadOptions, Source, Table, Values, joined
from betahat.table.cells import (
    EXACT,
    Block,
    Cells,
    as_labels,
    as_series,
    as_text,
    is_text,
    missing_markers,
    moved,
    tidy,
)
from betahat.table.convert import Convention, Conversion
from betahat.table.kinds import guess_column, stored_column, tally
from betahat.table.names import distinct, resolve
from betahat.table.numbers import Evidence
from betahat.table.scratch import Scratch
from betahat.table.stamp import Stamp
from betahat.table.watch import Noticed, Watch

# The columns that a reader may parse straight to floats, where it can keep to their convention.
Numeric = Mapping[str, Convention]
Blocks = Callable[[Sequence[str], Numeric], Iterable[Block]]

_TWO_LETTERS = re.compile("[A-Z]{2}")
_UNSETTLED = Convention(doubt=".,")


def ends_and_middle(places: range) -> list[int]:
    return sorted({*places[:1], *places[len(places) // 2 :][:1], *places[-1:]})


class Reader(Table):
    """A table whose kinds and conventions are worked out from its cells, each when first needed."""

    untyped = False  # text is all that the format has, so NA may stand for a missing value
    plain_points = True  # a bare 1.200 is 1.2 unless something speaks against it
    stamp: Stamp | None = None
    scratch: Scratch | None = None  # a temporary file that lives as long as the table

    def __init__(self, names: Sequence[str], source: Source, options: ReadOptions) -> None:
        self.names, self.source, self.options = tuple(names), source, options
        self.keys = distinct(self.names)
        self.notes: list[Finding] = []
        self.declared: dict[str, Column] = {}
        self._guessed: dict[str, Column] = {}
        self._conventions: dict[tuple[str, Kind], Convention] = {}
        self._watches: Noticed = {}
        self.from_text: set[str] = set()
        # The columns whose numbers a workbook shows as percentages, so that 3% is held as 0.03.
        self.percent_formatted: set[str] = set()
        self._merged: dict[str, set[str]] = {}
        self._markers = missing_markers(options)
        self._repeated = {n for n, key in zip(self.names, self.keys, strict=True) if n != key}
        self._forced = {resolve(name, self.names) for name in options.text}

    @abstractmethod
    def blocks(self, keys: Sequence[str], numeric: Numeric) -> Iterator[Block]:
        """The raw cells of those columns, in blocks of bounded size."""

    def spread(self, keys: Sequence[str], numeric: Numeric, rows: int) -> list[Block]:
        """Blocks to draw about that many rows from: in a sorted file, the first are not typical."""
        return list(islice(self.blocks(keys, numeric), 1))

    def samples(self, key: str) -> Iterator[Cells]:
        """A column's raw cells for a guess, which mostly stops after the first lot."""
        return (block.cells[key] for block in self.blocks([key], {}))

    def marked_samples(self) -> Iterator[Mapping[str, Cells]]:
        """The same for all columns, though lots without a point or comma may be left out."""
        return (block.cells for block in self.blocks(self.keys, {}))

    def pieces(self) -> Sequence[Blocks]:
        """Consecutive stand-ins for `blocks` that pickle without rows, or none."""
        return ()

    def last_row(self) -> int:
        ends = (int(block.rows[-1]) for block in self.blocks([], {}) if len(block.rows))
        return max(ends, default=0)

    def is_quoted(self, cell: str) -> bool:
        return False

    def column(self, name: str) -> Column:
        if name in self._repeated or name not in self._known:
            resolve(name, self.names)
        return self.guessed(name)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.keys)

    def guessed(self, key: str) -> Column:
        """Like `column`, by a name from `keys`, which tell a repeated heading apart."""
        if key not in self._guessed:
            column = self.declared.get(key) or self._guess(key)
            if key in self._forced and column.kind != "text":
                column = Column(key, "text", column.label)
            self._guessed[key] = column
        return self._guessed[key]

    def _guess(self, key: str) -> Column:
        counts = Counter[str]()
        for cells in self.samples(key):
            stored = stored_column(key, cells)
            if stored is None:
                raise DataError(
                    msg(
                        "Column {name} is of type {type}, which a model cannot use. Turn it into "
                        "numbers, dates or text.",
                        name=key,
                        type=str(as_series(cells).dtype),
                    )
                )
            if stored.kind != "text" or (isinstance(cells, pl.Series) and cells.dtype != pl.String):
                return stored
            self.from_text.add(key)
            if not counts and isinstance(cells, pl.Series) and numbers.all_simple(cells):
                return Column(key, "number")
            counts += tally(cells, self._markers)
            if len(counts) > 1:
                break
        return guess_column(key, counts, self._markers)

    def column_as_factor(self, name: str) -> Column:
        column = self.column(name)
        if column.hours:
            return replace(column, kind="text", hours=False)
        if column.kind == "text" or name not in self.from_text:
            return column
        try:
            for _ in self.read([column]):
                pass
        except BetahatError:
            return replace(column, kind="text")
        return column

    def convention(self, key: str, kind: Kind) -> Convention:
        if (key, kind) not in self._conventions:
            self._conventions[key, kind] = self._settle(key, kind)
        return self._conventions[key, kind]

    def _settle(self, key: str, kind: Kind) -> Convention:
        self.guessed(key)
        if key not in self.from_text or kind == "boolean":
            return _UNSETTLED if not self.options.decimal else Convention(self.options.decimal)
        if kind == "text":
            return Convention(na=self._na_rule(key))
        if kind == "date":
            return Convention(orders=self._date_orders(key))
        if self.guessed(key).hours:
            cells = pl.concat(as_text(lot).unique() for lot in self.samples(key)).unique()
            return Convention(unit=times.clock_of(cells) or "")
        text = as_text(next(self.samples(key))).drop_nulls()
        unit = ""
        if not numbers.all_simple(text):
            written = [cell for cell in tally(text, self._markers) if numbers.is_number(cell)]
            units = Counter(numbers.units(pl.Series(written, dtype=pl.String)))
            if units["%"] < units[""]:
                del units["%"]
            unit = next((sign for sign, _ in units.most_common() if sign), "")
        return Convention(*self._decimal_mark(text), unit=unit)

    def _decimal_mark(self, text: pl.Series) -> tuple[str, str]:
        """A column's mark, and the marks that stay in doubt."""
        if self.options.decimal:
            return self.options.decimal, ""
        own = numbers.evidence(text)
        if self.plain_points and own.points > own.commas:
            return ".", ""
        whole = self.evidence
        if own:
            return own.mark, "" if own.mark == whole.mark or self.plain_points else ".,"
        if self.plain_points and (whole.points or not whole.commas):
            return ".", "" if whole.points and not whole.commas else ","
        if self.plain_points:
            return ",", "" if whole.grouped else "."  # a quoted 1,2 may be only a list
        return whole.mark, "" if bool(whole.points) != bool(whole.commas) else ".,"

    @cached_property
    def evidence(self) -> Evidence:
        """What the numbers written as text, in all columns, say about the decimal mark."""
        found = Evidence()
        for lot in self.marked_samples():
            for key, cells in lot.items():
                seen = is_text(cells) and numbers.evidence(as_text(cells))
                if seen and self.guessed(key).kind == "number":
                    found += seen
            if found or self.plain_points:
                break
        return found

    def _date_orders(self, key: str) -> tuple[str, ...]:
        if self.options.date_order:
            return (self.options.date_order,)
        orders: tuple[str, ...] = dates.ORDERS
        for cells in self.samples(key):
            text = as_text(cells).drop_nulls()
            if text.is_empty():
                continue
            if text.str.contains(r"^\s*[0-9]{4}").all():
                return ("ymd",)
            possible = dates.possible_orders(text.unique())
            orders = tuple(order for order in orders if order in possible) or orders
            if len(orders) == 1:
                break
        return orders

    def _na_rule(self, key: str) -> str:
        if self.options.na or "NA" in self.options.not_missing:
            return self.options.na or "level"
        if not self.untyped:
            return "level"
        cells = as_labels(next(self.samples(key))).levels
        levels = set(map(tidy, cells)) - {"", "NA"}
        codes = [level for level in levels if _TWO_LETTERS.fullmatch(level)]
        if not codes or 2 * len(codes) < len(levels):
            return "missing" if levels else "missing unless quoted"
        quoted = EXACT + "NA" in cells or all(map(self.is_quoted, codes))
        return "missing unless quoted" if quoted else "unknown"

    def convert(self, column: Column, block: Block) -> Values:
        key, own = column.name, self.guessed(column.name)
        if column.kind == "number" and own.kind == "boolean":
            column = own
        conversion = Conversion(column, self.convention(key, column.kind), self.options, block.rows)
        try:
            values = conversion.read(block.cells[key])
        except BetahatError as error:
            if block.file:
                error.sentences += (msg("That is in the file {path}.", path=block.file),)
            raise
        if conversion.merged:
            self._merged.setdefault(key, set()).update(conversion.merged)
        return values

    def read(self, columns: Sequence[Column]) -> Iterator[Batch]:
        return self._converted(columns, self.blocks)

    def sample(self, columns: Sequence[Column], rows: int) -> Batch | None:
        found = list(self._converted(columns, partial(self.spread, rows=rows)))
        parts = [part.thinned(max(1, rows // len(found))) for part in found]
        if not parts:
            return None
        values = {c.name: joined([part.columns[c.name] for part in parts]) for c in columns}
        return Batch(np.concatenate([part.row_numbers for part in parts]), values)

    def _converted(self, columns: Sequence[Column], blocks: Blocks) -> Iterator[Batch]:
        numeric = {
            column.name: self.convention(column.name, "number")
            for column in columns
            if self.column(column.name).kind == column.kind == "number" and not column.hours
        }
        for block in blocks([column.name for column in columns], numeric):
            if len(block.rows):
                values = {column.name: self.convert(column, block) for column in columns}
                yield Batch(moved(block.rows, block.offset), values)

    def batches(self, columns: Sequence[Column]) -> Iterator[Batch]:
        fresh = {
            column: Watch(column.name)
            for column in columns
            if column not in self._watches and column.kind in ("number", "text")
        }
        for batch in self.read(columns):
            for column, watch in fresh.items():
                watch.see(batch.columns[column.name])
            yield batch
        self._watches.update(fresh)

    def noticed(self) -> Noticed:
        return self._watches

    def take_note(self, noticed: Noticed) -> None:
        self._watches = noticed | self._watches

    def frames(self) -> Iterator[pl.DataFrame]:
        from betahat.table.shown import shown_frames

        return shown_frames(self)

    def findings(self, columns: Sequence[Column]) -> tuple[Finding, ...]:
        found = list(self.notes)
        for column in columns:
            found += self._about(column)
            if column in self._watches and not column.categorical:
                found += self._watches[column].findings(self.options)
        return tuple(found)

    def _about(self, column: Column) -> Iterator[Finding]:
        name = column.name
        if column.categorical and column.value_labels:
            yield remarks.labelled(name)
        if name in self._merged:
            yield remarks.merged(name, sorted(self._merged[name]))
        if column.kind != "number":
            return
        if name == self.row_names:
            yield remarks.row_names(name)
        unit = self.convention(name, "number").unit
        if column.hours:
            yield remarks.hours(name, unit)
        elif unit == "%":
            yield remarks.percentages(name)
        elif name in self.from_text and not self.untyped and self.height != 1:
            yield remarks.numbers_as_text(name)

    def partitions(self) -> Sequence[Table]:
        return [_Piece(self, blocks) for blocks in self.pieces()] or (self,)

    def checksum(self) -> str | None:
        return self.stamp.checksum() if self.stamp else None


class _Piece(Reader):
    """Some of a table's rows, read by what has been settled for the whole."""

    def __init__(self, whole: Reader, blocks: Blocks) -> None:
        super().__init__(whole.names, whole.source, whole.options)
        for key in tuple(whole._guessed) or whole.keys:
            with suppress(BetahatError):
                whole.convention(key, whole.guessed(key).kind)
                whole.convention(key, "text")
        self._blocks, self.untyped, self.plain_points = blocks, whole.untyped, whole.plain_points
        self._guessed, self._conventions = dict(whole._guessed), dict(whole._conventions)
        self.declared, self.from_text = whole.declared, set(whole.from_text)

    def blocks(self, keys: Sequence[str], numeric: Numeric) -> Iterator[Block]:
        return iter(self._blocks(keys, numeric))
