"""Everything that a user has chosen. A tab keeps it, and sends it with each request."""

import json
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, get_args, get_origin

from betahat.api.report import MOST_DIGITS
from betahat.document.layout import STYLES
from betahat.language.catalogue import languages
from betahat.model.settings import ERROR_KINDS

VIEWS = ("data", "results", "plots", "steps", "predict", "compare")
COLUMN_SETTINGS = ("weights", "frequency", "cluster", "order", "id")

# The options that a request may set, each with its values, or None for any text.
# `query` is absent on purpose: a request never says where data come from.
READING: dict[str, tuple[str, ...] | None] = {
    "sheet": None,
    "header_row": None,
    "last_row": None,
    "separator": None,
    "decimal": (".", ","),
    "encoding": None,
    "date_order": ("dmy", "mdy", "ymd"),
    "latest_year": None,
    "flags": ("ignore", "missing"),
    "totals": ("drop", "keep"),
    "na": ("missing", "level"),
    "transpose": ("on",),
}
WHOLE_READING = ("header_row", "last_row", "latest_year")
LISTED_READING = ("missing", "not_missing", "text")
SETTINGS: dict[str, tuple[str, ...] | None] = {
    **dict.fromkeys((*COLUMN_SETTINGS, "lags", "level")),
    "se": (*ERROR_KINDS, "cluster"),
}


class MalformedError(Exception):
    """A request that the page would never send."""


@dataclass(frozen=True)
class ModelChoice:
    formula: str = ""  # always one that parsed when it was set
    settings: dict[str, str] = field(default_factory=dict)  # as text; `level` in percent
    blocks: dict[str, int] = field(default_factory=dict)  # of the terms not in the first
    exclude: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        _require(_among(self.settings, SETTINGS))


@dataclass(frozen=True)
class Choices:
    lang: str = "en"
    style: str = "modern"
    digits: int = 3
    view: str = "start"
    data: str = ""  # a key that the workspace gave out
    reading: dict[str, str] = field(default_factory=dict)
    codes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the listed reading options
    model: ModelChoice = field(default_factory=ModelChoice)
    typed: bool = False  # so that `y ~ 1` is a model, and not one that still lacks predictors
    draft: str = ""  # a typed formula that does not parse
    at: dict[str, str] = field(default_factory=dict)
    earlier: tuple[ModelChoice, ...] = ()  # the oldest first
    compared: tuple[str, ...] = ()  # formulas among them

    def __post_init__(self) -> None:
        _require(self.lang in languages() and self.style in STYLES)
        _require(self.view in ("start", *VIEWS) and 0 <= self.digits <= MOST_DIGITS)
        _require(_among(self.reading, READING) and self.codes.keys() <= set(LISTED_READING))


def from_json(text: str | bytes, kind: Any) -> Any:
    """Parse JSON as a value of the type `kind`, or raise `MalformedError`."""
    try:
        return _checked(json.loads(text), kind)
    except (ValueError, RecursionError) as error:
        raise MalformedError from error


def _checked(value: Any, kind: Any) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        types = {each.name: each.type for each in fields(kind)}
        _require(isinstance(value, dict) and value.keys() <= types.keys())
        return kind(**{name: _checked(item, types[name]) for name, item in value.items()})
    if get_origin(kind) is dict:
        _require(isinstance(value, dict))
        return {name: _checked(item, get_args(kind)[1]) for name, item in value.items()}
    if get_origin(kind) is tuple:
        _require(isinstance(value, list))
        return tuple(_checked(item, get_args(kind)[0]) for item in value)
    _require(type(value) is kind)
    return value


def _among(given: dict[str, str], known: dict[str, tuple[str, ...] | None]) -> bool:
    return all(name in known and value in (known[name] or [value]) for name, value in given.items())


def _require(condition: bool) -> None:
    if not condition:
        raise MalformedError
