"""What the readers tell the user about a source or a column."""

import re
from collections.abc import Sequence

from betahat.language import Message, msg
from betahat.problems import Finding, ReadError, note, warning
from betahat.table.times import HOURS_MINUTES, MINUTES_SECONDS


def reading(name: str, *details: Message) -> Message:
    return msg("Read {path}: {details}.", path=name, details=details)


def unreadable(name: str, reason: object) -> ReadError:
    return ReadError(
        msg(
            "{path} could not be read ({reason}). It may be damaged or cut off: save or copy it "
            "again.",
            path=name,
            reason=str(reason).strip().partition("\n")[0][:200] or type(reason).__name__,
        )
    )


def empty(name: str) -> ReadError:
    return ReadError(msg("{path} is empty. Save or export the data again.", path=name))


def protected(name: str) -> ReadError:
    return ReadError(msg("{path} is protected by a password. Save a copy without one.", path=name))


def labelled(name: str) -> Finding:
    return note(
        "reading",
        msg(
            "Every value of {name} has a label, so it is taken as a factor. I({name}) gives the "
            "number instead, and C({name}) always gives a factor.",
            name=name,
        ),
    )


def merged(name: str, levels: Sequence[str]) -> Finding:
    return note(
        "reading",
        msg(
            "In {name}, spellings of {levels} that differ only by spaces around them, or by how "
            "accents are stored, were read as the same level.",
            name=name,
            levels=[f"“{level}”" for level in dict.fromkeys(levels)],
        ),
    )


def row_names(name: str) -> Finding:
    return warning(
        "reading",
        msg(
            "{name} is the first column and has no heading, so it probably only numbers the rows.",
            name=name,
        ),
    )


def percentages(name: str) -> Finding:
    return note("reading", msg("{name} is read in percentage points: 12% is 12.", name=name))


def hours(name: str, clock: str | None) -> Finding:
    """`clock` says how cells of two parts were read, where there are any."""
    if clock == MINUTES_SECONDS:
        sentence = msg(
            "{name} is read in hours, with a cell such as 4:30 as minutes and seconds.", name=name
        )
        return note("reading", sentence)
    sentences = [msg("{name} is read in hours: 1:30:00 is {value:data}.", name=name, value=1.5)]
    if clock == HOURS_MINUTES:
        sentences.append(
            msg("A cell such as 4:30 is hours and minutes; for minutes and seconds, write 0:04:30.")
        )
    return note("reading", *sentences)


def numbers_as_text(name: str) -> Finding:
    return note(
        "reading",
        msg("{name} is stored as text, and was read as numbers.", name=name),
        msg("If the column holds categories, write C({name}).", name=name),
    )


def absent(name: str) -> ReadError:
    """What was given may be a mistyped database address, so anything like a password is hidden."""
    shown = re.sub(r"(?is)(?<=\w\w:).*@|(?<=password=).*|(?<=pwd=).*", "…", name)[:200]
    return ReadError(msg("There is no file {path}. Check its name and folder.", path=shown))
