"""Several models at once, compared or chosen among."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from betahat.analysis import Analysis
from betahat.api.questions import Refusals, answerable, require_answered
from betahat.api.regression import Regression
from betahat.api.report import Report
from betahat.document.blocks import Document
from betahat.document.layout import Layout
from betahat.language import Message, msg
from betahat.lazy import cached_property
from betahat.model.estimates import strict
from betahat.model.fitting import FitWithRows
from betahat.problems import Finding, note, warnings_first
from betahat.spec.options import Questions

if TYPE_CHECKING:
    from betahat.inference.comparison.side_by_side import Comparison
    from betahat.inference.selection.result import Selection


def _unanswered(*why: Message) -> Finding:
    return note("comparison", msg("A question cannot be answered for this model."), *why)


def beyond_candidates(full: FitWithRows, questions: Questions) -> Refusals:
    """Return the questions that are mistakes. To ask of a term that was not chosen is none."""
    return answerable(Analysis(full.fit, full, questions), _unanswered)[1]


class Compared(Report):
    """A comparison: `models` are the fits, and `changes` has a row for each but the first."""

    def __init__(self, comparison: "Comparison", questions: Questions) -> None:
        asked = [answerable(Analysis.of(m, questions), _unanswered) for m in comparison.models]
        # The largest model's refusal is the most telling, as it knows the most names.
        require_answered([own for _, own in sorted(asked, key=lambda pair: -pair[0].fit.rank)])
        self.comparison, self._analyses = comparison, [analysis for analysis, _ in asked]
        self.models = list(map(Regression, self._analyses))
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

    def __init__(self, selection: "Selection", questions: Questions) -> None:
        chosen = Analysis.of(selection.final, questions, selection.findings)
        analysis, refusals = answerable(chosen, _unanswered)
        if refusals:
            require_answered([beyond_candidates(selection.full, questions), refusals])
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
