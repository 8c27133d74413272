"""A Spec as a TOML file. People send each other such files, so one names no output or address."""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from betahat.files import PathLike, check_target, replacing
from betahat.language import msg, option_name
from betahat.problems import BetahatError, UsageError, WriteError
from betahat.spec.copying import as_typed
from betahat.spec.kinds import Choice
from betahat.spec.options import Presentation, RunOptions
from betahat.spec.spec import COMMANDS, Spec, is_input
from betahat.spec.toml import read_toml

_OF_ONE_RUN = (
    *RunOptions.declared(),
    *Presentation.declared(),
    *("output", "format", "save", "rows", "plot", "plots", "plot_format"),
)
_ADDRESS = re.compile(r"\w[\w+]+://|[\\/]{2}")  # of a database, or of another machine's share
_ONE_SELECT = re.compile(r"(?is)[\s(]*(select|with)\b[^;]*;?\s*")


def read_analysis(path: PathLike, **overrides: object) -> Spec:
    """Read a Spec. The `overrides` that are not None come from whoever runs it."""
    path = Path(path).expanduser()
    content = read_toml(path, float)
    try:
        command = Choice(list(COMMANDS)).checked(content.pop("command", "fit"), msg("The command"))
        for name, value in content.items():
            _refuse_unsafe(name, value)
        spec = Spec.of(command, **content)
    except UsageError as error:
        raise UsageError(msg("{path} has a mistake.", path=str(path)), *error.sentences) from None
    inputs = (name for name in spec.given if is_input(name))
    spec = spec.changed(**{name: _beside(path, content[name], name) for name in inputs})
    spec = spec.changed(**{name: value for name, value in overrides.items() if value is not None})
    return replace(spec, file=path)


def _refuse_unsafe(name: str, value: object) -> None:
    if name in _OF_ONE_RUN:
        raise UsageError(
            msg(
                "An analysis file cannot set {name}. Remove it, and give it when you run the file.",
                name=name,
            )
        )
    if name == "query" and not _ONE_SELECT.fullmatch(str(value)):
        raise UsageError(
            msg("In an analysis file, --query must be one SELECT, with no semicolon inside it.")
        )


def _beside(file: Path, place: object, name: str) -> object:
    """Return an input's path as seen from the working folder, and no longer from the file's."""
    if name == "sums" and isinstance(place, dict):
        return place
    if not isinstance(place, str) or "\0" in place or _ADDRESS.match(place):
        raise UsageError(
            msg("{path} has a mistake.", path=str(file)),
            msg(
                "{option} must name a file on this computer. Give any address when you run the "
                "analysis.",
                option=option_name(name),
            ),
        )
    found = file.parent / os.path.expanduser(place)  # noqa: PTH111
    return "./-" if str(found) == "-" else str(found)


def write_analysis(spec: Spec, path: PathLike) -> None:
    import tomli_w

    check_analysis_target(spec, path)
    folder, content = check_target(path).parent, {"command": spec.command}
    for name, value in spec.given.items():
        typed = _from(folder, name, value) if is_input(name) else as_typed(name, value)
        if typed is not None and name not in _OF_ONE_RUN:
            content[name] = typed
    with replacing(path, spec.paths) as draft:
        plain = json.loads(json.dumps(content, default=str))  # a date or a Decimal becomes text
        draft.write_text(tomli_w.dumps(plain), encoding="utf-8")


def check_analysis_target(spec: Spec, path: PathLike) -> None:
    """Refuse a name that belongs to another kind of file, or an analysis that could not be read."""
    target, is_analysis = check_target(path, spec.paths), False
    with suppress(BetahatError):
        is_analysis = not target.exists() or bool(read_analysis(target))
    if Path(path).suffix.lower() != ".toml" or not is_analysis:
        raise WriteError(
            msg(
                "{path} is the name of another kind of file than an analysis. Choose a new name "
                "that ends in .toml.",
                path=os.fspath(path),
            )
        )
    if spec["query"]:
        _refuse_unsafe("query", spec["query"])


def _from(folder: Path, name: str, place: Any) -> Any:
    """Return an input's path as seen from the folder, or None for what is no file."""
    if not isinstance(place, str | os.PathLike):
        return place if name == "sums" else None
    if place == "-" or "://" in os.fspath(place):
        return None
    whole = Path(os.path.expanduser(place))  # noqa: PTH111
    whole = whole.parent.resolve() / whole.name
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        whole = Path(os.path.relpath(whole, folder))
    return whole.as_posix()
