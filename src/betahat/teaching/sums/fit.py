"""A fit from a summary of the data, with what the reader must know about that summary."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from betahat.language import msg
from betahat.model.fit import Fit
from betahat.model.standardised import betas
from betahat.problems import Finding, note, warning
from betahat.teaching.sums.file import TypedSums
from betahat.teaching.sums.gram import impossible


def fit_summary(summary: TypedSums, level: float) -> tuple[Fit, tuple[Finding, ...]]:
    """Fit the typed sums. Unless they are complete, the fit's ∑y² is a stand-in."""
    gram = summary.gram if summary.complete else summary.gram.with_some_residual()
    if summary.rounding and (reason := gram.contradiction()):
        # Rounding moves an eigenvalue by no more than this. The figures are never adjusted to fit.
        leeway = Fraction(summary.rounding) * (len(gram.names) - 1)
        raise impossible(
            reason,
            msg("Rounding cannot explain that. Check the correlations and their signs.")
            if gram.contradiction(leeway)
            else msg(
                "Rounding may explain that, but then these digits do not settle the fit. Give "
                "more digits, or fewer predictors."
            ),
        )
    fit = gram.fit(level)
    return fit, tuple(_remarks(summary, fit))


def _remarks(summary: TypedSums, fit: Fit) -> Iterator[Finding]:
    if summary.standardised:
        yield note(
            "reading",
            msg(
                "No means or standard deviations were given, so every variable is taken as "
                "standardised: the estimates are in standard deviations, and the intercept is 0."
            ),
        )
    if summary.rounding and fit.df_model:
        yield from _rounding(fit, summary.rounding)


def _rounding(fit: Fit, rounding: float) -> Iterator[Finding]:
    """Report how far rounding may move the betas: to first order, R⁻¹(δr − δR·beta)."""
    slopes, spreads = fit.solution.kept[1:], fit.sums.moments[1]
    basis = fit.solution.basis[slopes] * spreads[slopes, None]
    sizes = np.abs(betas(fit)[slopes])
    inverse = np.abs(basis @ basis.T)
    shifts = rounding * inverse @ (1 + sizes.sum() - sizes)
    errors = fit.coefficients.std_error[slopes] * spreads[slopes] / spreads[-1]
    near_singular = 2 * rounding * (len(slopes) - 1) * inverse.sum(axis=1).max() >= 1
    if near_singular or len(slopes) < len(fit.design.terms):
        yield warning(
            "reading",
            msg(
                "The predictors are so nearly dependent that rounding the correlations by "
                "{rounding:1g} could change the coefficients entirely. Give more digits, or fewer "
                "predictors.",
                rounding=rounding,
            ),
        )
    elif shifts.max() > 1e-9:
        moved = msg(
            "If the correlations were rounded by up to {rounding:1g}, each standardised "
            "coefficient may be off by up to about {shift:2g}.",
            rounding=rounding,
            shift=shifts.max(),
        )
        serious = msg("That is more than a standard error, so give more digits if you have them.")
        yield (
            warning("reading", moved, serious)
            if (shifts > errors).any()
            else note("reading", moved)
        )
