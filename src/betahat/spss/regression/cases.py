"""The cases of one REGRESSION as a table, and the fit with all its variables, by each /MISSING."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from betahat.arrays import Floats, Ints, Mask
from betahat.design.design import Design
from betahat.diagnostics.bivariate import Bivariate, available_means
from betahat.formula.terms import Formula
from betahat.language import msg, msg_n
from betahat.model.fit import Fit
from betahat.model.fitting import FitWithRows, fit_table, schema_for
from betahat.model.settings import Settings
from betahat.passes.sample import Sample
from betahat.problems import BetahatError, DataError, Finding, warning
from betahat.spss.data.dataset import Dataset, ranks
from betahat.spss.regression.request import Request
from betahat.table.base import Column
from betahat.table.formats.statfiles.value_labels import with_label_findings
from betahat.table.in_memory import FrameTable
from betahat.teaching.sums.from_moments import fit_from_moments


class _CaseTable(FrameTable):
    """A table of cases whose findings about suspicious codes advise MISSING VALUES."""

    labels: Mapping[str, tuple[tuple[float, str], ...]]

    def findings(self, columns: Sequence[Column]) -> tuple[Finding, ...]:
        labelled = [replace(c, value_labels=self.labels.get(c.name, ())) for c in columns]
        advice = msg("If that stands for a missing value, declare it with MISSING VALUES.")
        return tuple(
            replace(each, sentences=(each.sentences[0], advice), remedies=())
            if any("missing" in dict(remedy.options) for remedy in each.remedies)
            else each
            for each in with_label_findings(self, labelled, (), super().findings(columns))
        )


@dataclass(frozen=True, eq=False)
class Cases:
    """The cases of one split group, numbered as SPSS numbers them."""

    places: Ints  # in the data set
    columns: Mapping[str, Floats]
    chosen: Mask  # by /SELECT
    table: FrameTable  # of the chosen


@dataclass(frozen=True, eq=False)
class FullModel:
    cases: Cases
    fitted: FitWithRows  # with every predictor
    bivariate: Bivariate | None = None  # of PAIRWISE, whose fit is to no one set of rows
    remarks: tuple[Finding, ...] = ()


def groups(data: Dataset) -> Iterator[Ints]:
    """Yield the cases that FILTER leaves, for each combination of the split variables."""
    places = np.arange(len(data))
    if data.filter:
        places = places[np.nan_to_num(data.numbers(data.filter)) != 0]
    if not len(places):
        raise DataError(msg("No cases are left. Check the data, SELECT IF and FILTER."))
    if not data.split:
        yield places
        return
    keys = np.array([ranks(data, name)[places] for name in data.split])
    order = np.lexsort(keys[::-1])
    parts = np.split(places[order], np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1)
    yield from sorted(parts, key=lambda part: int(part[0]))


def base_fit(
    data: Dataset, places: Ints, request: Request, formula: Formula, variables: Sequence[str]
) -> FullModel:
    """Fit the full model. A case needs all of `variables`, which may be more than the formula's."""
    own = data.take(places)
    columns = {name: own.numbers(name, codes=request.include) for name in variables}
    chosen = np.full(len(own), True) if request.select is None else request.select(own) == 1
    precision = request.weights and data[request.weights].name
    roles = {"WEIGHT": data.weight, "REGWGT": precision}
    # One variable may have several roles, in which its gaps and signs are treated differently.
    taken = [*variables, precision if precision == data.weight else None]
    frequency, weights = (
        name and (f"{name} ({role})" if name in taken else name) for role, name in roles.items()
    )
    for column, name in ((frequency, data.weight), (weights, precision)):
        if column and name:
            columns[column] = np.maximum(own.numbers(name), 0)
    counts, precisions = (
        np.nan_to_num(columns[name]) if name else np.ones(len(own)) for name in (frequency, weights)
    )
    counts = counts * chosen * (precisions > 0)
    remarks: tuple[Finding, ...] = ()
    if request.missing == "MEANSUBSTITUTION":
        remarks = _substitute(columns, variables, counts * precisions)
    labels = {name: data[name].label for name in columns if name in data.variables}
    table = _CaseTable(
        pl.DataFrame({name: values[chosen] for name, values in columns.items()}),
        columns={name: Column(name, "number", labels.get(name)) for name in columns},
        rows=places[chosen] + 1,
        source=replace(data.source, frequency=frequency),
    )
    table.labels = {
        name: tuple(
            (c, text) for c, text in data[name].value_labels.items() if not isinstance(c, str)
        )
        for name in labels
    }
    cases = Cases(places, columns, chosen, table)
    settings = Settings(weights=weights, level=request.confidence / 100)
    names = [*formula.predictors, formula.response.value]
    if request.missing == "PAIRWISE" and any(np.isnan(columns[name]).any() for name in names):
        figures = Bivariate.pairwise(np.array([columns[n] for n in names]), counts, precisions)
        return _pairwise(cases, formula, settings, figures)
    also = [] if request.missing == "PAIRWISE" else list(map(table.column, variables))
    return FullModel(cases, fit_table(table, formula, settings, also=also), None, remarks)


def _substitute(
    columns: dict[str, Floats], variables: Sequence[str], weights: Floats
) -> tuple[Finding, ...]:
    means = available_means(np.array([columns[name] for name in variables]), weights)
    count = 0
    for name, mean in zip(variables, means, strict=True):
        gaps = np.isnan(columns[name])
        count += int(np.count_nonzero(weights[gaps]))
        columns[name] = np.where(gaps, mean, columns[name])
    filled = warning(
        "rows_dropped",
        msg_n(
            "{count:count} missing value was replaced by its variable's mean.",
            "{count:count} missing values were replaced by their variables' means.",
            count,
        ),
        msg("That counts guesses as data, so estimates and their standard errors are biased."),
    )
    return (filled,) if count else ()


def _pairwise(cases: Cases, formula: Formula, settings: Settings, figures: Bivariate) -> FullModel:
    """Fit from pairwise correlations. As in SPSS, n is the fewest cases that any pair has."""
    n = float(figures.counts.min())
    remedy = msg("Use /MISSING LISTWISE, or leave out a variable with many gaps.")
    if not np.isfinite(figures.correlations).all():
        raise DataError(msg("Some pair of variables has too few cases, or no variation."), remedy)
    try:
        fit: Fit = fit_from_moments(
            formula, n, figures.means, figures.deviations, figures.correlations, settings.level
        )
    except BetahatError as error:
        raise DataError(error.sentences[0], remedy) from error
    design = Design(formula, schema_for(cases.table, formula, settings))
    remark = warning(
        "rows_dropped",
        msg(
            "Missing values were dropped pairwise: each correlation has its own cases, from "
            "{least:data} to {most:data}, and the tests take the smallest number as n.",
            least=n,
            most=float(figures.counts.max()),
        ),
        msg("Such tests are approximate. Compare with /MISSING LISTWISE."),
    )
    fitted = FitWithRows(replace(fit, design=design), Sample(cases.table, design), settings)
    return FullModel(cases, fitted, figures, (remark,))
