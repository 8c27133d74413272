"""Refusals and findings. Both hold messages with values; a voice words them later."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from betahat.language import ENGLISH, Message, Voice

Severity = Literal["note", "warning"]


class BetahatError(Exception):
    """The base of every refusal: sentences that name the cause and the remedy."""

    def __init__(self, *sentences: Message, remedies: Iterable["Remedy"] = ()) -> None:
        super().__init__(*sentences)
        self.sentences = sentences
        self.remedies = tuple(remedies)

    def say(self, voice: Voice) -> str:
        return " ".join(map(voice.say, self.sentences))

    def __str__(self) -> str:
        return self.say(ENGLISH)


class UsageError(BetahatError):
    """Options that make no sense, alone or together."""


class ReadError(BetahatError):
    """A source that cannot be read."""


class AmbiguousError(ReadError):
    """A source with several readings, each given by one value of a reading option."""

    option: str = ""
    choices: tuple[str, ...] = ()

    def settled_by(self, option: str, *choices: str) -> "AmbiguousError":
        self.option, self.choices = option, choices
        return self


class DataError(BetahatError):
    """Data that the model cannot use."""


class DataChangedError(DataError):
    """The data are no longer those that were fitted."""


class ModelFileError(BetahatError):
    """A saved model that cannot be opened."""


class ClusterError(BetahatError):
    """A Dask cluster that cannot be reached, or that fails."""


class WriteError(BetahatError):
    """An output that cannot, or must not, be written."""


class FormulaError(BetahatError):
    """A mistake in a formula, shown with a caret under the place when that is known."""

    place: tuple[str, int] | None = None

    def at(self, text: str, position: int) -> "FormulaError":
        self.place = (text, position)
        return self

    def say(self, voice: Voice) -> str:
        if self.place is None:
            return super().say(voice)
        text, position = self.place
        start = max(0, position - 50)
        shown = "".join(" " if c.isspace() else c for c in text[start : start + 74])
        return f"{super().say(voice)}\n  {shown}\n  {' ' * (position - start)}^"


@dataclass(frozen=True)
class Remedy:
    """Something to try that runs as it stands: another formula, more options, or both."""

    formula: str | None = None
    options: tuple[tuple[str, str], ...] = ()  # Python's keyword names, such as ("se", "hc3")


@dataclass(frozen=True)
class Finding:
    """A note or warning about a result, with remedies to try."""

    code: str
    severity: Severity
    sentences: tuple[Message, ...]
    remedies: tuple[Remedy, ...] = ()

    @property
    def message(self) -> str:
        return self.say(ENGLISH)

    def say(self, voice: Voice) -> str:
        return " ".join(map(voice.say, self.sentences))

    def to_dict(self) -> dict[str, str]:
        return {"code": self.code, "severity": self.severity, "message": self.message}

    def __repr__(self) -> str:
        return f"Finding({self.code!r}, {self.severity!r}, {self.message!r})"


def note(code: str, *sentences: Message, remedies: Iterable[Remedy] = ()) -> Finding:
    return Finding(code, "note", sentences, tuple(remedies))


def warning(code: str, *sentences: Message, remedies: Iterable[Remedy] = ()) -> Finding:
    return Finding(code, "warning", sentences, tuple(remedies))


def warnings_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: finding.severity != "warning"))
