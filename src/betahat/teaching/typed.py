"""The figures in the small TOML files that people type, digit for digit."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from betahat.language import msg
from betahat.problems import ReadError

_MOST_POWER = 300
_FIGURE = re.compile(r"[+-]?([0-9]{1,60}([.,][0-9]{0,60})?|[.,][0-9]{1,60})([eE][+-]?[0-9]{1,4})?")


def typed_figure(name: str, value: object) -> Decimal:
    """Parse a figure, taking a comma as a decimal mark."""
    text = str(value).strip().replace("−", "-")
    if not _FIGURE.fullmatch(text):
        raise ReadError(
            msg(
                "{name} is {value}, which is not a number. Write its digits, with no mark between "
                "the thousands.",
                name=name,
                value=repr(text[:40]),
            )
        )
    figure = Decimal(text.replace(",", "."))
    if abs(figure.adjusted()) > _MOST_POWER:
        raise ReadError(msg("{name} is too large or too small. Use less extreme units.", name=name))
    return figure


def half_unit(figure: Decimal) -> float:
    """Return how far rounding to the digits typed can have moved the figure."""
    return 0.5 * 10.0 ** int(figure.as_tuple().exponent)


def table_in(content: Mapping[str, Any], name: str) -> dict[str, Any]:
    table = content.get(name, {})
    if not isinstance(table, Mapping):
        raise ReadError(
            msg("{name} must be a table: write [{name}], and its entries below.", name=name)
        )
    return {str(key): value for key, value in table.items()}


def unknown_entry(name: str, known: Iterable[str]) -> ReadError:
    names = list(known)
    near = get_close_matches(name, names, 1)
    return ReadError(
        msg("The entry {name} is not known here.", name=name),
        msg("Did you mean {name}?", name=near[0])
        if near
        else msg("The entries are {names}.", names=names),
    )
