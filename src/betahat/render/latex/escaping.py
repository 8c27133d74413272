"""Any text, as LaTeX that prints it."""

import re
import unicodedata

from betahat.render.characters import LOWERED, RAISED
from betahat.render.latex.maths import SYMBOLS

ITALIC = r"\textit{%s}"
_ESCAPES = {
    **{symbol: rf"\ensuremath{{{command}}}" for symbol, command in SYMBOLS.items()},
    **{character: "\\" + character for character in "&%_$#{}"},
    # Braces keep these from being read as an option of the command before, or as ligatures.
    **{character: f"{{{character}}}" for character in "[]*<>"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"`": r"\textasciigrave{}", "|": r"\textbar{}", '"': r"\textquotedbl{}", "\u00a0": "~"},
    **{"…": r"\dots{}", "€": r"\texteuro{}", "\u202f": r"\,"},
    **{"\u2009": r"\,", "ŀ": r"l\ensuremath{\cdot}", "Ŀ": r"L\ensuremath{\cdot}"},
}
# What pdfLaTeX reads as it stands, with the T1 encoding.
_KNOWN = re.compile("(?![ĦħĸŉŦŧſ])[ -~\u00a1-\u017e–—‘’“”„†‡•‰]")
_SCRIPTS = {
    r"\textsuperscript": {small: plain for plain, small in RAISED.items()},
    r"\textsubscript": {small: plain for plain, small in LOWERED.items()},
}
_ACCENTS = {"\u0302": "hat", "\u0304": "bar"}
_TOKEN = re.compile(
    "|".join([*(f"[{''.join(small)}]+" for small in _SCRIPTS.values()), ".[\u0302\u0304]?"])
)


def escape(text: str) -> str:
    escaped = "".join(map(_token, _TOKEN.findall(unicodedata.normalize("NFC", text))))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", escaped)


def breakable(text: str) -> str:
    """Escaped text in which a very long word, such as a checksum, may break anywhere."""
    return " ".join(
        escape(word) if len(word) < 30 else r"\allowbreak{}".join(map(escape, word))
        for word in text.split(" ")
    )


def verbatim(text: str) -> str:
    """Escape text for a typewriter font, with straight quotes so that it can be copied."""
    return breakable(text).replace("'", r"\textquotesingle{}").replace("  ", r" \ ")


def _token(token: str) -> str:
    for command, plain in _SCRIPTS.items():
        if token[0] in plain:
            return f"{command}{{{escape(''.join(plain[small] for small in token))}}}"
    if token in _ESCAPES:
        return _ESCAPES[token]
    if _KNOWN.fullmatch(token):
        return token
    parts = unicodedata.normalize("NFD", token)
    letter, accent = parts[0], _ACCENTS.get(parts[1:])
    if accent and (letter in SYMBOLS or letter.isascii()):
        inner = SYMBOLS.get(letter) or rf"\text{{{escape(letter)}}}"
        return rf"\ensuremath{{\{accent}{{{inner}}}}}"
    return "".join(rf"\glyph{{{ord(character):04X}}}" for character in token)
