"""A table in the terminal."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from betahat.render.characters import RAISED, cells, pad, wrap
from betahat.render.column_widths import ColumnGroup, fit, mark_width
from betahat.render.tables import SaidGrid, TableCell, TableColumn

Spell = Callable[[str], str]


def raised(mark: str) -> str:
    if all(character in RAISED or character in "*†‡," for character in mark):
        return "".join(RAISED.get(character, character) for character in mark)
    return f"({mark})"


def table_lines(grid: SaidGrid, width: int, spell: Spell, *, framed: bool) -> list[str]:
    lines: list[str] = []
    spelt = replace(grid, columns=[_spelt(column, spell) for column in grid.columns])
    for part in fit(spelt, width):
        rule = spell("─") * part.width
        lines += [""] * bool(lines) + [rule] * framed
        if part.grid.has_header:
            lines += [*_header_lines(part, spell("─")), rule]
        lines += [*_body_lines(part, rule), *[rule] * framed]
    return [line.rstrip() for line in lines]


def _spelt(column: TableColumn, spell: Spell) -> TableColumn:
    header, *entries = (
        replace(entry, text=spell(entry.text), mark=spell(raised(entry.mark)))
        for entry in (column.header, *column.entries)
    )
    span = column.span and (column.span[0], spell(column.span[1]))
    return TableColumn(header, entries, column.numeric, span)


def _header_lines(part: ColumnGroup, stroke: str) -> list[str]:
    stacks = []
    for title, places in part.grid.spans():
        width = part.across(places)
        if title and cells(title) + 4 <= width:
            title = f"{f' {title} ':{stroke}^{width - cells(title) + len(title)}}"
        above = [pad(line, width, "^") for line in wrap(title, width) if line]
        headers = [_header(part.grid.columns[at], part.widths[at]) for at in places]
        stacks.append(above + _side_by_side(headers, part.gap, bottom=True))
    return _side_by_side(stacks, part.gap, bottom=True)


def _header(column: TableColumn, width: int) -> list[str]:
    lines = wrap(column.header.text + column.header.mark, width)
    inner = max(width - mark_width(column), *map(cells, lines))
    return [pad(pad(line, inner, "<>"[column.numeric]), width) for line in lines]


def _body_lines(part: ColumnGroup, rule: str) -> Iterator[str]:
    shapes = [
        (width, mark_width(column), column.numeric)
        for column, width in zip(part.grid.columns, part.widths, strict=True)
    ]
    for index, entries in enumerate(part.grid.rows):
        if index in part.grid.rules:
            yield rule
        stacks = [_cell(entry, *shape) for entry, shape in zip(entries, shapes, strict=True)]
        yield from _side_by_side(stacks, part.gap, bottom=False)


def _cell(entry: TableCell, width: int, marks: int, numeric: bool) -> list[str]:
    if not numeric:
        first, *rest = wrap(entry.text + entry.mark, width)
        # An indent shows that a wrapped name is not the next row, if it costs no further line.
        indent = " " * all(cells(line) < width for line in rest)
        return [pad(line, width) for line in (first, *(indent + line for line in rest))]
    *lines, last = (pad(line, width - marks, ">") for line in wrap(entry.text, width - marks))
    return [pad(line, width) for line in (*lines, last + entry.mark)]


def _side_by_side(stacks: Sequence[list[str]], gap: int, *, bottom: bool) -> list[str]:
    height = max(map(len, stacks))
    filled = []
    for stack in stacks:
        blanks = [" " * cells(stack[0])] * (height - len(stack))
        filled.append(blanks + stack if bottom else stack + blanks)
    return [(" " * gap).join(line) for line in zip(*filled, strict=True)]
