"""Writing rows of results, one frame after another."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from betahat import files
from betahat.language import msg
from betahat.problems import WriteError
from betahat.table.base import Column, Source
from betahat.table.cells import FOR_PYARROW, as_text
from betahat.table.frames import batch_rows, gathered
from betahat.table.names import distinct

EXTENSIONS = files.ROW_EXTENSIONS
SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384
_SLICE_CELLS = 1 << 18
_FORMULA = r"^\s*[=@]|^[\t\r]|^\s*[+-].*[^-+0-9.,%\s]|^\s*[+-].*[0-9%]\s*[-+]"
_SPSS_WORDS = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}


def check_extension(path: files.PathLike) -> str:
    extension = Path(path).suffix.lower()
    if extension not in EXTENSIONS:
        raise WriteError(
            msg(
                "Rows cannot be written to {path}. The extensions for rows are {extensions}.",
                path=str(path),
                extensions=EXTENSIONS,
            )
        )
    return extension


def write_frames(
    frames: Iterable[pl.DataFrame],
    path: files.PathLike,
    source: Source,
    columns: Mapping[str, Column] | None = None,
) -> None:
    """`columns` give a .sav its labels."""
    extension = check_extension(path)
    with files.replacing(path, source.paths) as draft:
        if extension == ".parquet":
            _write_parquet(frames, draft)
        elif extension == ".xlsx":
            _write_workbook(frames, draft)
        elif extension == ".sav":
            _write_sav(frames, draft, columns or {})
        else:
            separator = "\t" if extension == ".tsv" else source.separator
            with draft.open("wb") as file:
                for index, part in enumerate(_csv_parts(frames, separator, source.decimal)):
                    # Without the mark, Excel takes a semicolon file's accents for Windows-1252.
                    marked = index == 0 and separator == ";" and not part.isascii()
                    file.write(part.encode("utf-8-sig" if marked else "utf-8"))


def write_csv(frames: Iterable[pl.DataFrame], stream: TextIO, source: Source) -> None:
    stream.writelines(_csv_parts(frames, source.separator, source.decimal))


def _flat(series: pl.Series) -> pl.Series:
    """Only numbers, truth values, dates and text, with null for NaN."""
    dtype = series.dtype
    if isinstance(dtype, pl.Datetime):
        return series.dt.replace_time_zone(None)
    if dtype.is_float():
        return series.fill_nan(None)
    return series if dtype.is_numeric() or dtype in (pl.Boolean, pl.Date) else as_text(series)


def _inert(series: pl.Series) -> pl.Series:
    """An apostrophe before any text that a spreadsheet would run as a formula."""
    if series.dtype != pl.String:
        return series
    risky = series.str.contains(_FORMULA).fill_null(False)
    return ("'" + series).zip_with(risky, series) if risky.any() else series


def _csv_parts(frames: Iterable[pl.DataFrame], separator: str, decimal: str) -> Iterator[str]:
    for index, frame in enumerate(frames):
        names = distinct(_inert(pl.Series(frame.columns, dtype=pl.String)).to_list())
        frame = pl.DataFrame(dict(zip(names, map(_inert, map(_flat, frame)), strict=True)))
        step = max(1, _SLICE_CELLS // max(1, frame.width))
        for start in range(0, frame.height or 1, step):
            yield frame.slice(start, step).write_csv(
                include_header=index == start == 0,
                separator=separator,
                decimal_comma=decimal == ",",
                datetime_format="%Y-%m-%d %H:%M:%S%.f",
            )


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Through pyarrow, as polars' sink queues hundreds of megabytes."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    rest = iter(frames)
    first = next(rest, pl.DataFrame()).cast(FOR_PYARROW)
    schema = first.to_arrow().schema
    # A dictionary saves nothing on measurements, and takes long to find that out.
    repeating = [name for name, dtype in first.schema.items() if not dtype.is_float()]
    options = {"compression": "snappy", "use_dictionary": repeating}
    with path.open("wb") as file, ParquetWriter(file, schema, **options) as writer:
        tables = (frame.cast(first.schema).to_arrow() for frame in chain([first], rest))
        for lot in gathered(tables, batch_rows(first.width) // 2):
            writer.write_table(pa.concat_tables(lot))
            lot.clear()
            pa.default_memory_pool().release_unused()


def _write_workbook(frames: Iterable[pl.DataFrame], path: Path) -> None:
    from xlsxwriter.exceptions import FileCreateError

    kept, height = [], 0
    for frame in frames:
        kept.append(frame)
        height += frame.height
        if height > SHEET_ROWS or frame.width > SHEET_COLUMNS:
            raise WriteError(
                msg(
                    "A sheet holds at most {rows:count} rows and {columns:count} columns. Write "
                    "to .csv or .parquet instead.",
                    rows=SHEET_ROWS,
                    columns=SHEET_COLUMNS,
                )
            )
    content = io.BytesIO()  # an archive that fails on the disk complains again when collected
    try:
        _fill_workbook(kept, content)
    except FileCreateError as error:
        raise OSError(str(error)) from error
    path.write_bytes(content.getbuffer())


def _fill_workbook(kept: list[pl.DataFrame], content: io.BytesIO) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(content, {"constant_memory": True, "use_zip64": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        formats = {
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        sheet.freeze_panes(1, 0)
        for position, (name, dtype) in enumerate(kept[0].schema.items() if kept else ()):
            sheet.set_column(position, position, max(19 if dtype.is_temporal() else 12, len(name)))
            sheet.write_string(0, position, name, bold)
        flat = (pl.DataFrame(list(map(_flat, frame))) for frame in kept)
        for row, values in enumerate(chain.from_iterable(f.iter_rows() for f in flat), 1):
            for position, value in enumerate(values):
                if value is not None:
                    _write_cell(sheet, row, position, value, formats)


def _write_cell(sheet: Any, row: int, position: int, value: Any, formats: dict[Any, Any]) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, position, value)
    elif isinstance(value, date) and value.year > 1900:
        sheet.write_datetime(row, position, value, formats[type(value)])
    elif isinstance(value, str | date) or not math.isfinite(value):
        sheet.write_string(row, position, str(value))
    elif isinstance(value, int) and abs(value) >= 10**15:
        sheet.write_string(row, position, str(value))  # a spreadsheet would round it
    else:
        sheet.write_number(row, position, value)


def _spss_names(names: Iterable[str]) -> list[str]:
    taken, result = set(_SPSS_WORDS), []
    for name in names:
        stem = re.sub(r"(?:[^\w.]|[²³¹½¼¾_])+", "_", name).strip("_.")
        stem = (stem if stem[:1].isalpha() else f"v{stem}").encode()[:58].decode(errors="ignore")
        candidate, count = stem, 1
        while candidate.lower() in taken:
            count += 1
            candidate = f"{stem}_{count}"
        taken.add(candidate.lower())
        result.append(candidate)
    return result


def _write_sav(frames: Iterable[pl.DataFrame], path: Path, columns: Mapping[str, Column]) -> None:
    import pyreadstat

    frame = pl.concat(list(frames) or [pl.DataFrame()], how="vertical_relaxed")
    cells, labels, value_labels, measures = [], {}, {}, {}
    for series, name in zip(map(_flat, frame), _spss_names(frame.columns), strict=True):
        column = columns.get(series.name, Column(series.name, "text"))
        labels[name] = column.label or (None if name == series.name else series.name)
        if series.dtype.is_numeric() or series.dtype == pl.Boolean:
            series = series.cast(pl.Float64)
            measures[name] = "nominal" if column.categorical else "scale"
            if column.value_labels:
                value_labels[name] = dict(column.value_labels)
        cells.append((series.fill_null("") if series.dtype == pl.String else series).alias(name))
    try:
        pyreadstat.write_sav(
            pl.DataFrame(cells),
            path,
            column_labels=labels,
            variable_value_labels=value_labels,
            variable_measure=measures,
            row_compress=True,
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(str(error)) from error
