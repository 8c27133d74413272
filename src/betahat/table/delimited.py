"""CSV, TSV and space-aligned text. A small file is kept; a large one is read again each pass."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from betahat.language import Message, msg
from betahat.table import records, remarks
from betahat.table.base import Batch, Column, ReadOptions, Source
from betahat.table.cells import Block, Cells, as_frame
from betahat.table.chunks import CHUNK_BYTES, Stretch
from betahat.table.footer import PROBED_COLUMNS, TAIL_ROWS, Footer
from betahat.table.header import Header, Row, find_header
from betahat.table.numbers import is_number
from betahat.table.reader import Blocks, Numeric, Reader
from betahat.table.scanning import count
from betahat.table.sheet import Grid, SheetTable, top_rows, transposed, unnamed_first
from betahat.table.stamp import Stamp
from betahat.table.subtotals import Lot, refuse_subtotals
from betahat.table.text import TextFile

HEAD_BYTES = 128 << 10
KEPT_BYTES = 32 << 20  # up to here, a pass keeps its values for the next
_TRAILING = b"\r\n \x1a"


def open_delimited(stamp: Stamp, source: Source, options: ReadOptions) -> Reader:
    file = TextFile(stamp, options.encoding)
    size = -1 if options.transpose else HEAD_BYTES
    text, complete = file.start(size)
    while not complete and len(records.split_lines(text)) <= top_rows(options) + 2 * TAIL_ROWS:
        size *= 4
        text, complete = file.start(size)
    if not complete:
        head = next(file.chunks(0, file.plain().stat().st_size, len(text) * 9 // 10))
        text = file.text_of(head)
    text, hinted = records.without_hint(text.rstrip("\x1a"))
    given = options.separator or hinted
    separator = records.named_separator(given) if given else records.guess_separator(text)
    details = [records.describe_separator(separator)] if separator else []
    rows = records.parse(text, separator or ";")
    if not rows:
        raise remarks.empty(source.name)
    if options.transpose:
        rows = transposed(rows, options)
        options = replace(options, header_row=rows[0].number)
    header, width = _fields(rows, separator, options)
    source = replace(source, separator=separator or ";", typed=True)

    table: Reader
    if complete:
        body = rows[header.start :]
        table = SheetTable(Grid.of(body, width.named), header, source, options)
        table.quoted_in = text
        width.check(body[: table.height], rows[-1].number)
    else:
        table = _LargeTable(file, head, rows, header, width, source, options)
    table.plain_points = separator == ","
    details.append(msg("one variable a row") if options.transpose else header.describe())
    _describe(table, separator, details, file.encoding, '"' in text)
    return table


def _fields(
    rows: Sequence[Row], separator: str | None, options: ReadOptions
) -> tuple[Header, records.Width]:
    top = list(rows[: top_rows(options)])
    if separator == records.SPACES:
        # NumPy writes the names as a comment.
        top = [Row(r.number, r.cells[1:]) if r.cells[0] == "#" and r.cells[1:] else r for r in top]
    usual = Counter(len(row.cells) for row in top[len(top) // 2 :][::-1]).most_common()
    length = max(usual, key=lambda pair: (pair[1], pair[0]))[0]
    if _lead_with_row_names(top, length, separator):
        top[0] = Row(top[0].number, ["", *top[0].cells])
    header = find_header(top, options)
    named = [position for position, cell in enumerate(header.cells) if cell]
    least = named[-1] + 1 if named else len(header.cells)
    return header, records.Width(least, len(header.cells), max(length, least))


def _lead_with_row_names(top: Sequence[Row], length: int, separator: str | None) -> bool:
    """Whether this is R's write.table, whose header has no field for the row names."""
    body = top[1:]
    if len(top[0].cells) != length - 1 or not body or any(len(r.cells) != length for r in body):
        return False
    if any(map(is_number, top[0].cells)) or not any(row.cell(length - 1) for row in body):
        return False
    if not any(map(is_number, body[0].cells)):
        return False  # a title above the header
    names = [row.cell(0) for row in body]
    if not any(map(is_number, names)):
        return len(set(names)) == len(names)
    # Numbers in front may be the halves of numbers, cut at an unquoted comma or space.
    if not all(re.fullmatch("[0-9]{1,12}", name) for name in names):
        return False
    steps = {later - earlier for earlier, later in pairwise([0, *map(int, names)])}
    return steps == {1} or (min(steps) > 0 and separator != ",")


def _describe(
    table: Reader, separator: str | None, details: list[Message], encoding: str | None, quoted: bool
) -> None:
    mark = table.options.decimal
    if mark is None and separator == "," and not quoted:
        mark = "."
    if mark is None and (table.evidence or separator == ","):
        mark = table.evidence.mark
    if mark:
        details.insert(-1, msg("decimal comma") if mark == "," else msg("decimal point"))
    if encoding:
        details.append(msg("text in {encoding}", encoding=re.sub("-SIG$", "", encoding.upper())))
    mark = mark or ("," if separator == ";" else ".")
    if separator in (None, records.SPACES, records.GAPS):
        separator = ";" if mark == "," else ","
    reading = remarks.reading(table.source.name, *details)
    table.source = replace(table.source, reading=reading, separator=separator or ",", decimal=mark)


class _LargeTable(Reader):
    untyped = True

    def __init__(
        self,
        file: TextFile,
        head: bytes,
        rows: Sequence[Row],
        header: Header,
        width: records.Width,
        source: Source,
        options: ReadOptions,
    ) -> None:
        body = rows[header.start :]
        grid = Grid.of(body, width.named)
        used = grid.used(header)
        super().__init__(list(map(header.name, used)), source, options)
        self.row_names, self._head_bytes = unnamed_first(header, used), head
        positions = dict(zip(self.keys, used, strict=True))
        self._head = {key: grid.frame.to_series(position) for key, position in positions.items()}
        self._kept: tuple[Sequence[Column], list[Batch]] | None = None

        line = body[0].number if body else head.count(b"\n") + 1
        start = sum(len(text) + 1 for text in head.split(b"\n")[: line - 1])
        end, na = file.plain().stat().st_size, "NA" not in options.not_missing
        self._stretch = Stretch(file, source.separator, width, positions, start, end, line, na)
        self._hint = len(body) * (end - start) // max(1, len(head) - start)
        self.notes += header.notes
        self._cut_footer(grid[: max(0, len(grid) - TAIL_ROWS)], len(head))

    def _cut_footer(self, head: Grid, size: int) -> None:
        whole = self._stretch
        with whole.file.stamp.unchanged(), whole.file.plain().open("rb") as file:
            offset = file.seek(max(whole.start, whole.end - size))
            offset += len(file.readline())
            lines = file.read().rstrip(_TRAILING).split(b"\n")
        starts = [offset]
        for line in lines:
            starts.append(min(starts[-1] + len(line) + 1, whole.end))
        whole = self._stretch = replace(whole, end=starts[-1])
        tail: list[Row] = []
        for index in reversed(range(len(lines))):
            if lines[index].count(b'"') % 2 or len(tail) == TAIL_ROWS:
                break
            tail[:0] = records.parse(whole.file.text_of(lines[index]), whole.separator, index)
        if not tail:
            return
        probed = min(head.frame.width, whole.width.usual, PROBED_COLUMNS)
        every = {str(position): position for position in range(probed)}
        above = replace(whole, end=starts[tail[0].number], positions=every, is_last=False)

        def lots() -> Iterator[Lot]:
            for block in above(list(every), {}):
                yield block.rows, as_frame(block.cells)

        def shift() -> int:
            chunks = whole.file.chunks(0, offset, CHUNK_BYTES)
            return 1 + sum(count(chunk, ord("\n")) for chunk in chunks)

        def all_lots() -> Iterator[Lot]:
            yield from lots()
            yield ending.numbers + shift(), ending.frame

        ending, top = Grid.of(tail, probed), (head.numbers, head.frame[:, :probed])
        refuse_subtotals(top, self.options, ending.frame.tail(3), all_lots)
        footer = Footer(tail, head.frame, self.options, lambda: (frame for _, frame in lots()))
        if footer.start < len(tail):
            self.notes += footer.findings(shift())
            self._stretch = replace(whole, end=starts[tail[footer.start].number])

    def blocks(self, keys: Sequence[str], numeric: Numeric) -> Iterator[Block]:
        return self._stretch(keys, numeric)

    def spread(self, keys: Sequence[str], numeric: Numeric, rows: int) -> list[Block]:
        block = self._stretch.spread(keys, numeric, rows / max(1, self._hint))
        return super().spread(keys, numeric, rows) if block is None else [block]

    def samples(self, key: str) -> Iterator[Cells]:
        yield self._head[key]
        yield from super().samples(key)

    def marked_samples(self) -> Iterator[Mapping[str, Cells]]:
        yield self._head
        keys = [key for key in self.keys if self.guessed(key).kind == "number"]
        for block in self._stretch.blocks(keys, {}, CHUNK_BYTES, holding=b".,"):
            yield block.cells

    def read(self, columns: Sequence[Column]) -> Iterator[Batch]:
        if self._kept and set(columns) <= set(self._kept[0]):
            for batch in self._kept[1]:
                yield Batch(batch.rows, {c.name: batch.columns[c.name] for c in columns})
            return
        kept, small = [], self._stretch.end <= KEPT_BYTES
        for batch in super().read(columns):
            if small:
                kept.append(batch)
            yield batch
        if small:
            self._kept = tuple(columns), kept

    def pieces(self) -> Sequence[Blocks]:
        return self._stretch.pieces()

    def size_hint(self) -> int | None:
        return self._hint

    def is_quoted(self, cell: str) -> bool:
        return f'"{cell}"'.encode() in self._head_bytes
