"""An equation as MathML, in pieces between which a narrow page can break it."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from betahat.document import maths as m
from betahat.language import Number, Voice
from betahat.render import equations as eq
from betahat.render.wording import say

_THIN = '<mspace width="0.2em"></mspace>'
_ACCENT = ' stretchy="false" class="bh-accent"'
CLAUSE = 36  # digits that fit a phone


def _tag(name: str, *children: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{''.join(children)}</{name}>"


@dataclass(frozen=True)
class MathML:
    voice: Voice

    def pieces(self, maths: m.Maths) -> list[str]:
        """Split a long equation into several <math> elements, since browsers break none."""
        items = eq.flat(maths)
        pairs = eq.neighbours(items)
        sizes = [eq.typeset_size(item, self.voice) for item in items]
        lines = eq.break_lines(sizes, [eq.break_rank(*pair) for pair in pairs], CLAUSE)
        rows = (self._row(pairs[line.start : line.stop]) for line in lines)
        return [_tag("math", row, attributes=' displaystyle="true"') for row in rows]

    def _row(self, pairs: Sequence[tuple[m.Maths | None, m.Maths]]) -> str:
        parts = []
        for before, item in pairs:
            if eq.operator(item) in eq.SIGNS:
                form = "prefix" if eq.is_prefix(before, item) else "infix"
                parts.append(_tag("mo", eq.operator(item), attributes=f' form="{form}"'))
            else:
                parts.append(_THIN * eq.needs_gap(before, item) + self._write(item))
        return _tag("mrow", *parts)

    def _write(self, maths: m.Maths) -> str:
        write = self._write
        match maths:
            case Number():
                return _tag("mn", escape(self.voice.say(maths).replace("-", "−")))
            case m.Symbol() if tree := eq.composed(maths, self.voice):
                return write(tree)
            case m.Symbol(text, bold):
                letters = say(text, self.voice)
                style = ' mathvariant="normal" class="bh-bold"' * bold
                return _tag("mi", escape(letters), attributes=style)
            case m.Name(text):
                return _tag("mtext", escape(say(text, self.voice)))
            case m.Operator(text):
                return _tag("mo", escape(text), attributes=_spacing(text))
            case m.Row():
                return self._row(eq.neighbours(eq.flat(maths)))
            case m.Ratio(above, below):
                return _tag("mfrac", write(above), write(below))
            case m.Root(inner):
                return _tag("msqrt", write(inner))
            case m.Script(base, sub, sup):
                scripts = {"sub": sub, "sup": sup}
                given = {name: write(part) for name, part in scripts.items() if part is not None}
                return _tag("m" + "".join(given), write(base), *given.values())
            case m.Accent(base, kind):
                if kind == "bar" and not isinstance(base, m.Symbol):
                    return _tag("mrow", write(base), attributes=' class="bh-bar"')
                accent = _tag("mo", "ˆ" if kind == "hat" else "¯", attributes=_ACCENT)
                return _tag("mover", write(base), accent, attributes=' accent="true"')
            case m.Fenced(inner, brackets):
                fixed = ' stretchy="false"' * (not _is_tall(inner))
                left, right = (_tag("mo", escape(side), attributes=fixed) for side in brackets)
                return _tag("mrow", left, write(inner), right)
            case m.Under(base, below):
                note = _tag("mrow", write(below), attributes=' class="bh-under"')
                return _tag("munder", write(base), note)
            case m.Matrix(rows):
                # The stylesheet draws the brackets: stretching a glyph needs a mathematical font.
                lines = (_tag("mtr", *(_tag("mtd", write(item)) for item in row)) for row in rows)
                return _tag("mrow", _tag("mtable", *lines), attributes=' class="bh-matrix"')


def _spacing(operator: str) -> str:
    if operator in eq.SEPARATORS:
        return ' lspace="0" rspace="0.6em"'
    if operator == "′":
        return ' lspace="0" rspace="0"'
    if operator == "∑":
        return ' largeop="false"'
    return ' form="infix"' * (operator in eq.BINARY)


def _is_tall(maths: m.Maths) -> bool:
    return any(
        _is_tall(item.inner) if isinstance(item, m.Fenced | m.Root) else True
        for item in map(eq.core, eq.flat(maths))
        if isinstance(item, m.Ratio | m.Matrix | m.Fenced | m.Root)
    )
