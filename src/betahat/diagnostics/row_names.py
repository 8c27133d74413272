"""What to call a row: its --id, or else its number in the source."""

from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np

from betahat.language import Number, Text, msg
from betahat.model.fitting import FitWithRows
from betahat.table.base import Column, Labels, Values


def row_ids(fitted: FitWithRows, rows: Iterable[int]) -> dict[int, Text]:
    """Return the ids that these rows have, reading only that column and only as far as needed."""
    table, wanted = fitted.sample.table, np.array(sorted(set(rows)), np.intp)
    name = table.row_names if fitted.settings.id is None else fitted.settings.id
    found: dict[int, Text] = {}
    if name is None or not len(wanted):
        return found
    column, waiting = table.column_as_factor(name), len(wanted)
    for batch in table.batches([column]):
        numbers = batch.row_numbers
        for place in np.flatnonzero(np.isin(numbers, wanted)).tolist():
            waiting -= 1
            if (text := _cell(column, batch.columns[name], place)) is not None:
                found[int(numbers[place])] = text
        if not waiting:
            break
    return found


def row_names(fitted: FitWithRows, rows: Iterable[int]) -> dict[int, Text]:
    """Name the rows as a sentence does: "row 7", or "minister (row 7)"."""
    rows = list(rows)
    ids = row_ids(fitted, rows)
    return {
        row: msg("{name} (row {row})", name=ids[row], row=row)
        if row in ids
        else msg("row {row}", row=row)
        for row in rows
    }


def _cell(column: Column, values: Values, place: int) -> Text | None:
    if isinstance(values, Labels):
        code = int(values.codes[place])
        return None if code < 0 else values.levels[code]
    value = float(values[place])
    if not np.isfinite(value):
        return None
    if column.kind == "date":
        return (date(1970, 1, 1) + timedelta(value)).isoformat()
    # Twelve digits are all that a number shows, and an id needs every one.
    written = f"{value:.0f}" if value.is_integer() and abs(value) >= 1e12 else Number(value, "data")
    return dict(column.value_labels).get(value, written)
