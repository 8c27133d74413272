"""Where a command's results go."""

import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from betahat.cli.progress import clear_progress
from betahat.files import REPORT_EXTENSIONS, check_target, named_twice, together
from betahat.language import Voice, msg
from betahat.problems import UsageError

if TYPE_CHECKING:
    from betahat.api.report import Report
    from betahat.table.base import Table

_WIDEST = 120

# An output's name, or None if it was not asked for, and the function that writes it.
Saving = tuple[str | None, Callable[[str], object]]


@dataclass(frozen=True)
class Output:
    """The voice, format, style and files in which a command gives its results."""

    voice: Voice
    format: str | None
    style: str | None
    files: Sequence[str]
    command: str

    def check(self, inputs: Iterable[Path], *others: str | None, kinds: Sequence[str] = ()) -> None:
        """Refuse before any work what could not be written after it. `others` are further files."""
        from betahat.render.output import unknown_kind

        inputs, known = tuple(inputs), list(dict.fromkeys([*REPORT_EXTENSIONS, ".json", *kinds]))
        seen = set()
        for name in filter(None, (*self.files, *others)):
            target = check_target(name, inputs)
            if target in seen:
                raise named_twice(name)
            seen.add(target)
        for name in self.files:
            if Path(name).suffix.lower() not in known:
                raise UsageError(unknown_kind(name, known))

    def show(self, report: "Report", *others: Saving, plot: bool = False) -> None:
        """Write each -o file and the `others`, and then print, so that `| head` costs no file."""
        printed = self.as_text(report, plot=plot)
        self.save(*((name, partial(self.write, report)) for name in self.files), *others)
        emit(printed)

    def write(self, report: "Report", name: str) -> None:
        from betahat.document.layout import Layout

        report.write(
            name, Layout(self.style or "modern", full=True, command=self.command), self.voice
        )

    def save(self, *outputs: Saving) -> None:
        """Write all the outputs that have a name, or none if one of them fails."""
        named = [(name, write) for name, write in outputs if name]
        with together():
            for name, write in named:
                write(name)
        for name, _ in named:
            tell(self.voice.say(msg("Wrote {path}", path=name)))

    def tell_lost_weight(self, name: str | None, weight: str | None) -> None:
        """Say so if a file of rows cannot record the WEIGHT BY of its source."""
        if name and weight and Path(name).suffix.lower() != ".sav":
            sentence = msg(
                "{path} cannot record WEIGHT BY {name}, so a fit of it counts each row once. "
                "Write a .sav to keep the weight.",
                path=name,
                name=weight,
            )
            tell(self.voice.say(sentence))

    def tell_losses(self, name: str | None, table: "Table") -> None:
        """Say what a refit of the written rows would miss: the weight, and value labels."""
        from betahat.table.reader import Reader

        self.tell_lost_weight(name, table.source.frequency)
        declared = table.declared.values() if isinstance(table, Reader) else ()
        labelled = any(column.categorical and column.value_labels for column in declared)
        if name and labelled and Path(name).suffix.lower() != ".sav":
            sentence = msg(
                "{path} has codes without their labels, so a fit of it takes them as numbers. "
                "Write C(x) for a factor, or write a .sav to keep the labels.",
                path=name,
            )
            tell(self.voice.say(sentence))

    def as_text(self, report: "Report", *, plot: bool = False) -> str:
        if self.format == "json":
            return report.to_json()
        from betahat.document.layout import Layout
        from betahat.render.output import as_string

        terminal = sys.stdout.isatty()
        return as_string(
            report.document(Layout(self.style or "modern", terminal_plot=plot)),
            self.format or "text",
            self.voice,
            width=_width() if terminal else 80,
            colour=terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb",
            plots=plot,
            ascii_only=not _is_unicode(sys.stdout),
        )


def emit(text: str) -> None:
    """Print to standard output in UTF-8. A text report already suits the terminal's encoding."""
    clear_progress()
    try:
        click.echo(text.encode("utf-8", "backslashreplace"), nl=not text.endswith("\n"))
    except OSError:
        # Otherwise Python would try the same write again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def tell(text: str) -> None:
    """Print to standard error. Only the first line is wrapped: later ones point into a formula."""
    from betahat.render.characters import printable, to_ascii

    first, *rest = text.split("\n")
    wrapped = textwrap.fill(
        printable(first), _width(), break_long_words=False, break_on_hyphens=False
    )
    text = "\n".join([wrapped if sys.stderr.isatty() else printable(first), *map(printable, rest)])
    clear_progress()
    click.echo(text if _is_unicode(sys.stderr) else to_ascii(text), err=True)


def _is_unicode(stream: TextIO) -> bool:
    return (stream.encoding or "utf").lower().startswith("utf")


def _width() -> int:
    return max(40, min(shutil.get_terminal_size().columns, _WIDEST))
