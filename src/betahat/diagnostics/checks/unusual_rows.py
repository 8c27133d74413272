"""Rows that lie far from the fit, rows that it depends on, and rows that it must pass through."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from betahat.diagnostics.checks.remedies import robust_errors
from betahat.diagnostics.residuals.augmented_fit import AugmentedFit
from betahat.diagnostics.residuals.extremes import Extremes, outlier_limit
from betahat.language import Text, msg, msg_n
from betahat.model.distributions import t_p_value
from betahat.model.fit import Fit
from betahat.model.influence import Influence
from betahat.problems import Finding, note, warning

MOST_NAMED = 5
_MATTERS = 0.004  # the share of the residual sum of squares that an outlier must hold
# A row far out that agrees with the others does no harm. This p is shared among the coefficients,
# as more of them make more rows far out.
_OFF_THE_LINE = 0.018
_HEAVY, _RULING = 0.5, 4  # Cook's distances
_GROSS = 1.4  # times the limit for an outlier
_LEAST_DF = 3
_CHECK = msg("Look for a recording error; if there is none, report the fit with and without it.")


@dataclass(frozen=True)
class Unusual:
    place: int  # among the extremes
    row: int
    t: float  # its studentised residual; infinite if the other rows fit exactly
    cooks_d: float
    share: float  # of the residual sum of squares, which would go with it
    outlying: bool
    serious_outlier: bool  # outlying by enough to matter
    influential: bool
    coefficient: int  # the one that it moves most
    without: float  # that coefficient's value without it


def unusual_rows(fit: Fit, extremes: Extremes) -> list[Unusual]:
    """The outliers and the rows with much influence, the most serious first."""
    if fit.df_resid < _LEAST_DF or not fit.rank:
        return []
    influence, limit = Influence(fit, extremes.rows), outlier_limit(fit)
    standardised, student = influence.std_residual, influence.student_residual
    student = np.where(np.isnan(student), np.copysign(np.inf, standardised), student)
    p_values, changes = t_p_value(student, fit.df_resid - 1), influence.dfbeta
    errors = np.where(fit.aliased, np.nan, fit.unit_errors)
    # Not DFBETAS, which is undefined if the other rows fit exactly.
    moves = np.nan_to_num(np.abs(changes / fit.sigma / errors[:, None]))
    if fit.design.intercept and fit.df_model:
        moves[0] = 0
    found, off_line = [], _OFF_THE_LINE / max(3, fit.rank)
    for place in np.flatnonzero(np.isfinite(standardised)).tolist():
        t, cook, j = student[place], influence.cooks_d[place], int(moves[:, place].argmax())
        share = float(standardised[place] ** 2 / fit.df_resid)
        outlying = bool(abs(t) > limit)
        remote = influence.leverage[place] > 1.5 * fit.rank / fit.n
        moving = (cook >= _HEAVY or moves[j, place] >= 1) and p_values[place] < off_line
        ruling = cook >= _RULING and p_values[place] < 4 * off_line
        influential = bool((moving or ruling) and (remote or not outlying))
        if outlying or influential or cook >= _HEAVY:
            row = int(extremes.rows.batch.rows[place])
            without = float(fit.solution.coefficients[j] - changes[j, place])
            serious_outlier = outlying and share >= _MATTERS
            flags = (outlying, serious_outlier, influential)
            found.append(Unusual(place, row, float(t), float(cook), share, *flags, j, without))
    return sorted(found, key=lambda unusual: -unusual.share)


def is_gross(fit: Fit, row: Unusual) -> bool:
    return abs(row.t) > _GROSS * outlier_limit(fit)


def beyond_any_tail(fit: Fit) -> float:
    return 4 * outlier_limit(fit)


def beside_curves(fit: Fit, rows: Sequence[Unusual], curved: AugmentedFit) -> list[Unusual]:
    """Keep the rows that still stand far out once the curves are allowed for, or rule the fit.

    A curve can bend to reach one remote row, and that row must be named all the same.
    """
    limit = _GROSS * outlier_limit(fit)
    tests = [curved.without_rows([row.place]).against(curved) for row in rows]
    return [
        row
        for row, test in zip(rows, tests, strict=True)
        if test.statistic > limit**2 or (row.influential and row.cooks_d >= _RULING)
    ]


def beside_long_tails(fit: Fit, rows: Sequence[Unusual], stretch: float) -> list[Unusual]:
    """Unflag rows explained by a skew or unequal spread, which lengthens tails `stretch` times."""
    limit = min(stretch * outlier_limit(fit), beyond_any_tail(fit))
    ordinary = partial(replace, outlying=False, serious_outlier=False, influential=False)
    return [row if abs(row.t) > limit or row.cooks_d >= _RULING else ordinary(row) for row in rows]


def outlier_findings(
    fit: Fit, rows: Sequence[Unusual], count: float, names: Mapping[int, Text]
) -> Iterator[Finding]:
    """Report the outliers. `count` is all observations beyond the limit, kept or not."""
    outlying = [row for row in rows if row.outlying]
    if not outlying:
        return
    worst = outlying[0]
    listed = [names[row.row] for row in outlying[:MOST_NAMED]]
    sentences = [
        msg_n(
            "The response lies far from the fit in {rows}.",
            "The responses lie far from the fit in {rows}.",
            len(listed),
            rows=listed,
        )
    ]
    if len(outlying) > MOST_NAMED:
        sentences.append(msg("In all, {count:count} rows are outliers.", count=count))
    if math.isfinite(worst.t):
        sentences.append(
            msg(
                "The largest studentised residual is {value:1f}; chance would rarely pass "
                "±{limit:1f}.",
                value=worst.t,
                limit=outlier_limit(fit),
            )
        )
    numbers, columns = [row.row for row in outlying], fit.design.formula.response.columns
    if worst.serious_outlier:
        share = min(worst.share, 1)
        held = msg("That row alone holds {share:%} of the residual variation.", share=share)
        sentences += [held, _CHECK]
        remedies = robust_errors(fit)
        yield warning("outlier", *sentences, remedies=remedies, columns=columns, rows=numbers)
    else:
        sentences.append(msg("Among so many rows, the fit is hardly affected."))
        yield note("outlier", *sentences, columns=columns, rows=numbers)


def influence_findings(
    fit: Fit, rows: Sequence[Unusual], names: Mapping[int, Text]
) -> Iterator[Finding]:
    ranked = sorted(rows, key=lambda row: -row.cooks_d)
    serious = [row for row in ranked if row.influential]
    shown = serious or [row for row in ranked if row.cooks_d >= _HEAVY and not row.serious_outlier]
    if not shown:
        return
    worst = shown[0]
    seen = msg(
        "The fit leans heavily on {rows} (Cook's distance {values:2g}).",
        rows=[names[row.row] for row in shown[:MOST_NAMED]],
        values=[row.cooks_d for row in shown[:MOST_NAMED]],
    )
    effect = msg(
        "Without {row}, the coefficient of {term} would be {other:3g} instead of {value:3g}.",
        row=names[worst.row],
        term=fit.design.names[worst.coefficient],
        other=worst.without,
        value=fit.solution.coefficients[worst.coefficient],
    )
    numbers, columns = [row.row for row in shown], fit.design.columns_of([worst.coefficient])
    if not serious:
        yield note("influence", seen, effect, columns=columns, rows=numbers)
    else:
        advice = [] if worst.serious_outlier else [_CHECK]  # an outlier's finding has given it
        sentences, remedies = [seen, effect, *advice], robust_errors(fit)
        yield warning("influence", *sentences, remedies=remedies, columns=columns, rows=numbers)
