"""The part that all readers share: from blocks of raw cells to columns, batches and findings."""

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
from betahat.table import conventions, dates, numbers, remarks, times
from betahat.table.base import (
    Batch,
    Column,
    Kind,
    Reading,
    ReadOptions,
    Source,
    Table,
    Values,
    joined,
)
from betahat.table.cells import (
    Block,
    Cells,
    as_series,
    as_text,
    is_text,
    missing_markers,
    moved,
    tidy,
)
from betahat.table.conventions import BOTH_MARKS, FRACTION, HOURS, Convention, Marks, with_fitted
from betahat.table.convert import Conversion
from betahat.table.keys import Spellings, are_measurements, are_plain_integers, ranked
from betahat.table.kinds import SAMPLE, guess_column, stored_column, tally
from betahat.table.names import distinct, resolve
from betahat.table.numbers import Evidence
from betahat.table.scratch import Scratch
from betahat.table.stamp import Stamp
from betahat.table.watch import Noticed, Watch

# The columns that a reader may parse straight to floats, where it can keep to their convention.
Numeric = Mapping[str, Convention]
Blocks = Callable[[Sequence[str], Numeric], Iterable[Block]]

_UNKNOWN = Reading()
_POSTCODE = "^[1-9][0-9]{4}$"


def ends_and_middle(places: range) -> list[int]:
    return sorted({*places[:1], *places[len(places) // 2 :][:1], *places[-1:]})


def _may_be_codes(text: pl.Series, seen: Evidence) -> bool:
    """Tell whether the marks are those of "1,2" or of 1.1 beside 1.10, which are no decimals."""
    if seen.commas:
        return numbers.may_be_lists(text)
    return not are_measurements(text) and Spellings.of(text.head(SAMPLE), ".").has_twins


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
        self._conventions: dict[tuple[str, Kind, Reading], Convention] = {}
        self._readings: dict[str, Reading] = {}
        self._as_factor: dict[str, Column] = {}
        self._as_order: dict[str, Column] = {}
        self._periods: set[str] = set()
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
        return replace(self.guessed(name), reading=self.reading(name))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.keys)

    def guessed(self, key: str) -> Column:
        """Like `column`, by a name from `keys`, which tell a repeated heading apart."""
        if key not in self._guessed:
            column = self.declared.get(key) or self._guess(key)
            if key in self._forced and (column.kind != "text" or column.numerals):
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
                return self._guess_simple(key, cells)
            counts += tally(cells, self._markers)
            if len(counts) > 1:
                break
        if 2 * sum(dates.is_period(tidy(cell)) for cell in counts) > len(counts):
            every = set(map(tidy, conventions.distinct_cells(self.samples(key))))
            if dates.are_periods({cell for cell in every if cell.lower() not in self._markers}):
                self._periods.add(key)
                return Column(key, "date")
        return guess_column(key, counts, self._markers)

    def _guess_simple(self, key: str, cells: pl.Series) -> Column:
        """Guess a column whose first lot holds only plain numbers, which may still be codes."""
        if not cells.str.contains("^(0[0-9]+|[0-9]{5})$").any():
            return Column(key, "number")
        if cells.str.contains(_POSTCODE).all():  # those with a zero in front may come later
            cells = conventions.distinct_cells(self.samples(key))
        padded = cells.filter(cells.str.contains("^0[0-9]+$")).head(100)
        if padded.is_empty():
            return Column(key, "number")
        return guess_column(
            key, tally(cells, self._markers) + tally(padded, self._markers), self._markers
        )

    def column_as_factor(self, name: str) -> Column:
        if name not in self._as_factor:
            self._as_factor[name] = self._key(self.column(name))
        return self._as_factor[name]

    def _key(self, column: Column) -> Column:
        as_text = replace(column, kind="text", hours=False)
        if column.kind == "text" or column.hours or column.name in self._periods:
            return as_text
        try:
            if column.kind == "number":
                numerals = self.spellings(column).numerals
                return replace(as_text, numerals=numerals) if numerals else column
            for _ in self.read([column]) if column.name in self.from_text else ():
                pass
        except BetahatError:
            return as_text  # other text among numbers or dates is a level like them
        return column

    def spellings(self, column: Column) -> Spellings:
        """Go over a column of numbers to see how they are written, refusing any other cell."""
        key, seen = column.name, Spellings()
        sample = next(self.samples(key))
        if key not in self.from_text and as_series(sample[:0]).dtype.is_float():
            return seen
        mark = self.convention(key, "number").mark
        for block in self.blocks([key], {}):
            cells = block.cells[key]
            if not is_text(cells):
                seen = seen.merge(Spellings.of(cells, mark))
            elif not are_plain_integers(as_text(cells)):
                self.convert(column, block)
                seen = seen.merge(Spellings.of(cells, mark))
        return seen

    def column_as_order(self, name: str) -> Column:
        if name not in self._as_order:
            column = self.column(name).as_numbers()
            if self._may_tie(column):
                lots = (block.cells[name] for block in self.blocks([name], {}))
                mark = self.convention(name, "number").mark
                column = ranked(column, self.spellings(column), lots, mark)
            self._as_order[name] = column
        return self._as_order[name]

    def _may_tie(self, column: Column) -> bool:
        """Tell whether floats may make ties of distinct cells, without a pass to find out."""
        watch = self._watches.get(column)
        if column.kind != "number" or column.hours:
            return False
        if watch is None or watch.inexact:
            return True
        first = next(self.samples(column.name))
        return not watch.whole and is_text(first) and not are_measurements(as_text(first))

    def reading(self, key: str) -> Reading:
        """Describe how a column is read, so that other rows can be read alike."""
        if key not in self._readings:
            self._readings[key] = self._describe(self.guessed(key))
        return self._readings[key]

    def _describe(self, column: Column) -> Reading:
        key, options = column.name, self.options
        typed = key in self.from_text or (key in self.declared and not column.levels)
        found = Reading(
            options.missing,
            options.not_missing,
            options.flags,
            options.na,
            any_case=typed and key not in self._forced,
        )
        convention = self.convention(key, column.as_numbers().kind)
        if column.kind == "date":
            order = convention.orders[0] if len(convention.orders) == 1 else options.date_order
            latest = convention.latest_year or options.latest_year
            return replace(found, date_order=order, latest_year=latest)
        if column.as_numbers().kind != "number":
            return replace(found, na="missing") if convention.na == "missing" else found
        firm = convention.firm or options.decimal == convention.mark
        decimal = convention.mark if firm or convention.habit else None
        clock = convention.clock if convention.clock == times.MINUTES_SECONDS else None
        unit = HOURS if column.hours else convention.unit
        return replace(found, decimal=decimal, firm=firm, unit=unit, clock=clock)

    def convention(self, key: str, kind: Kind, fitted: Reading = _UNKNOWN) -> Convention:
        """Settle how a column is written. `fitted` is how a model's own rows were read."""
        fitted = _UNKNOWN if fitted == self._readings.get(key) else fitted
        if (key, kind, fitted) not in self._conventions:
            self._conventions[key, kind, fitted] = self._settle(key, kind, fitted)
        return self._conventions[key, kind, fitted]

    def _settle(self, key: str, kind: Kind, fitted: Reading) -> Convention:
        own, options = self.guessed(key), with_fitted(self.options, fitted)
        formatted = FRACTION if key in self.percent_formatted else ""
        if key not in self.from_text or kind == "boolean":
            doubt = "" if options.decimal else BOTH_MARKS
            return Convention(options.decimal or ".", doubt, unit=formatted)
        if kind == "text":
            numeric = own.as_numbers().kind == "number"
            mark = self.convention(key, "number", fitted).mark if numeric else "."
            return Convention(mark, na=self._na_rule(key, options, fitted))
        if kind == "date":
            found = conventions.date_convention(partial(self.samples, key), options, fitted)
            return replace(found, periods=key in self._periods)
        if own.hours or (fitted.unit == HOURS and own.kind == "text"):
            clock = times.clock_of(conventions.distinct_cells(self.samples(key)))
            return Convention(clock=fitted.clock or clock)
        marks = self._marks(key, options)
        return replace(marks.settle(options.decimal, fitted), unit=marks.unit or formatted)

    def _marks(self, key: str, options: ReadOptions) -> Marks:
        text, unit = as_text(next(self.samples(key))).drop_nulls(), ""
        if not numbers.all_simple(text):
            markers = missing_markers(options)
            text = text.filter(~text.str.strip_chars().str.to_lowercase().is_in(list(markers)))
            text = numbers.unflagged(text)
            unit = conventions.unit_of(tally(text, markers))
        return Marks(text, unit, self.plain_points, lambda: self.evidence)

    @cached_property
    def evidence(self) -> Evidence:
        """What the numbers written as text, in all columns, say about the decimal mark."""
        found = Evidence()
        for lot in self.marked_samples():
            for key, cells in lot.items():
                seen = is_text(cells) and numbers.evidence(as_text(cells))
                if (
                    seen
                    and self.guessed(key).kind == "number"
                    and not _may_be_codes(as_text(cells), seen)
                ):
                    found += seen
            if found or self.plain_points:
                break
        return found

    def _na_rule(self, key: str, options: ReadOptions, fitted: Reading) -> str:
        if options.na or "NA" in options.not_missing:
            return options.na or "level"
        if fitted.na or not self.untyped:
            return fitted.na or "level"
        return conventions.na_rule(next(self.samples(key)), self.is_quoted)

    def convert(self, column: Column, block: Block) -> Values:
        key, own = column.name, self.guessed(column.name)
        if column.kind == "number" and own.kind == "boolean":
            column = own
        convention = self.convention(key, column.kind, column.reading)
        options = with_fitted(self.options, column.reading)
        conversion = Conversion(column, convention, options, block.rows)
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
            column.name: convention
            for column in columns
            if self.column(column.name).as_numbers().kind == column.kind == "number"
            and not (convention := self.convention(column.name, "number", column.reading)).clock
            and not column.numerals
        }
        for block in blocks([column.name for column in columns], numeric):
            if len(block.rows):
                values = {column.name: self.convert(column, block) for column in columns}
                yield Batch(moved(block.rows, block.offset), values)

    def batches(self, columns: Sequence[Column]) -> Iterator[Batch]:
        fresh = {
            column: Watch(column)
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
                found += self._watches[column].findings(with_fitted(self.options, column.reading))
        return tuple(found)

    def _about(self, column: Column) -> Iterator[Finding]:
        name = column.name
        convention = self.convention(name, column.kind, column.reading)
        yield from remarks.about(column, convention)
        if name in self._merged:
            yield remarks.merged(name, sorted(self._merged[name]))
        if column.kind != "number":
            return
        if name == self.row_names:
            yield remarks.row_names(name)
        watch = self._watches.get(column)
        if watch is not None and watch.inexact and self._as_factor.get(name) == column:
            yield remarks.rounded_keys(name)
        stored_as_text = name in self.from_text and not self.untyped and self.height != 1
        if stored_as_text and not column.hours and convention.unit != "%":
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
                whole.reading(key)
                whole.convention(key, "text")
        self._blocks, self.untyped, self.plain_points = blocks, whole.untyped, whole.plain_points
        self._guessed, self._conventions = dict(whole._guessed), dict(whole._conventions)
        self._readings = dict(whole._readings)
        self.declared, self.from_text = whole.declared, set(whole.from_text)

    def blocks(self, keys: Sequence[str], numeric: Numeric) -> Iterator[Block]:
        return iter(self._blocks(keys, numeric))
