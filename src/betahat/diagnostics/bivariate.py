"""Variables one and two at a time, as SPSS describes them. NaN stands for undefined."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from betahat.arrays import Floats
from betahat.diagnostics.measures import correlations
from betahat.engine import wide
from betahat.model.fit import Fit
from betahat.model.standardised import betas, variance_inflation


@dataclass(frozen=True, eq=False)
class Bivariate:
    """Statistics of the model's columns, except the constant, and then of its response."""

    means: Floats
    deviations: Floats  # precision weights count at their own size, as in SPSS
    correlations: Floats
    counts: Floats  # of the observations that each pair has

    @staticmethod
    def of(fit: Fit) -> "Bivariate":
        means, spreads = (figures[1:] for figures in fit.sums.moments)
        start = int(fit.design.intercept)
        pairs = correlations(fit)[start:, start:]
        return Bivariate(means, spreads / math.sqrt(fit.n - 1), pairs, np.full(pairs.shape, fit.n))

    @staticmethod
    def pairwise(columns: Floats, frequency: Floats, precision: Floats) -> "Bivariate":
        """Compute each figure by pairwise deletion; `columns` has NaN for missing values."""
        known, weights = 1.0 * ~np.isnan(columns), frequency * precision
        means = available_means(columns, weights)
        with np.errstate(all="ignore"):
            centred = np.nan_to_num(columns - means[:, None])
            units = np.abs(centred).max(axis=1, initial=0)
            centred /= np.where(units > 0, units, 1)[:, None]
            counts, totals = (known * frequency) @ known.T, (known * weights) @ known.T
            sums = (centred * weights) @ known.T
            squares = (centred**2 * weights) @ known.T - sums**2 / totals
            products = (centred * weights) @ centred.T - sums * sums.T / totals
            pairs = np.clip(products / np.sqrt(squares * squares.T), -1, 1)
            deviations = units * np.sqrt(squares.diagonal() / (counts.diagonal() - 1))
        return Bivariate(means, deviations, np.triu(pairs) + np.triu(pairs, 1).T, counts)

    @property
    def p_values(self) -> Floats:
        """The correlations' one-tailed p-values."""
        r, df = np.abs(self.correlations), self.counts - 2
        with np.errstate(all="ignore"):
            tails = special.stdtr(df, -r * np.sqrt(df / ((1 - r) * (1 + r))))
        return np.where(np.eye(len(r), dtype=bool), np.nan, tails)

    @property
    def variances(self) -> Floats:
        with np.errstate(over="ignore"):
            return np.square(self.deviations)

    @property
    def covariances(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.correlations * np.outer(self.deviations, self.deviations)

    @property
    def cross_products(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.covariances * (self.counts - 1)


def available_means(columns: Floats, weights: Floats) -> Floats:
    """Each column's mean over the rows that have it; exact for a constant."""
    known = ~np.isnan(columns)
    start = np.fmin.reduce(columns, axis=1, initial=np.inf)
    with np.errstate(all="ignore"):
        above = np.where(known, columns - start[:, None], 0)
        return np.asarray(start + above @ weights / (known @ weights))


def spss_betas(fit: Fit) -> Floats:
    """Return SPSS's betas, which through the origin are scaled by lengths from zero."""
    if fit.from_mean:
        return betas(fit)
    lengths = wide.norm(fit.solution.root, axis=0)
    return np.asarray(fit.coefficients.estimate * lengths[:-1] / lengths[-1])


def tolerances(fit: Fit) -> Floats:
    return 1 / variance_inflation(fit)


def coefficient_correlations(fit: Fit) -> Floats:
    errors = fit.coefficients.std_error
    with np.errstate(all="ignore"):
        return np.asarray(fit.vcov / errors / errors[:, None])
