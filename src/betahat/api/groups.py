"""One model for each group, as a Python user holds them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from betahat.analysis import Analysis, Questions
from betahat.api.regression import Regression
from betahat.api.report import Report
from betahat.document.blocks import Document
from betahat.document.layout import Layout
from betahat.files import PathLike
from betahat.inference.by_group.chow_test import Homogeneity, homogeneity
from betahat.inference.by_group.groups import Groups
from betahat.inference.overview import gathered
from betahat.language import msg
from betahat.lazy import cached_property
from betahat.model.summary import statistics
from betahat.problems import (
    BetahatError,
    DataChangedError,
    DataError,
    Finding,
    UsageError,
    warning,
    warnings_first,
)
from betahat.table.values.cells import as_frame


class ByGroup(Report):
    """A fit for each group, as `result[name]`. Checks and findings are computed on first use."""

    def __init__(self, groups: Groups, questions: Questions) -> None:
        if questions.check is not None:
            raise UsageError(msg("--check takes one model. Leave it out, or leave out --by."))
        self._groups, self._questions = groups, questions
        self.by, self.formula = groups.grouped.by.name, groups.formula.text

    @cached_property
    def coefficients(self) -> pl.DataFrame:
        """The coefficients of all the groups that could be fitted, in one long table."""
        terms, columns = self._groups.coefficients()
        stub = {
            "group": pl.Series(self._groups.labels)[columns.pop("group")],
            "term": pl.Series(terms)[columns.pop("term")],
        }
        finite = {name: np.where(np.isinf(v), np.nan, v) for name, v in columns.items()}
        return as_frame(stub | finite)

    @cached_property
    def groups(self) -> pl.DataFrame:
        """A row for every group, with its n, R² and so on, or else the `error` that stopped it."""
        labels, figures = self._groups.labels, self._groups.statistics()
        errors = pl.Series(list(map(self.failed.get, labels)), dtype=pl.String)
        frame = as_frame({"group": pl.Series(labels), **figures, "error": errors})
        counts = pl.col("n", "n_dropped", "df_model", "df_resid")
        whole = not (figures["n"] % 1 > 0).any()
        return frame.with_columns(counts.cast(pl.Int64)) if whole else frame

    @cached_property
    def failed(self) -> dict[Any, str]:
        """Why each group that could not be fitted was refused."""
        return {self._groups.labels[at]: str(why) for at, why in self._groups.refusals.items()}

    @cached_property
    def _homogeneity(self) -> Homogeneity | None:
        return homogeneity(self._groups)

    @property
    def homogeneity(self) -> dict[str, Any] | None:
        """The test that one model serves all the groups."""
        return None if self._homogeneity is None else self._homogeneity.to_dict()

    def __getitem__(self, name: object) -> Regression:
        groups = self._groups
        spellings = (groups.labels, groups.names)
        at = next((names.index(name) for names in spellings if name in names), None)
        if at is None:
            raise DataError(
                msg(
                    "{column} has no level {level} among the rows used. Its levels are {levels}.",
                    column=self.by,
                    level=str(name),
                    levels=groups.names,
                )
            )
        if at in groups.refusals:
            raise DataError(*groups.refusal(at).sentences)
        ((_, fitted),) = groups.with_rows(at)
        return Regression(Analysis(fitted.fit, fitted, self._questions))

    def __iter__(self) -> Iterator[Any]:
        """Yield the label of each group that could be fitted."""
        return (label for label in self._groups.labels if label not in self.failed)

    @cached_property
    def _analyses(self) -> dict[int, Analysis]:
        """Each fitted group's analysis. A group that cannot answer the questions drops them."""
        analyses, refusals = {}, []
        for at, fitted in self._groups.with_rows():
            analysis = Analysis(fitted.fit, fitted, self._questions)
            try:
                _ = analysis.findings
            except DataChangedError:
                raise
            except BetahatError as error:
                refusals.append(error)
                about = msg("The question cannot be answered for this group.")
                remarks = (warning("group", about, *error.sentences),)
                plain = Questions(self._questions.brief)
                analysis = replace(analysis, questions=plain, remarks=remarks)
                _ = analysis.findings
            analyses[at] = analysis
        if len(refusals) == len(analyses):
            raise refusals[0]
        return analyses

    @cached_property
    def findings(self) -> list[Finding]:
        """The findings about the whole, and the groups' own findings gathered by kind."""
        names, test = self._groups.names, self._homogeneity
        own = gathered({names[at]: a.findings for at, a in self._analyses.items()}, "group")
        return list(
            warnings_first([*self._groups.findings, *(test.findings if test else ()), *own])
        )

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self._groups.grouped.table.source.paths

    def to_dict(self) -> dict[str, Any]:
        groups = self._groups
        blank = dict.fromkeys(statistics(next(iter(self._analyses.values())).fit))

        def record(at: int) -> dict[str, Any]:
            if at in self._analyses:
                return self._analyses[at].to_dict()
            why = {"findings": [groups.refusal(at).to_dict()], "error": str(groups.refusals[at])}
            return blank | {"formula": self.formula, "coefficients": []} | why

        return {
            "by": self.by,
            "formula": self.formula,
            "groups": [{"group": label} | record(at) for at, label in enumerate(groups.labels)],
            "homogeneity": self.homogeneity,
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def document(self, layout: Layout) -> Document:
        from betahat.document.reports.groups import groups_report

        return groups_report(self._groups, self._analyses, self._homogeneity, self.findings, layout)

    def rows(self) -> pl.DataFrame:
        """Return the input's rows, each with its fitted value and influence in its own group."""
        from betahat.inference.by_group.row_results import group_rows

        return group_rows(self._groups).to_polars()

    def write_rows(self, path: PathLike) -> None:
        """Write `rows()` as .csv, .tsv, .xlsx, .parquet or .sav."""
        from betahat.inference.by_group.row_results import group_rows
        from betahat.table.writing.rows import check_extension, write_rows

        rows = group_rows(self._groups, check_extension(path))
        write_rows(rows, path, self._groups.grouped.table.source)
