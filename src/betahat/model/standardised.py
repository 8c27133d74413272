"""Coefficients without their units, and how much collinearity inflates their variances."""

import math
from itertools import product

import numpy as np

from betahat.arrays import Floats
from betahat.design.monomials import monomials, powers
from betahat.engine import wide
from betahat.model.fit import Fit


def betas(fit: Fit) -> Floats:
    """Return the standardised coefficients, b × sd(column) / sd(y), as SPSS and Stata do."""
    spreads = fit.sums.moments[1][fit.design.positions]
    return np.where(
        spreads[:-1] > 0, fit.coefficients.estimate * spreads[:-1] / spreads[-1], np.nan
    )


def variance_inflation(fit: Fit) -> Floats:
    """Return each VIF: about the mean, or as in SPSS about zero for a model through the origin.

    Where dummies stand in for the intercept, the centred columns are dependent and have no VIF.
    """
    solution = fit.solution
    if fit.design.intercept:
        spreads = fit.sums.moments[1][:-1]
    elif fit.from_mean:
        spreads = np.zeros(len(solution.aliased))
    else:
        spreads = np.ldexp(solution.norms, solution.exponents)[:-1]
    inflation = np.square(wide.norm(solution.basis) * spreads)
    return np.where(inflation > 0, np.maximum(inflation, 1), np.nan)


def has_products(fit: Fit) -> bool:
    """Whether some term is a product or a power, so that `betas` depend on the origin."""
    terms = fit.design.formula.terms
    return any(len(term) > 1 or powers(term[0]).total() > 1 for term in terms)


def has_varying_slopes(fit: Fit) -> bool:
    """Whether some slope varies, through a product, a power or a polynomial."""
    parts = (part for term in fit.design.terms for part in term.parts)
    return has_products(fit) or any(part.factor is None and part.width > 1 for part in parts)


def refit_betas(fit: Fit) -> Floats:
    """Return the coefficients with the response and every numeric variable standardised first.

    That is the same model in other terms only if each product has its parts. Otherwise all are NaN.
    """
    columns = monomials(fit.design)
    place = {monomial: j for j, monomial in enumerate(columns)}
    undefined = np.full(len(columns), np.nan)
    if not fit.design.intercept or len(place) < len(columns):
        return undefined
    means, spreads = fit.sums.moments
    deviations = spreads / math.sqrt(fit.sums.weight * (fit.n - 1) / fit.n)
    weights = np.zeros((len(columns), len(columns)))
    with np.errstate(all="ignore"):
        for j, monomial in enumerate(columns):
            dummies = {(atom, 1) for atom, _ in monomial if atom.dummy}
            numeric = [(atom, power) for atom, power in monomial if not atom.dummy]
            alone = [place.get(frozenset({(atom, 1)}), -1) for atom, _ in numeric]
            # Put x = mean + sd × z into the monomial, and collect the powers of z.
            for kept in product(*(range(power + 1) for _, power in numeric)):
                lower = dummies | {
                    (atom, k) for (atom, _), k in zip(numeric, kept, strict=True) if k
                }
                if -1 in alone or frozenset(lower) not in place:
                    return undefined
                weights[place[frozenset(lower)], j] = math.prod(
                    math.comb(power, k) * means[i] ** (power - k) * deviations[i] ** k
                    for (_, power), k, i in zip(numeric, kept, alone, strict=True)
                )
        standardised = weights @ fit.solution.coefficients / deviations[-1]
    standardised[0] = np.nan
    return np.where(fit.solution.aliased, np.nan, standardised)
