"""An equation as Office Math, which Word's own editor opens."""

from dataclasses import dataclass
from html import escape

from betahat.document import maths as m
from betahat.language import Number, Voice
from betahat.render import equations as eq
from betahat.render.wording import say

_TEXT = "<m:nor/>"


def _tag(name: str, *children: str) -> str:
    return f"<m:{name}>{''.join(children)}</m:{name}>"


def _setting(name: str, value: object) -> str:
    return f'<m:{name} m:val="{value}"/>'


def _run(text: str, properties: str = "") -> str:
    font = '<w:rPr><w:rFonts w:ascii="Cambria Math" w:hAnsi="Cambria Math"/></w:rPr>'
    words = f'<m:t xml:space="preserve">{escape(text, quote=False)}</m:t>'
    return _tag("r", _tag("rPr", properties) if properties else "", font, words)


def _fenced(inner: str, brackets: str) -> str:
    sides = _setting("begChr", brackets[0]), _setting("endChr", brackets[1])
    return _tag("d", _tag("dPr", *sides), _tag("e", inner))


@dataclass(frozen=True)
class OfficeMath:
    voice: Voice

    def lines(self, maths: m.Maths, width: float) -> list[str]:
        """Break the equation into lines, as Word could but other readers of its files cannot."""
        return [
            # A line that starts with an operator needs something, however blank, on its left.
            _tag("oMath", _run("\u2003\u2003", _TEXT) * bool(at), self._write(m.Row(line)))
            for at, line in enumerate(eq.typeset_lines(maths, self.voice, width))
        ]

    def _write(self, maths: m.Maths) -> str:
        def part(name: str, inner: m.Maths) -> str:
            return _tag(name, self._write(inner))

        match maths:
            case Number():
                text = self.voice.say(maths).replace("-", "−")
                return _run(text, "" if text.replace(".", "").isdigit() else _TEXT)
            case m.Symbol() if tree := eq.composed(maths, self.voice):
                return self._write(tree)
            case m.Symbol(text, bold):
                return _run(say(text, self.voice), _setting("sty", "b") * bold)
            case m.Name(text):
                return _run(say(text, self.voice), _TEXT)
            case m.Operator(text) if text in eq.BINARY:
                return _run(text)
            case m.Operator(text):
                return _run(text + " " * (text in eq.SEPARATORS), _TEXT)
            case m.Row():
                return "".join(
                    _run("\u2009", _TEXT) * eq.needs_gap(before, item) + self._write(item)
                    for before, item in eq.neighbours(eq.flat(maths))
                )
            case m.Ratio(above, below):
                return _tag("f", part("num", above), part("den", below))
            case m.Root(inner):
                no_degree = _tag("radPr", _setting("degHide", 1)) + "<m:deg/>"
                return _tag("rad", no_degree, part("e", inner))
            case m.Script(base, sub, sup):
                scripts = {"sub": sub, "sup": sup}
                given = {name: part(name, it) for name, it in scripts.items() if it is not None}
                return _tag("s" + "".join(map(str.title, given)), part("e", base), *given.values())
            case m.Accent(base, "hat"):
                return _tag("acc", _tag("accPr", _setting("chr", "\u0302")), part("e", base))
            case m.Accent(base):
                return _tag("bar", _tag("barPr", _setting("pos", "top")), part("e", base))
            case m.Fenced(inner, brackets):
                return _fenced(self._write(inner), brackets)
            case m.Under(base, below):
                return _tag("limLow", part("e", base), part("lim", below))
            case m.Matrix(rows):
                right = _tag("mcPr", _setting("count", len(rows[0])), _setting("mcJc", "right"))
                lines = (_tag("mr", *(part("e", item) for item in row)) for row in rows)
                return _fenced(_tag("m", _tag("mPr", _tag("mcs", _tag("mc", right))), *lines), "[]")
