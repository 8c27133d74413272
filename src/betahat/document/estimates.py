"""The fitted equation, and the tables that every fit has."""

import math
from collections.abc import Sequence

from betahat.document.blocks import Cell, Equation, Grid, Span
from betahat.document.maths import Accent, Maths, Name, Operator, Row
from betahat.language import Number, Text, msg, msg_in
from betahat.model.estimates import Estimates
from betahat.model.fit import Fit
from betahat.model.standardised import betas, has_products, refit_betas, variance_inflation

_MOST_IN_EQUATION = 16


def coefficient_names(fit: Fit) -> list[Text]:
    """Return the coefficients' names for a report, with variable labels where there are any."""
    design = fit.design
    names: list[Text] = [msg("(Intercept)")] if design.intercept else []
    for term in design.terms:
        labels = [design.describe(variable) for variable in term.variables]
        own = labels == [variable.label for variable in term.variables]
        names += design.names[len(names) : term.coefficients.stop] if own else term.names(labels)
    return names


def fitted_equation(fit: Fit) -> Equation:
    design, kept = fit.design, fit.solution.kept.tolist()
    items: list[Maths] = [Accent(Name(design.formula.response.label)), Operator("=")]
    for place, j in enumerate(kept[:_MOST_IN_EQUATION]):
        value = float(fit.solution.coefficients[j])
        items += (
            [Operator("−" if value < 0 else "+"), Number(abs(value))] if place else [Number(value)]
        )
        if j or not design.intercept:
            items += [Operator("·"), Name(design.names[j])]
    if len(kept) > _MOST_IN_EQUATION:
        items += [Operator("+"), Operator("…")]
    return Equation(Row(items if kept else [*items, Number(0)]))


def estimate_header() -> list[Cell]:
    """The headings of `estimate_cells`; the last two go under `interval_span`."""
    return [
        msg("Estimate"),
        msg("Std. error"),
        "t",
        "p",
        msg_in("interval", "Low"),
        msg_in("interval", "High"),
    ]


def interval_span(level: float) -> Span:
    return Span(msg("{level:%} interval", level=level), 2)


def estimate_cells(estimates: Estimates, row: int) -> list[Cell]:
    columns = estimates.columns()
    return [
        Number(float(values[row]), "p" if name == "p_value" else "")
        for name, values in columns.items()
    ]


def coefficient_grid(fit: Fit) -> Grid:
    standardised, notes = reported_betas(fit)
    inflation = variance_inflation(fit)
    rows = [
        [
            name,
            *estimate_cells(fit.coefficients, j),
            _optional(standardised[j], "3f"),
            _optional(inflation[j], "2f" if inflation[j] < 1e5 else "2g"),
        ]
        for j, name in enumerate(coefficient_names(fit))
    ]
    if references := reference_levels([fit]):
        notes.insert(0, msg("Reference levels: {levels}.", levels=references))
    notes[:0] = fit.covariance.notes
    return Grid(
        msg("Coefficients"),
        [msg("Term"), *estimate_header(), msg("Beta"), msg("VIF")],
        rows,
        [Span("", 5), interval_span(fit.level), Span("", 2)],
        notes=notes,
    )


def reference_levels(fits: Sequence[Fit]) -> list[Text]:
    levels = {
        (part.factor.levels[0], fit.design.describe(part.variable)): None
        for fit in fits
        for term in fit.design.terms
        for part in term.parts
        if part.factor is not None and not part.every_level
    }
    return [msg("{level} for {column}", level=level, column=column) for level, column in levels]


def reported_betas(fit: Fit) -> tuple[Sequence[float], list[Text]]:
    """The standardised coefficients that the modern and APA styles print, and a note on which."""
    if not has_products(fit):
        return betas(fit).tolist(), []
    refit = refit_betas(fit).tolist()
    if all(map(math.isnan, refit)):
        return betas(fit).tolist(), [
            msg(
                "Beta is b × sd(column) / sd(y), which for a product or power depends on the "
                "origin."
            )
        ]
    return refit, [
        msg("Beta is from standardising the variables before forming products and powers.")
    ]


def _optional(value: float, style: str) -> Cell:
    return None if math.isnan(value) else Number(float(value), style)


def fit_grid(fit: Fit) -> Grid:
    return Grid(
        msg("Fit"),
        ["n", "R", "R²", msg("Adjusted R²"), "s", "AIC", "BIC"],
        [
            [
                Number(fit.n, "data"),
                *map(Number, (fit.r, fit.r_squared, fit.adj_r_squared, fit.sigma)),
                Number(fit.aic, "1f"),
                Number(fit.bic, "1f"),
            ]
        ],
        stub=0,
    )


def overall_grid(fit: Fit) -> Grid:
    def line(name: Text, squares: float, df: float, *, mean: bool = True) -> list[Cell]:
        return [
            name,
            Number(squares),
            Number(df, "data"),
            Number(squares / df) if mean and df else None,
        ]

    notes: list[Text] = []
    if not fit.from_mean:
        notes.append(msg("Sums of squares are measured from zero, as the model has no intercept."))
    if fit.covariance.robust:
        notes.append(
            msg(
                "F is Wald's test from the robust covariance, on {df_num} and {df_den:data} "
                "degrees of freedom, not the ratio of mean squares.",
                df_num=fit.df_model,
                df_den=fit.covariance.df,
            )
        )
    return Grid(
        msg("Analysis of variance"),
        [msg("Source"), msg("Sum of squares"), msg("df"), msg("Mean square"), "F", "p"],
        [
            [
                *line(msg("Regression"), fit.ss_model, fit.df_model),
                Number(fit.overall.f),
                Number(fit.overall.p_value, "p"),
            ],
            [*line(msg("Residual"), fit.ss_resid, fit.df_resid), None, None],
            [
                *line(msg("Total"), fit.ss_total, fit.df_model + fit.df_resid, mean=False),
                None,
                None,
            ],
        ],
        notes=notes,
    )
