"""Reading cells as the kind asked for, and refusing those that cannot be read so."""

from dataclasses import dataclass, field
from itertools import compress, count

import numpy as np
import polars as pl

from betahat.arrays import Floats, Ints, Mask
from betahat.language import msg
from betahat.lazy import cached_property
from betahat.problems import AmbiguousError, DataError, Remedy
from betahat.table import dates, numbers, times
from betahat.table.base import Column, Labels, ReadOptions, Values
from betahat.table.cells import (
    ERROR,
    EXACT,
    TRUTH,
    Cells,
    as_labels,
    as_series,
    as_text,
    is_text,
    missing_markers,
    plain_levels,
    tidy,
)
from betahat.table.names import fold

LONGEST_CELL = 60


@dataclass(frozen=True)
class Convention:
    """How one column's text is written."""

    mark: str = "."
    doubt: str = ""  # the marks for which nothing settles a cell such as 1.200
    unit: str = ""
    orders: tuple[str, ...] = dates.ORDERS[:2]  # several where nothing settles it
    na: str = "level"  # or "missing", "missing unless quoted", "unknown"


def code_values(codes: tuple[str, ...], mark: str) -> list[float]:
    """Those of the user's codes that are numbers."""
    readings = ((numbers.read_number(c, mark), numbers.read_number(c, ".")) for c in codes)
    return [value for own, plain in readings if (value := own or plain) is not None]


def _shown(cell: str) -> str:
    text = "".join(c if c.isprintable() else " " for c in tidy(cell))
    return text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "…"


@dataclass(frozen=True)
class Conversion:
    column: Column  # as asked for
    convention: Convention
    options: ReadOptions
    rows: Ints | range
    merged: list[str] = field(default_factory=list)  # levels met with and without stray spaces

    def read(self, cells: Cells) -> Values:
        if self.column.kind == "text":
            return self._labels(cells)
        if not is_text(cells):
            values = self._stored(cells)
        elif self.column.kind == "date":
            values = self._dates(as_text(cells))
        elif self.column.kind == "boolean":
            values = self._truths(as_text(cells))
        else:
            values = self._numbers(as_text(cells))
        if self.column.kind == "number" and self._codes:
            codes = np.array(self._codes, np.float32 if self.column.single_precision else float)
            values = np.where(np.isin(values, codes), np.nan, values)
        return values

    @cached_property
    def _codes(self) -> list[float]:
        """The numbers that count as missing, given by value or by label."""
        named = set(map(fold, self.options.missing))
        labelled = [code for code, label in self.column.value_labels if fold(label) in named]
        return code_values(self.options.missing, self.convention.mark) + labelled

    def _stored(self, cells: Cells) -> Floats:
        timed = times.is_stored_time(cells)
        dated = isinstance(cells, pl.Series) and cells.dtype.is_temporal() and not timed
        if isinstance(cells, pl.Series) and cells.dtype == pl.Float64:
            values = cells.to_numpy()  # even a cast that changes nothing runs a query
        elif timed:
            values = times.stored_hours(as_series(cells))
        elif isinstance(cells, pl.Series):
            values = dates.stored_days(cells) if dated else cells.cast(pl.Float64).to_numpy()
        else:
            values = np.asarray(cells, dtype=np.float64)
        if dated != (self.column.kind == "date") or (timed and not self.column.hours):
            self._refuse(cells, ~np.isnan(values))
        elif self.column.kind == "boolean":
            self._refuse(cells, ~np.isnan(values) & (values != 0) & (values != 1))
        return values

    def _numbers(self, text: pl.Series) -> Floats:
        mark, doubt = self.convention.mark, self.convention.doubt
        values = numbers.read_numbers(text, mark)
        if self.column.value_labels:
            codes = {fold(label): code for code, label in self.column.value_labels}
            values = np.where(np.isnan(values), self._looked_up(text, codes), values)
        if doubt and (unsure := self._present(text, numbers.two_readings(text, doubt))).any():
            raise self._two_numbers(text, int(unsure.argmax()))
        if self.column.hours:
            return self._hours(text, values)
        self._refuse(text, self._present(text, np.isnan(values)))
        if self.convention.unit or text.str.contains("[^-+0-9.,eE ]").any():
            self._check_units(text, values)
        return values

    def _hours(self, text: pl.Series, bare: Floats) -> Floats:
        """Read times. Bare numbers are hours too, unless they stand among times."""
        hours = times.read_hours(text, self.convention.unit)
        if np.isnan(hours).all() and not self.convention.unit:
            self._check_units(text, bare)
        else:
            self._refuse_unit(text, (np.abs(bare) > 0) & ~np.isin(bare, self._codes))
        values = np.where(np.isnan(hours), bare, hours)
        if self.options.missing:
            values[~self._present(text, np.isfinite(values))] = np.nan
        self._refuse(text, self._present(text, np.isnan(values)))
        return values

    def _check_units(self, text: pl.Series, values: Floats) -> None:
        units = numbers.units(text)
        usual = self.convention.unit or next(iter(units.filter(units != "")), "")
        odd = (units != usual) & ((units != "") | (usual == "%"))
        mixed = self._present(text, odd.to_numpy() & (np.abs(values) > 0))
        if self._codes:
            mixed &= ~np.isin(values, self._codes)
        if usual == "%" and not self.convention.unit:
            mixed = self._present(text, (units == "%").to_numpy())
        self._refuse_unit(text, mixed)

    def _refuse_unit(self, text: pl.Series, odd: Mask) -> None:
        if (odd := self._present(text, odd)).any():
            at = int(odd.argmax())
            raise DataError(
                msg(
                    "Column {name} has “{value}” in row {row}, in another unit than the other "
                    "cells. Write them all in one unit.",
                    **self._place(text, at),
                )
            )

    def _truths(self, text: pl.Series) -> Floats:
        values = self._looked_up(text, TRUTH | {"1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0})
        self._refuse(text, self._present(text, np.isnan(values)))
        return values

    def _dates(self, text: pl.Series) -> Floats:
        orders = self.convention.orders
        values, *others = (dates.read_dates(text, order) for order in orders)
        if self.options.missing:
            values[~self._present(text, np.isfinite(values))] = np.nan
        for other in others:
            if (differ := np.abs(values - other) > 0).any():
                raise self._two_dates(text, int(differ.argmax()), values, other)
        self._refuse(text, self._present(text, np.isnan(values)))
        return values

    def _labels(self, cells: Cells) -> Labels:
        raw = as_labels(cells)
        missing = {"", *map(tidy, self.options.missing)}
        plain = plain_levels(raw.levels, {"NA", *missing})
        if plain.all():
            return raw
        positions = dict(zip(compress(raw.levels, plain.tolist()), count()))
        moves = np.append(np.where(plain, np.cumsum(plain) - 1, -1), -1)
        for code in np.flatnonzero(~plain).tolist():
            level = tidy(raw.levels[code])
            if level in missing or (level == "NA" and self._na_is_missing(raw, code)):
                continue
            if ERROR.fullmatch(level) and level not in self.options.not_missing:
                self._refuse(raw, raw.codes == code)
            if level in positions and level != "NA" and not numbers.is_number(level):
                self.merged.append(level)
            moves[code] = positions.setdefault(level, len(positions))
        same = np.array_equal(moves[:-1], np.arange(len(raw.levels)))
        return Labels(raw.codes if same else moves[raw.codes], list(positions))

    def _na_is_missing(self, raw: Labels, code: int) -> bool:
        rule, quoted = self.convention.na, raw.levels[code].startswith(EXACT)
        if rule != "unknown":
            return rule == "missing" or (rule == "missing unless quoted" and not quoted)
        if quoted or "NA" in self.column.levels:
            return False
        raise AmbiguousError(
            msg(
                "Column {name} has “{value}” in row {row}, among codes of the same shape: it may "
                "be one of them, or a missing value. Say which with --not-missing NA or "
                "--missing NA.",
                **self._place(raw, int((raw.codes == code).argmax())),
            )
        ).settled_by("na", "level", "missing")

    @staticmethod
    def _looked_up(text: pl.Series, meanings: dict[str, float]) -> Floats:
        labels = as_labels(text)
        found = [meanings.get(fold(tidy(level)), np.nan) for level in labels.levels]
        return np.array([*found, np.nan])[labels.codes]

    def _present(self, text: pl.Series, among: Mask) -> Mask:
        """Those of the cells `among` that are neither empty nor a marker of a missing value."""
        if not among.any():
            return among
        labels, markers = as_labels(text.filter(among)), missing_markers(self.options)
        present = among.copy()
        kept = [tidy(level).lower() not in markers for level in labels.levels]
        present[among] = np.array([*kept, False])[labels.codes]
        return present

    def _place(self, cells: Cells, at: int) -> dict[str, object]:
        value = _shown(as_text(as_series(cells).slice(at, 1))[0] or "")
        return {"name": self.column.name, "value": value, "row": int(self.rows[at])}

    def _refuse(self, cells: Cells, stray: Mask) -> None:
        if stray.any():
            raise self._about_stray(self._place(cells, int(stray.argmax())))

    def _about_stray(self, place: dict[str, object]) -> DataError:
        value = str(place["value"])
        mend = msg('Correct the cell, or count it as missing with --missing "{value}".', **place)
        remedies = [Remedy(options=(("missing", value),))]
        if ERROR.fullmatch(value):
            cause = msg("Column {name} has the spreadsheet error {value} in row {row}.", **place)
            return DataError(cause, mend, remedies=remedies)
        if self.column.kind == "boolean":
            cause = msg("Column {name} has “{value}” in row {row}, not true or false.", **place)
            return DataError(cause, mend, remedies=remedies)
        as_factor = msg("If the column holds categories, write C({name}).", **place)
        if self.column.kind == "date":
            cause = msg("Column {name} has “{value}” in row {row}, which is not a date.", **place)
            return DataError(cause, mend, as_factor, remedies=remedies)
        if numbers.is_number(value):
            cause = msg(
                "Column {name} has “{value}” in row {row}, but the decimal mark of the data is "
                "“{mark}”. Correct the cell, or name the mark with --decimal.",
                mark=self.convention.mark,
                **place,
            )
            return DataError(cause)
        cause = msg("Column {name} has “{value}” in row {row}, which is not a number.", **place)
        return DataError(cause, mend, as_factor, remedies=remedies)

    def _two_numbers(self, text: pl.Series, at: int) -> AmbiguousError:
        return AmbiguousError(
            msg(
                "Column {name} has “{value}” in row {row}, and nothing settles how to read it: "
                "it is {point:data} with --decimal . and {comma:data} with --decimal ,",
                point=numbers.read_number(text[at], "."),
                comma=numbers.read_number(text[at], ","),
                **self._place(text, at),
            )
        ).settled_by("decimal", ".", ",")

    def _two_dates(self, text: pl.Series, at: int, *readings: Floats) -> AmbiguousError:
        first, second = (str(np.datetime64(int(days[at] // 1), "D")) for days in readings)
        return AmbiguousError(
            msg(
                "Column {name} has the date “{value}” in row {row}, which may be {first} or "
                "{second}. Give the order of day, month and year with --date-order dmy, mdy "
                "or ymd.",
                first=first,
                second=second,
                **self._place(text, at),
            )
        ).settled_by("date_order", *self.convention.orders)
