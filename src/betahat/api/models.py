"""Several models at once: compared, chosen among, or one for each group."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from betahat.analysis import Analysis
from betahat.api.options import READING, SETTINGS, Options, tidy
from betahat.api.regression import Regression
from betahat.api.report import Report
from betahat.document.blocks import Document
from betahat.document.layout import Layout
from betahat.language import msg
from betahat.lazy import cached_property
from betahat.model.estimates import strict
from betahat.model.fitting import formula_for
from betahat.problems import Finding, UsageError, warnings_first
from betahat.table.names import resolve

if TYPE_CHECKING:
    from betahat.api.groups import ByGroup
    from betahat.inference.comparison.side_by_side import Comparison
    from betahat.inference.selection.result import Selection

_WITHOUT_QUESTIONS = (*READING, *SETTINGS, "brief", "dask")


def compare(formulas: Sequence[str], data: object, **options: Any) -> "Compared":
    """Fit the formulas to the rows that all can use, and test each against the one before."""
    from betahat.inference.comparison.side_by_side import compare_models

    chosen = Options.of(tidy(options, _WITHOUT_QUESTIONS))
    if not (isinstance(formulas, list | tuple) and formulas):
        raise UsageError(
            msg('A list of formulas comes first, such as ["y ~ a", "y ~ a + b"]; then the data.')
        )
    texts = list(map(_text, formulas))
    table, runner = chosen.open(data)
    parsed = [formula_for(table, text, chosen.settings) for text in texts]
    comparison = compare_models(table, parsed, chosen.settings, runner)
    analyses = [Analysis.of(model, chosen.questions) for model in comparison.models]
    return Compared(comparison, analyses)


def select(
    formula: str,
    data: object,
    *,
    method: str | None = None,
    criterion: str | None = None,
    force: str | Sequence[str] = (),
    enter: float | None = None,
    remove: float | None = None,
    folds: int | None = None,
    **options: Any,
) -> "Selected":
    """Choose among the formula's terms, and cross-validate the choosing in 10 `folds`.

    `method` is "forward", "backward", "stepwise" (the default) or "best", and `criterion` is "p",
    "aic" (the default) or "bic". By p, a term enters at 0.05 and leaves at 0.10.
    """
    from betahat.inference.selection.result import select_terms
    from betahat.inference.selection.stepwise import SelectionRule

    chosen, text = Options.of(tidy(options, _WITHOUT_QUESTIONS)), _text(formula)
    given = {"method": method, "criterion": criterion, "enter": enter, "remove": remove}
    rule = SelectionRule(**tidy(given, tuple(given)))
    if rule.criterion != "p" and (enter, remove) != (None, None):
        raise UsageError(msg("--enter and --remove are for --criterion p. Add it, or drop them."))
    forced = [force] if isinstance(force, str) else list(map(str, force or ()))
    table, runner = chosen.open(data)
    parsed = formula_for(table, text, chosen.settings)
    selection = select_terms(
        table, parsed, chosen.settings, runner, rule, forced, 10 if folds is None else folds
    )
    return Selected(selection, Analysis.of(selection.final, chosen.questions, selection.findings))


def fit_by(formula: str, data: object, *, by: str, **options: Any) -> "ByGroup":
    """Fit the formula to each group of the column `by`. Options are those of `fit`."""
    from betahat.api.groups import ByGroup
    from betahat.inference.by_group.groups import fit_groups

    chosen, text = Options.of(options), _text(formula)
    if not isinstance(by, str):
        raise UsageError(msg("{option} takes the name of a column.", option="by"))
    table, runner = chosen.open(data)
    by = resolve(by, table.names)
    parsed = formula_for(table, text, chosen.settings, reserved=[by])
    return ByGroup(fit_groups(table, parsed, chosen.settings, runner, by), chosen.questions)


def _text(formula: object) -> str:
    if not isinstance(formula, str):
        raise UsageError(
            msg('The formula comes first, as text such as "y ~ a + b"; then the data.')
        )
    return formula


class Compared(Report):
    """A comparison: `models` are the fits, and `changes` has a row for each but the first."""

    def __init__(self, comparison: "Comparison", analyses: Sequence[Analysis]) -> None:
        self.comparison, self._analyses = comparison, analyses
        self.models = [Regression(analysis) for analysis in analyses]
        self.n, self.rows_lost = self.models[0].n, comparison.rows_lost

    @property
    def changes(self) -> pl.DataFrame:
        return _frame([change.to_dict() for change in self.comparison.changes])

    @property
    def table(self) -> pl.DataFrame:
        """A summary table with a row for each model."""
        keys = ("formula", "n", "df_model", "r_squared", "adj_r_squared", "sigma", "aic", "bic")
        rows = [{key: getattr(model, key) for key in keys} for model in self.models]
        return _frame([row | more for row, more in zip(rows, self._extras, strict=True)])

    @cached_property
    def _extras(self) -> list[dict[str, Any]]:
        extras: list[dict[str, Any]] = [{"rows_alone": n} for n in self.comparison.rows_alone]
        if not self._analyses[0].questions.brief:
            for extra, found in zip(extras, self.comparison.presses, strict=True):
                extra |= {"press": found.press, "predicted_r_squared": found.predicted_r_squared}
        return list(strict(extras))

    @property
    def findings(self) -> list[Finding]:
        """The findings about the comparison. Each model has its own besides."""
        return list(warnings_first(self.comparison.findings))

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self.models[0].inputs

    def to_dict(self) -> dict[str, Any]:
        pairs = zip(self.models, self._extras, strict=True)
        return {
            "n": self.n,
            "rows_lost": self.rows_lost,
            "models": [model.to_dict() | extra for model, extra in pairs],
            "changes": [change.to_dict() for change in self.comparison.changes],
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def document(self, layout: Layout) -> Document:
        from betahat.document.reports.comparison import comparison_report

        return comparison_report(self.comparison, self._analyses, layout)


class Selected(Report):
    """A selection: `model` is the chosen fit, and `steps` has a row a move or a size of subset."""

    def __init__(self, selection: "Selection", analysis: Analysis) -> None:
        self.selection, self.model = selection, Regression(analysis)
        self._keys = keys = selection.to_dict()
        self.method: str = keys["method"]
        self.criterion: str = keys["criterion"]
        self.candidates: list[str] = keys["candidates"]
        self.forced: list[str] = keys["forced"]
        self.start: dict[str, Any] = keys["start"]
        self.terms: list[str] = keys["terms"]
        self.cross_validation: dict[str, Any] | None = keys["cross_validation"]

    @property
    def steps(self) -> pl.DataFrame:
        return _frame([self.start, *self._keys["steps"]])[1:]

    @property
    def findings(self) -> list[Finding]:
        return self.model.findings

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self.model.inputs

    def to_dict(self) -> dict[str, Any]:
        model = self.model.to_dict()
        return self.selection.to_dict() | {"model": model, "findings": model["findings"]}

    def document(self, layout: Layout) -> Document:
        from betahat.document.reports.selection import selection_report

        return selection_report(self.selection, self.model.analysis, layout)


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None)
