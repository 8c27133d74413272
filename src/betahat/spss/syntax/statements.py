"""Cutting a syntax file into commands, by SPSS's interactive rules."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from betahat.language import Message, Voice, msg
from betahat.problems import BetahatError

SyntaxLine = tuple[int, str]

STRING = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""
_STRING_OR_REMARK = re.compile(rf"({STRING})|/\*.*?(?:\*/|$)")
_COMMENT = re.compile(r"\s*(\*|COMM(E(NT?)?)?(\s|\.?$))", re.IGNORECASE)
_BEGIN_DATA = re.compile(r"\s*BEG(IN?)?\s+DATA?\s*\.?\s*$", re.IGNORECASE)
_END_DATA = re.compile(r"\s*END\s+DATA?\s*\.?\s*$", re.IGNORECASE)


class SyntaxFileError(BetahatError):
    """A command that cannot be run."""

    def __init__(self, *sentences: Message, line: int | None = None) -> None:
        super().__init__(*sentences)
        self.line = line

    def say(self, voice: Voice) -> str:
        reason = super().say(voice)
        if self.line is None:
            return reason
        return voice.say(msg("Line {line}: {reason}", line=self.line, reason=reason))


@dataclass(frozen=True)
class Statement:
    lines: tuple[SyntaxLine, ...]  # without remarks and the closing period
    data: tuple[SyntaxLine, ...] | None = None  # of BEGIN DATA
    comment: bool = False

    @property
    def line(self) -> int:
        return self.lines[0][0]

    @property
    def text(self) -> str:
        return " ".join(text for _, text in self.lines).strip()


def statements(source: str) -> Iterator[Statement]:
    """Yield the commands. Each ends at a period that ends a line, or at an empty line."""
    lines = enumerate(re.split(r"\r\n|\r|\n", source), 1)
    held: list[SyntaxLine] = []
    comment = False
    for number, raw in lines:
        if not held:
            raw = re.sub(r"^[+-]", " ", raw)  # batch syntax marks an indented command so
            comment = bool(_COMMENT.match(raw))
        text = _STRING_OR_REMARK.sub(lambda found: found[1] or " ", raw).rstrip()
        if not held and _BEGIN_DATA.match(text):
            yield Statement(((number, "BEGIN DATA"),), _data(lines, number))
            continue
        if text.removesuffix(".").strip():
            held.append((number, text.removesuffix(".")))
        closed = text.endswith(".") or (comment and raw.rstrip().endswith("."))
        if held and (closed or not raw.strip()):
            yield Statement(tuple(held), comment=comment)
            held = []
    if held:
        yield Statement(tuple(held), comment=comment)


def _data(lines: Iterator[SyntaxLine], start: int) -> tuple[SyntaxLine, ...]:
    data: list[SyntaxLine] = []
    for number, text in lines:
        if _END_DATA.match(text):
            return tuple(data)
        data.append((number, text))
    raise unmatched("BEGIN DATA", "END DATA", start)


def unmatched(command: str, partner: str, line: int | None = None) -> SyntaxFileError:
    return SyntaxFileError(
        msg("{command} has no {partner} to go with it. Add one.", command=command, partner=partner),
        line=line,
    )


@contextmanager
def located(line: int) -> Iterator[None]:
    """Give a refusal the line of its command, unless it knows a better one."""
    try:
        yield
    except SyntaxFileError as error:
        error.line = error.line or line
        raise
    except BetahatError as error:
        raise SyntaxFileError(*error.sentences, line=line) from error
