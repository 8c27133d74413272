"""A table in LaTeX, with booktabs' rules."""

from collections.abc import Iterator

from betahat.render.characters import wrap
from betahat.render.column_widths import ColumnGroup, fit_on_paper, mark_width
from betahat.render.italics import with_italics
from betahat.render.latex.escaping import ITALIC, breakable, escape
from betahat.render.tables import SaidGrid, TableCell, TableColumn

PAGE = 88  # characters across
LETTER = 0.53  # ems
LINES_ON_A_PAGE = 36


def table_lines(grid: SaidGrid, style: str) -> Iterator[str]:
    parts, scale = fit_on_paper(grid, PAGE)
    caption = grid.caption and breakable(grid.caption.text) + _mark(grid.caption.mark)
    for index, part in enumerate(parts):
        head, body = list(_head(part, style)), list(_body(part))
        first, last = index == 0 and caption, index == len(parts) - 1
        notes = list(_notes(grid, style)) if last else []
        if sum(row.count(r"\\") for row in body) <= LINES_ON_A_PAGE:
            columns = "".join(map(_column, part.grid.columns))
            yield r"\begin{block}"
            yield from [rf"\captionof{{table}}{{{caption}}}"] if first else []
            yield rf"\fitwidth{{\small\begin{{tabular}}{{{columns}}}"
            yield from (*head, *body, r"\bottomrule", r"\end{tabular}}", *notes, r"\end{block}")
            continue
        # Fixed widths, so that the first run of LaTeX already lines the columns up.
        columns = "".join(
            f"w{{{'lr'[column.numeric]}}}{{{width * LETTER:.1f}em}}"
            for column, width in zip(part.grid.columns, part.widths, strict=True)
        )
        size = rf"\fontsize{{{10 * scale:.1f}}}{{{12 * scale:.1f}}}\selectfont"
        yield rf"{{{size}\setlength{{\tabcolsep}}{{0.5em}}"
        yield rf"\begin{{longtable}}[l]{{{columns}}}"
        yield from [rf"\caption{{{caption}}} \\"] if first else []
        yield from (*head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot")
        yield from (*body, r"\end{longtable}}")
        # A longtable counts itself even without a caption.
        yield from [] if first else [r"\addtocounter{table}{-1}"]
        yield from notes


def _column(column: TableColumn) -> str:
    """Return the column's specifier, with room for marks to the right of its numbers."""
    room = mark_width(column) * 0.4
    return rf"r@{{\hspace{{\dimexpr2\tabcolsep+{room:.1f}em}}}}" if room else "lr"[column.numeric]


def _mark(mark: str) -> str:
    return rf"\textsuperscript{{{escape(mark)}}}" if mark else ""


def _lines(entry: TableCell, width: int, place: str, align: str, style: str = "") -> str:
    lines = [with_italics(line, style, escape, ITALIC) for line in wrap(entry.text, width)]
    lines[-1] += _mark(entry.mark)
    joined = r"\\ ".join(lines)
    return joined if len(lines) == 1 else rf"\lines{{{place}}}{{{align}}}{{{joined}}}"


def _head(part: ColumnGroup, style: str) -> Iterator[str]:
    grid = part.grid
    yield r"\toprule"
    if grid.has_spans:
        spans = list(grid.spans())
        yield _row([_span(text, places, part) for text, places in spans])
        yield " ".join(rf"\cmidrule(lr){{{at.start + 1}-{at.stop}}}" for text, at in spans if text)
    if grid.has_header:
        columns = zip(grid.columns, part.widths, strict=True)
        yield _row([_lines(c.header, width, "b", "lr"[c.numeric], style) for c, width in columns])
        yield r"\midrule"


def _span(text: str, places: range, part: ColumnGroup) -> str:
    lines = _lines(TableCell(text), part.across(places), "b", "c")
    return rf"\multicolumn{{{len(places)}}}{{c}}{{{lines}}}" if lines else ""


def _body(part: ColumnGroup) -> Iterator[str]:
    for index, entries in enumerate(part.grid.rows):
        if index in part.grid.rules:
            yield r"\midrule"
        cells = zip(entries, part.widths, part.grid.columns, strict=True)
        yield _row([_cell(entry, width, column.numeric) for entry, width, column in cells])


def _cell(entry: TableCell, width: int, numeric: bool) -> str:
    if not (numeric and entry.unbreakable):
        return _lines(entry, width, "t", "lr"[numeric])
    hanging = rf"\rlap{{{_mark(entry.mark)}}}" if entry.mark else ""
    return escape(entry.text.replace("-", "−")).replace(r"\ensuremath{-}", "$-$") + hanging


def _row(cells: list[str]) -> str:
    # After a rule, booktabs would take an opening parenthesis for an option.
    return "{}" * cells[0].startswith("(") + " & ".join(cells) + r" \\"


def _notes(grid: SaidGrid, style: str) -> Iterator[str]:
    label = grid.note_label and ITALIC % escape(grid.note_label)
    for note in grid.notes:
        lead = _mark(note.mark) or label
        text = with_italics(note.text, style, breakable, ITALIC)
        yield rf"\tablenote{{{f'{lead} {text}'.strip()}}}"
