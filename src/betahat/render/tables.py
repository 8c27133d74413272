"""A grid put into words, with the decisions that every format shares."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from betahat.document.blocks import Cell, Grid, Marked
from betahat.language import Number, Voice
from betahat.render.wording import NOTE, say

_NUMERAL = re.compile(r"[<>\[( ]*[-−–.,\d][-−–.,;\d\se%)\]]*")


@dataclass(frozen=True)
class TableCell:
    text: str = ""
    mark: str = ""
    number: Number | None = None

    @property
    def unbreakable(self) -> bool:
        return self.number is not None or _NUMERAL.fullmatch(self.text) is not None


@dataclass(frozen=True)
class TableColumn:
    header: TableCell
    entries: Sequence[TableCell]
    numeric: bool
    span: tuple[int, str] | None  # which span is above it, and its text


@dataclass(frozen=True)
class SaidGrid:
    """A table with its cells translated and formatted, held by column."""

    caption: TableCell | None
    columns: Sequence[TableColumn]
    stub: int
    rules: frozenset[int]
    notes: Sequence[TableCell]
    note_label: str  # opens the unmarked note, in a style that has just one

    @property
    def rows(self) -> list[tuple[TableCell, ...]]:
        return list(zip(*(column.entries for column in self.columns), strict=True))

    @property
    def has_header(self) -> bool:
        return self.has_spans or any(column.header.text for column in self.columns)

    @property
    def has_spans(self) -> bool:
        return any(column.span for column in self.columns)

    def spans(self) -> Iterator[tuple[str, range]]:
        """Each span's text with its columns. A bare column comes alone, with no text."""
        for span, group in groupby(range(len(self.columns)), lambda at: self.columns[at].span):
            places = list(group)
            if span is None:
                yield from (("", range(at, at + 1)) for at in places)
            else:
                yield span[1], range(places[0], places[-1] + 1)


def said(grid: Grid, voice: Voice, style: str = "modern") -> SaidGrid:
    count = max(len(cells) for cells in (grid.header, *grid.rows))
    above = [
        (index, text) if (text := say(span.text, voice)) else None
        for index, span in enumerate(grid.spans)
        for _ in range(span.width)
    ]
    columns = []
    for at in range(count):
        header, *entries = (
            _entry(cells[at] if at < len(cells) else None, voice)
            for cells in (grid.header, *grid.rows)
        )
        numeric = at >= grid.stub and _is_numeric(entries)
        over = above[at] if at < len(above) else None
        columns.append(TableColumn(header, entries, numeric, over))
    notes = [_entry(note, voice) for note in grid.notes]
    return SaidGrid(
        None if grid.caption is None else _entry(grid.caption, voice),
        columns,
        min(grid.stub, count),
        frozenset(grid.rules) - {0},
        _run_together(notes) if style == "apa" else notes,
        say(NOTE, voice) if style == "apa" else "",
    )


def _run_together(notes: Sequence[TableCell]) -> list[TableCell]:
    """Join the unmarked notes into APA's general note, which comes first."""
    general = " ".join(note.text for note in notes if not note.mark)
    return [TableCell(general)] * bool(general) + [note for note in notes if note.mark]


def _is_numeric(entries: Sequence[TableCell]) -> bool:
    if any(entry.number for entry in entries):
        return True
    filled = [entry for entry in entries if entry.text]
    return bool(filled) and all(entry.unbreakable for entry in filled)


def _entry(cell: Cell, voice: Voice) -> TableCell:
    if cell is None:
        return TableCell()
    text, mark = (cell.text, say(cell.mark, voice)) if isinstance(cell, Marked) else (cell, "")
    return TableCell(say(text, voice), mark, text if isinstance(text, Number) else None)
