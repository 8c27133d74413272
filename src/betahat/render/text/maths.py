"""An equation in the terminal."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from betahat.document import maths as m
from betahat.language import Number, Voice
from betahat.render import equations as eq
from betahat.render.characters import LOWERED, RAISED, cells, pad
from betahat.render.wording import say


@dataclass(frozen=True)
class TextBox:
    lines: Sequence[str]
    baseline: int = 0
    rank: int | None = None  # of a line break before it

    @property
    def width(self) -> int:
        return max(map(cells, self.lines))


def _joined(boxes: Sequence[TextBox]) -> TextBox:
    above = max((box.baseline for box in boxes), default=0)
    below = max((len(box.lines) - box.baseline for box in boxes), default=1)
    lines = [""] * (above + below)
    for box in boxes:
        for at in range(len(lines)):
            own = at - above + box.baseline
            lines[at] += pad(box.lines[own] if 0 <= own < len(box.lines) else "", box.width)
    return TextBox(lines, above)


@dataclass(frozen=True)
class Typewriter:
    """Writes equations as plain text."""

    voice: Voice
    spell: Callable[[str], str] = str
    one_line: bool = False

    def lines(self, maths: m.Maths, width: int) -> list[str]:
        boxes = self._boxes(maths)
        sizes, ranks = [box.width for box in boxes], [box.rank for box in boxes]
        lines: list[str] = []
        was_tall = False
        for line in eq.break_lines(sizes, ranks, width):
            box = _joined(boxes[line.start : line.stop])
            margin = min(len(text) - len(text.lstrip(" ")) for text in box.lines)
            indent = " " * eq.INDENT * bool(lines)
            is_tall = len(box.lines) > 1
            lines += [""] * bool(lines and (was_tall or is_tall))
            lines += [(indent + text[margin:]).rstrip() for text in box.lines]
            was_tall = is_tall
        return lines

    def inline(self, maths: m.Maths) -> str:
        boxes = replace(self, one_line=True)._boxes(maths)
        return " ".join(line.strip() for line in _joined(boxes).lines)

    def _word(self, text: str) -> list[TextBox]:
        return [TextBox([self.spell(text)])]

    def _boxes(self, maths: m.Maths) -> list[TextBox]:
        match maths:
            case Number():
                return self._word(self.voice.say(maths))
            case m.Symbol(text) | m.Name(text) | m.Operator(text):
                return self._word(say(text, self.voice))
            case m.Row():
                return list(self._row(eq.flat(maths)))
            case m.Ratio(above, below):
                slash = TextBox([" / "], rank=eq.NESTED)
                return [*self._operand(above, products=True), slash, *self._operand(below)]
            case m.Root(inner):
                short = isinstance(inner, Number | m.Symbol) and self.spell("√") == "√"
                bare = short or isinstance(inner, m.Fenced)
                return self._word("√") + self._boxes(inner if bare else m.Fenced(inner))
            case m.Script(base, sub, sup):
                scripts = self._script(sub, LOWERED, "_") + self._script(sup, RAISED, "^")
                lift = len(base.rows) // 2 if isinstance(base, m.Matrix) else 0
                lines = [self.spell(scripts), *[""] * lift]
                return [*self._operand(base), TextBox(lines, lift)]
            case m.Accent(base, kind):
                return self._accent(replace(self, spell=str).inline(base), kind)
            case m.Fenced(inner, brackets):
                return [TextBox([brackets[0]]), *self._nested(inner), TextBox([brackets[1]])]
            case m.Under(base, below):
                top, note = _joined(self._boxes(base)), self.inline(below)
                width = max(top.width, cells(note))
                centred = [pad(line, width, "^") for line in (*top.lines, note)]
                return [TextBox(centred, top.baseline)]
            case m.Matrix(rows):
                return self._matrix(rows)

    def _row(self, items: Sequence[m.Maths]) -> Iterator[TextBox]:
        prefixed = False
        for at, (before, item) in enumerate(eq.neighbours(items)):
            spaced = eq.BINARY | eq.SEPARATORS
            gap = before is not None and (
                eq.needs_gap(before, item)
                or eq.operator(item) in eq.BINARY
                or (eq.operator(before) in spaced and not prefixed)
                or (eq.operator(eq.core(before)) == "∑" and not isinstance(eq.core(item), m.Fenced))
            )
            prefixed = eq.is_prefix(before, item)
            yield TextBox([" " * gap], rank=eq.break_rank(before, item))
            if isinstance(item, m.Ratio) and not _stands_clear(before, items[at + 1 : at + 2]):
                item = m.Fenced(item)
            yield from self._boxes(item)

    def _accent(self, letters: str, kind: str) -> list[TextBox]:
        if len(letters) == 1 or (letters[1:] and set(letters[1:]) <= set(LOWERED.values())):
            accent = "\u0302" if kind == "hat" else "\u0304"
            return self._word(unicodedata.normalize("NFC", letters[0] + accent + letters[1:]))
        if self.one_line:
            return self._word(f"{kind}({letters})")
        width = cells(word := self.spell(letters))
        return [TextBox([pad("^", width, "^") if kind == "hat" else "_" * width, word], 1)]

    def _nested(self, maths: m.Maths) -> list[TextBox]:
        return [
            box if box.rank is None else replace(box, rank=box.rank + eq.NESTED + 1)
            for box in self._boxes(maths)
        ]

    def _operand(self, maths: m.Maths, *, products: bool = False) -> list[TextBox]:
        """Write an operand, in parentheses unless it reads as one thing without them."""
        items = eq.flat(maths)
        if products:
            bare = not any(eq.operator(item) in (eq.BINARY - {"·", "×"}) for item in items)
        else:
            is_call = len(items) == 2 and isinstance(items[1], m.Fenced)
            bare = len(items) == 1 or (is_call and isinstance(items[0], m.Name))
        if bare and not any(isinstance(item, m.Ratio) for item in items):
            return self._nested(maths)
        return self._boxes(m.Fenced(maths))

    def _script(self, maths: m.Maths | None, small: Mapping[str, str], sign: str) -> str:
        if maths is None:
            return ""
        text = replace(self, spell=str).inline(maths)
        if len(eq.flat(maths)) > 1:
            text = text.replace(" ", "")
        if all(character in small for character in text) and not (text.isalpha() and text[2:]):
            return "".join(small[character] for character in text)
        return sign + (text if text.isalnum() else f"({text})")

    def _matrix(self, rows: Sequence[Sequence[m.Maths]]) -> list[TextBox]:
        def bracket(whole: str, top: str, middle: str, bottom: str) -> TextBox:
            pieces = [top, *[middle] * (len(rows) - 2), bottom] if len(rows) > 1 else [whole]
            return TextBox([self.spell(piece) for piece in pieces], len(rows) // 2)

        boxes = [bracket(*"[⎡⎢⎣")]
        for at, column in enumerate(zip(*rows, strict=True)):
            texts = [self.inline(item) for item in column]
            width = max(map(cells, texts)) + (2 if at else 1)
            lines = [pad(text, width, ">") for text in texts]
            boxes.append(TextBox(lines, len(rows) // 2, eq.NESTED if at else None))
        return [*boxes, TextBox([" "]), bracket(*"]⎤⎥⎦")]


def _stands_clear(before: m.Maths | None, after: Sequence[m.Maths]) -> bool:
    """Whether a ratio between these neighbours is unambiguous when written with a slash."""
    loose = eq.RELATIONS | eq.SIGNS | eq.SEPARATORS
    return all(side is None or eq.operator(side) in loose for side in (before, *after))
