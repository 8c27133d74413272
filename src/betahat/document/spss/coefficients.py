"""Coefficients, Excluded Variables, Coefficient Correlations and Collinearity Diagnostics."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from betahat.arrays import Floats
from betahat.diagnostics.bivariate import coefficient_correlations, spss_betas, tolerances
from betahat.diagnostics.measures import conditioning, response_correlations
from betahat.document.blocks import Block, Cell, Grid
from betahat.document.estimates import reference_levels
from betahat.document.spss import parts
from betahat.document.spss.parts import Footnotes, Headings, fixed, grouped, in_units, optional
from betahat.inference.selection.excluded import excluded
from betahat.language import Number, Text, msg, msg_in
from betahat.model.fit import Fit
from betahat.model.standardised import has_products, variance_inflation


class _Column(NamedTuple):
    heading: Text
    values: Floats
    cell: Callable[[float], Cell] = optional


def _columns(fit: Fit, wanted: frozenset[str]) -> Iterator[tuple[Text, list[_Column]]]:
    own = fit.coefficients
    yield (
        msg("Unstandardized Coefficients"),
        [_Column("B", own.estimate, in_units), _Column(msg("Std. Error"), own.std_error, in_units)],
    )
    yield msg("Standardized Coefficients"), [_Column(msg("Beta"), spss_betas(fit))]
    yield "", [_Column("t", own.t, fixed), _Column(parts.sig(), own.p_value, fixed)]
    if "CI" in wanted:
        yield (
            msg("{level:%} Confidence Interval for B", level=fit.level),
            [
                _Column(msg("Lower Bound"), own.ci_low, in_units),
                _Column(msg("Upper Bound"), own.ci_high, in_units),
            ],
        )
    if "ZPP" in wanted:
        headings = (
            msg_in("spss", "Zero-order"),
            msg_in("spss", "Partial"),
            msg_in("spss", "Part"),
        )
        yield (
            msg_in("spss", "Correlations"),
            list(map(_Column, headings, response_correlations(fit))),
        )
    if wanted & {"TOL", "COLLIN"}:
        yield (
            msg("Collinearity Statistics"),
            [
                _Column(msg("Tolerance"), tolerances(fit)),
                _Column(msg_in("spss", "VIF"), variance_inflation(fit)),
            ],
        )


def coefficient_grid(fits: Sequence[Fit], wanted: frozenset[str]) -> Grid:
    notes, groups = Footnotes(), []
    caption = notes.title(msg_in("spss", "Coefficients"), fits, *_conventions(fits))
    for number, fit in enumerate(fits, 1):
        spans, names = list(_columns(fit, wanted)), parts.names(fit)
        columns = [column for _, members in spans for column in members]
        rows = [[names[j], *(c.cell(c.values[j]) for c in columns)] for j in fit.solution.kept]
        groups.append((str(number), rows))
    headings: list[Headings] = [(span, [c.heading for c in members]) for span, members in spans]
    return grouped(caption, [("", [msg("Model"), None]), *headings], groups, notes)


def _conventions(fits: Sequence[Fit]) -> Iterator[Text]:
    yield from fits[-1].covariance.notes
    if references := reference_levels(fits):
        yield msg("Reference levels: {levels}.", levels=references)
    if any(map(has_products, fits)):
        yield msg(
            "Beta is b × sd(column) / sd(y), which for a product or power depends on the origin."
        )


def excluded_grid(
    fits: Sequence[Fit], full: Fit, predictors: Sequence[Text], wanted: frozenset[str]
) -> Iterator[Grid]:
    notes, groups, names = Footnotes(), [], parts.names(full)
    caption = notes.title(msg("Excluded Variables"), fits)
    more = bool(wanted & {"TOL", "COLLIN"})
    for number, (fit, present) in enumerate(zip(fits, predictors, strict=True), 1):
        out, note = excluded(fit, full), msg("Predictors in the Model: {names}", names=present)
        figures = [out.t, out.p_value, out.partial, out.tolerance]
        figures += [out.vif, out.least_tolerance] if more else []
        rows = [
            [names[j], notes.mark(fixed(out.beta[at]), note), *(fixed(f[at]) for f in figures)]
            for at, j in enumerate(out.columns)
        ]
        groups.append((str(number), rows))
    own: list[Cell] = [msg("Beta In"), "t", parts.sig(), msg("Partial Correlation")]
    collinearity = [
        msg("Tolerance"),
        *([msg_in("spss", "VIF"), msg("Minimum Tolerance")] if more else []),
    ]
    headings: list[Headings] = [
        ("", [msg("Model"), None, *own]),
        (msg("Collinearity Statistics"), collinearity),
    ]
    if any(rows for _, rows in groups):
        yield grouped(caption, headings, groups, notes)


def _every_name(fits: Sequence[Fit], start: int) -> dict[str, Text]:
    """The estimated coefficients of any model, without the constant if `start` is 1."""
    return {
        fit.design.names[j]: name
        for fit in fits
        for j, name in enumerate(parts.names(fit))
        if not fit.aliased[j] and j >= start * fit.design.intercept
    }


def covariance_grid(fits: Sequence[Fit]) -> Block:
    names, title = _every_name(fits, 1), msg("Coefficient Correlations")
    if len(names) > parts.WIDEST_MATRIX:
        return parts.too_wide(title)
    notes, groups = Footnotes(), []
    for number, fit in enumerate(fits, 1):
        place = {fit.design.names[j]: j for j in fit.solution.kept}
        rows = [
            [
                None if at else kind,
                names[key],
                *(cell(matrix[place[key], place[k]]) if k in place else None for k in names),
            ]
            for kind, matrix, cell in (
                (msg_in("spss", "Correlations"), coefficient_correlations(fit), fixed),
                (msg("Covariances"), fit.vcov, in_units),
            )
            for at, key in enumerate(filter(place.__contains__, names))
        ]
        groups.append((str(number), rows))
    headings = [("", [msg("Model"), None, None, *names.values()])]
    return grouped(notes.title(title, fits), headings, groups, notes, stub=3)


def collinearity_grid(fits: Sequence[Fit]) -> Block:
    names, title = _every_name(fits, 0), msg("Collinearity Diagnostics")
    if len(names) > parts.WIDEST_MATRIX:
        return parts.too_wide(title)
    notes, groups = Footnotes(), []
    for number, fit in enumerate(fits, 1):
        found = conditioning(fit, centred=False)
        place = {fit.design.names[j]: at for at, j in enumerate(found.columns)}
        rows: list[list[Cell]] = [
            [
                str(at + 1),
                in_units(found.eigenvalues[at]),
                in_units(found.indices[at]),
                *(Number(float(shares[place[k]]), ".2f") if k in place else None for k in names),
            ]
            for at, shares in enumerate(found.proportions)
        ]
        groups.append((str(number), rows))
    own = [msg("Model"), msg("Dimension"), msg("Eigenvalue"), msg("Condition Index")]
    headings: list[Headings] = [("", own), (msg("Variance Proportions"), list(names.values()))]
    return grouped(notes.title(title, fits), headings, groups, notes)
