"""An equation in TeX's notation, for LaTeX and for Markdown."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from betahat.document import maths as m
from betahat.language import Number, Voice
from betahat.render import equations as eq
from betahat.render.characters import greek_name
from betahat.render.wording import say

SYMBOLS = {
    **{"≈": r"\approx", "≠": r"\neq", "≤": r"\leq", "≥": r"\geq", "−": "-", "±": r"\pm"},
    **{"·": r"\cdot", "×": r"\times", "∼": r"\sim", "⇒": r"\Rightarrow", "′": r"{}^{\prime}"},
    **{"∑": r"\sum", "∂": r"\partial", "…": r"\ldots", "⋯": r"\cdots", "⋮": r"\vdots"},
    **{"⋱": r"\ddots", "∞": r"\infty", "√": r"\surd", "→": r"\rightarrow", "ε": r"\varepsilon"},
    **{letter: f"\\{greek_name(letter)}" for letter in "αβγδζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"},
}


@dataclass(frozen=True)
class TeX:
    voice: Voice
    upright: Callable[[str], str]  # any text, made safe inside an equation

    def lines(self, maths: m.Maths, width: float) -> list[str]:
        return [self.write(m.Row(line)) for line in eq.typeset_lines(maths, self.voice, width)]

    def write(self, maths: m.Maths) -> str:
        match maths:
            case Number():
                return self._number(self.voice.say(maths))
            case m.Symbol() if tree := eq.composed(maths, self.voice):
                return self.write(tree)
            case m.Symbol(text, bold):
                letters = " ".join(map(self._letter, say(text, self.voice)))
                return rf"\boldsymbol{{{letters}}}" if bold else letters
            case m.Name(text):
                return self.upright(say(text, self.voice))
            case m.Operator(text):
                return text if text in set("=<>+/,;:") else self._letter(text)
            case m.Row():
                pairs = eq.neighbours(eq.flat(maths))
                return " ".join(_gap(before, item) + self.write(item) for before, item in pairs)
            case m.Ratio(above, below):
                return rf"\frac{{{self.write(above)}}}{{{self.write(below)}}}"
            case m.Root(inner):
                return rf"\sqrt{{{self.write(inner)}}}"
            case m.Script(base, sub, sup):
                scripts = (("_", sub), ("^", sup))
                return f"{{{self.write(base)}}}" + "".join(
                    f"{sign}{{{self.write(part)}}}" for sign, part in scripts if part is not None
                )
            case m.Accent(base, kind):
                wide = {"hat": "widehat", "bar": "overline"}[kind]
                return f"\\{kind if isinstance(base, m.Symbol) else wide}{{{self.write(base)}}}"
            case m.Fenced(inner, brackets):
                return rf"\left{brackets[0]} {self.write(inner)} \right{brackets[1]}"
            case m.Under(base, below):
                return rf"\underset{{{self.write(below)}}}{{{self.write(base)}}}"
            case m.Matrix(rows):
                body = r" \\ ".join(" & ".join(map(self.write, row)) for row in rows)
                columns = "r" * len(rows[0])
                return rf"\left[\begin{{array}}{{{columns}}} {body} \end{{array}}\right]"

    def _letter(self, letter: str) -> str:
        if letter.isascii() and letter.isalnum():
            return letter
        return SYMBOLS.get(letter) or self.upright(letter)

    def _number(self, text: str) -> str:
        plain = re.fullmatch(r"(-?[\d.,]+)(?:e(-?\d+))?", text)
        if plain is None:
            return self.upright(text)
        digits = plain[1].replace(",", "{,}")
        return digits + (rf"\text{{e{plain[2]}}}" if plain[2] else "")


def _gap(before: m.Maths | None, item: m.Maths) -> str:
    if eq.operator(before) in eq.SEPARATORS:
        return r"\; "
    return r"\, " * eq.needs_gap(before, item)
