"""From the choices to a call of the Python API, and to the command and code that repeat it."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from betahat.api.entry_points import fit
from betahat.api.models import Compared, compare
from betahat.api.regression import Regression
from betahat.formula.terms import Formula
from betahat.language import Message, msg
from betahat.language.catalogue import locale_language
from betahat.model.fitting import formula_for
from betahat.model.settings import MOST_LAGS, Settings
from betahat.problems import BetahatError, UsageError
from betahat.web.choices import COLUMN_SETTINGS, Choices, ModelChoice
from betahat.web.datasets import Opened

_DEFAULTS = {"se": "classical", "level": 0.95}


class FieldError(UsageError):
    """A mistake in one field of the page."""

    def __init__(self, name: str, sentence: Message) -> None:
        super().__init__(sentence)
        self.name = name


def parsed(opened: Opened, model: ModelChoice) -> Formula:
    roles = {name: model.settings.get(name) for name in COLUMN_SETTINGS}
    known: dict[str, Any] = {role: name for role, name in roles.items() if name in opened.columns}
    return formula_for(opened.table, model.formula, Settings(**known))


def next_step(opened: Opened, choices: Choices) -> Message | None:
    """Return what the user must still choose before there is a model to show."""
    if not choices.model.formula:
        return msg("Next, choose the response: the variable that you want to explain.")
    with suppress(BetahatError):
        if not (choices.typed or parsed(opened, choices.model).terms):
            return msg("Now tick one or more predictors.")
    return None


def settings_of(model: ModelChoice) -> dict[str, Any]:
    """Return a model's settings as the keywords of `fit`."""
    options: dict[str, Any] = dict(model.settings)
    if options.get("se") == "cluster":
        del options["se"]
        if "cluster" not in options:
            raise FieldError(
                "cluster", msg("Choose the column that says which cluster a row is in.")
            )
    if "lags" in options:
        if not re.fullmatch("[0-9]{1,4}", options["lags"]) or int(options["lags"]) > MOST_LAGS:
            sentence = msg("--lags must be a whole number from 0 to {limit}.", limit=MOST_LAGS)
            raise FieldError("lags", sentence)
        options["lags"] = int(options["lags"])
    if "level" in options:
        if not re.fullmatch(r"[1-9][0-9]?(\.[0-9]{1,9})?", options["level"]):
            raise FieldError("level", msg("Give the level as a percentage below 100, such as 95."))
        options["level"] = float(options["level"] + "e-2")
    if model.exclude:
        options["exclude"] = model.exclude
    return {name: value for name, value in options.items() if value != _DEFAULTS.get(name)}


@dataclass(frozen=True)
class Job:
    """A call of the API: a fit if it has one formula, and a comparison if it has several."""

    opened: Opened
    formulas: tuple[str, ...]
    settings: Mapping[str, Any]
    questions: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(opened: Opened, model: ModelChoice) -> "Job":
        return Job(opened, (model.formula,), settings_of(model))

    @property
    def key(self) -> tuple[object, ...]:
        return (self.formulas, *sorted(self.settings.items()))

    def asking(self, **questions: Any) -> "Job":
        return replace(self, questions={**self.questions, **questions})

    def regression(self) -> Regression:
        """Return the fit of the last formula, with no questions asked."""
        alone = replace(self, formulas=self.formulas[-1:])
        found: Regression = self.opened.fits.get(
            alone.key, lambda: fit(self.formulas[-1], self.opened.table, **self.settings)
        )
        return found

    def run(self, *, brief: bool = False) -> Regression | Compared:
        if len(self.formulas) > 1:
            found: Compared = self.opened.fits.get(
                (self.key, brief),
                lambda: compare(self.formulas, self.opened.table, **self.settings, brief=brief),
            )
            return found
        regression = self.regression()
        if not brief:
            _ = regression.analysis.diagnosis  # on the fit that is kept, so that it runs once
        asked = {**self.questions, "brief": True} if brief else self.questions
        return regression.ask(**asked) if asked else regression

    def command(self, choices: Choices) -> str:
        name = self.opened.dataset.name
        words = ["betahat", "fit" if len(self.formulas) == 1 else "compare"]
        # Neither the file's name nor a formula may look like an option.
        words.append(f"./{name}" if name.startswith("-") else name)
        words += [f" {text}" if text.startswith("-") else text for text in self.formulas]
        for option, value in (self._options | _presentation(choices)).items():
            words += _arguments("--" + option.replace("_", "-"), value)
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def python(self, choices: Choices) -> str:
        single = len(self.formulas) == 1
        call, name = ("fit", "fit") if single else ("compare", "models")
        arguments = [
            _literal(self.formulas[0] if single else self.formulas),
            _literal(self.opened.dataset.name),
            *_keywords(self._options),
        ]
        shown = ", ".join(_keywords(_presentation(choices)))
        return (
            f"import betahat as bh\n\n{name} = bh.{call}({', '.join(arguments)})\n"
            f"print({f'{name}.text({shown})' if shown else name})"
        )

    @property
    def _options(self) -> dict[str, Any]:
        query = self.opened.dataset.query
        reading = {**self.opened.reading, **({"query": query} if query else {})}
        return {**self.settings, **self.questions, **reading}


def _presentation(choices: Choices) -> dict[str, Any]:
    shown: dict[str, Any] = {"style": choices.style, "digits": choices.digits}
    shown = {name: value for name, value in shown.items() if value != getattr(Choices, name)}
    english = choices.lang == locale_language() == "en"
    return shown if english else shown | {"lang": choices.lang}


def _arguments(flag: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = tuple(f"{name}={item}" for name, item in value.items())
    for item in value if isinstance(value, tuple) else (value,):
        yield from [flag] if item is True else [flag, str(item)]


def _keywords(options: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_literal(value)}" for name, value in options.items()]


def _literal(value: Any) -> str:
    """Write a Python literal. JSON's strings, numbers, lists and objects are Python's too."""
    return "True" if value is True else json.dumps(value, ensure_ascii=False)
