"""Keyword arguments, which carry the command's option names, sorted into their three kinds."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from betahat.analysis import Questions
from betahat.language import msg
from betahat.model.settings import Settings
from betahat.passes.runner import Runner, Threads
from betahat.problems import UsageError
from betahat.table.base import ReadOptions, Table

READING, SETTINGS, QUESTIONS = (
    tuple(field.name for field in fields(kind)) for kind in (ReadOptions, Settings, Questions)
)
_REPEATED = ("missing", "not_missing", "text", "test")
_TEXTS = ("separator", "decimal", "encoding", "query", "date_order", "totals", "na", "flags", "se")
_NUMBERS = ("anova", "brief", "fractions", "steps", "transpose")  # True and False are among them
_TYPES: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(_TEXTS, str),
    **dict.fromkeys(_NUMBERS, Real),
    "header_row": int,
    "last_row": int,
    "latest_year": int,
    "check": (str, PathLike),
}


@dataclass(frozen=True)
class Options:
    reading: ReadOptions
    settings: Settings
    questions: Questions
    dask: object = None

    @staticmethod
    def of(given: Mapping[str, Any]) -> "Options":
        chosen = tidy(given, (*READING, *SETTINGS, *QUESTIONS, "dask"))

        def among(names: Iterable[str]) -> dict[str, Any]:
            return {name: chosen[name] for name in names if name in chosen}

        return Options(
            ReadOptions(**among(READING)),
            Settings(**among(SETTINGS)),
            Questions(**among(QUESTIONS)),
            chosen.get("dask"),
        )

    def open(self, data: object) -> tuple[Table, Runner]:
        """Return the table, and the runner (threads or Dask) that makes the passes over it."""
        from betahat.table.sources import open_table

        if self.dask is None and not type(data).__module__.startswith("dask."):
            return open_table(data, self.reading), Threads()
        try:
            from betahat.passes.dask_runner import open_on_cluster
        except ImportError:
            raise UsageError(
                msg("This needs Dask. Install betahat with its dask extra: betahat[dask].")
            ) from None
        return open_on_cluster(data, self.reading, self.dask)


def tidy(given: Mapping[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    """Check the options' names and types, drop any that is None, and wrap lone values in lists."""
    for name in given.keys() - known:
        near = difflib.get_close_matches(name, known, 1)
        raise UsageError(
            msg("There is no option {name} here.", name=name),
            *(msg("Did you mean {name}?", name=match) for match in near),
        )
    chosen = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in given.items()
        if value is not None
    }
    for name in chosen.keys() & _TYPES:
        if not isinstance(chosen[name], _TYPES[name]):
            raise UsageError(
                msg(
                    "{option} cannot be of type {type}. Give it as the command's option takes it.",
                    option=name,
                    type=type(chosen[name]).__name__,
                )
            )
    for name in chosen.keys() & {"slopes", "means"}:
        chosen[name] = str(chosen[name])
    for name in chosen.keys() & _REPEATED:
        chosen[name] = tuple(map(str, _several(chosen[name])))
    if "exclude" in chosen:
        chosen["exclude"] = tuple(_several(chosen["exclude"]))
    if "at" in chosen:
        if not isinstance(chosen["at"], Mapping):
            raise UsageError(msg('at takes names and values, as in at={{"age": 2}}.'))
        chosen["at"] = {str(name): _several(values) for name, values in chosen["at"].items()}
    if "check" in chosen:
        chosen["check"] = Path(chosen["check"])
    if "se" in chosen:
        chosen["se"] = chosen["se"].lower()
    return chosen


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
