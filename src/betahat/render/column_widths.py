"""Fitting a table to a page, in character widths: wrap its words, tighten it, then split it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from betahat.render.characters import cells, wrap
from betahat.render.tables import SaidGrid, TableCell, TableColumn

ROOMY_TEXT, NARROW_TEXT, LONGEST_HEADER_WORD = 20, 12, 16
SMALLEST_TYPE = 0.72


@dataclass(frozen=True)
class ColumnGroup:
    """Some of a table's columns, with the width of each and the gap between them."""

    grid: SaidGrid
    widths: Sequence[int]
    gap: int

    @property
    def width(self) -> int:
        return self.across(range(len(self.widths)))

    def across(self, columns: range) -> int:
        return sum(self.widths[at] + self.gap for at in columns) - self.gap


def fit(grid: SaidGrid, width: int, *, least_gap: int = 1) -> list[ColumnGroup]:
    """Return the whole table if it can be made to fit, else parts that each repeat the stub."""
    for gap, text in ((2, ROOMY_TEXT), (least_gap, ROOMY_TEXT), (least_gap, NARROW_TEXT)):
        if (part := _squeezed(grid, width, gap, text)).width <= width:
            return [part]
    if len(grid.columns) <= grid.stub + 1:
        return [part]
    return [fitted for piece in _split(grid, width) for fitted in fit(piece, width, least_gap=2)]


def fit_on_paper(grid: SaidGrid, width: int) -> tuple[list[ColumnGroup], float]:
    """The parts and a scale for the type: on paper, smaller type is better than a split."""
    for room in range(width, int(width / SMALLEST_TYPE) + 1, 4):
        if (part := _squeezed(grid, room, 2, NARROW_TEXT)).width <= room:
            return [part], min(1, width / part.width)
    return fit(grid, width, least_gap=2), 1


def mark_width(column: TableColumn) -> int:
    """Return the room for marks, which hang right of numbers so that digits stay in line."""
    return max((cells(entry.mark) for entry in column.entries), default=0) * column.numeric


def _split(grid: SaidGrid, width: int) -> list[SaidGrid]:
    def with_stub(columns: Sequence[TableColumn]) -> SaidGrid:
        return replace(grid, columns=[*grid.columns[: grid.stub], *columns])

    def fits(columns: Sequence[TableColumn]) -> bool:
        return _squeezed(with_stub(columns), width, 2, ROOMY_TEXT).width <= width

    pieces: list[list[TableColumn]] = [[]]
    for _, places in grid.spans():
        spanned = [grid.columns[at] for at in places if at >= grid.stub]
        for group in [spanned] if fits(spanned) else [[column] for column in spanned]:
            if pieces[-1] and not fits([*pieces[-1], *group]):
                pieces.append([])
            pieces[-1] += group
    return [with_stub(piece) for piece in pieces]


def _squeezed(grid: SaidGrid, width: int, gap: int, text: int) -> ColumnGroup:
    bodies = [_body_width(column) for column in grid.columns]
    widths = [
        max(body, _size(column.header), 1)
        for column, body in zip(grid.columns, bodies, strict=True)
    ]
    floors = [_floor(column, text) for column in grid.columns]
    part = ColumnGroup(grid, widths, gap)
    for title, places in grid.spans():
        for sizes, needed in ((widths, min(cells(title), 30)), (floors, _two_lines(title))):
            for extra in range(needed - replace(part, widths=sizes).across(places)):
                sizes[places[extra % len(places)]] += 1
    # Headers wrap before the names in the body do.
    for limits in (list(map(max, floors, bodies)), floors):
        excess = part.width - width
        while excess > 0:
            widest = max(range(len(widths)), key=lambda at: widths[at] - limits[at])
            if widths[widest] <= limits[widest]:
                break
            widths[widest] -= 1
            excess -= 1
    # A wrapped header may need less than it was left.
    for at, column in enumerate(grid.columns):
        if column.span is None and widths[at] > bodies[at]:
            lines = wrap(column.header.text + column.header.mark, widths[at])
            widths[at] = max(floors[at], bodies[at], *map(cells, lines))
    return part


def _two_lines(title: str) -> int:
    least = _longest_word(title)
    return next((width for width in range(least, 20) if len(wrap(title, width)) <= 2), 20)


def _size(entry: TableCell) -> int:
    return cells(entry.text + entry.mark)


def _longest_word(text: str) -> int:
    return min(max(map(cells, text.split(" "))), LONGEST_HEADER_WORD)


def _body_width(column: TableColumn) -> int:
    if column.numeric:
        return max((cells(entry.text) for entry in column.entries), default=0) + mark_width(column)
    return max(map(_size, column.entries), default=0)


def _floor(column: TableColumn, text: int) -> int:
    numbers = (cells(entry.text) for entry in column.entries if entry.unbreakable)
    return max(
        max(numbers, default=0) + mark_width(column),
        min(_body_width(column), text),
        _longest_word(column.header.text + column.header.mark),
        1,
    )
