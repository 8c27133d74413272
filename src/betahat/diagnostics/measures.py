"""What the sums alone tell about the model's columns. NaN stands for undefined."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from betahat.arrays import Floats, Ints
from betahat.design.terms import CodedTerm
from betahat.engine import wide
from betahat.engine.solution import Solution
from betahat.model.fit import Fit
from betahat.model.standardised import deviation_divisor


class Inflation(NamedTuple):
    """Fox and Monette's generalised VIF of one term, whatever its coding."""

    term: CodedTerm
    df: int
    log_gvif: float

    @property
    def gvif(self) -> float:
        return math.exp(self.log_gvif) if not self.log_gvif > 700 else math.inf

    @property
    def adjusted(self) -> float:
        """GVIF^(1/(2 df)): how many times wider the intervals are."""
        return math.exp(self.log_gvif / (2 * self.df))

    @property
    def vif(self) -> float:
        """The figure that compares with the VIF of a single column."""
        return self.adjusted**2


def gvif(fit: Fit) -> list[Inflation]:
    """Return each estimable term's GVIF, or none in a model without an intercept."""
    terms = fit.design.terms
    found = term_inflation(fit.solution, terms, [t.coefficients for t in terms])
    return found if fit.design.intercept else []


def term_inflation(
    solution: Solution, terms: Sequence[CodedTerm], places: Sequence[range]
) -> list[Inflation]:
    """Return GVIFs from a solution with the constant first and each term at its `places`."""
    root, basis, found = solution.root[1:], solution.basis, []
    for term, place in zip(terms, places, strict=True):
        kept = [j for j in place if not solution.aliased[j]]
        if kept:
            sizes = wide.norm(root[:, kept], axis=0)
            sizes[sizes == 0] = 1
            volume = _log_volume(root[:, kept] / sizes) + _log_volume(basis[kept].T * sizes)
            found.append(Inflation(term, len(kept), max(0.0, 2 * volume)))
    return found


def _log_volume(columns: Floats) -> float:
    if len(columns) < columns.shape[1]:
        return -math.inf
    single = columns.shape[1] == 1
    sides = wide.norm(columns.T) if single else np.linalg.svd(columns, compute_uv=False)
    with np.errstate(divide="ignore"):
        return float(np.log(sides).sum())


class Conditioning(NamedTuple):
    """Belsley's diagnostics of the columns at unit length: a row a dimension, the largest first."""

    columns: Ints  # the coefficients that they concern
    eigenvalues: Floats
    indices: Floats
    proportions: Floats  # of each coefficient's variance: dimensions by columns


def conditioning(fit: Fit, *, centred: bool = True) -> Conditioning:
    """Return Belsley's table. Uncentred, it has the constant, as in SPSS; centring needs one."""
    kept, root = _unit_root(fit, centred)
    _, singular, axes = np.linalg.svd(root)
    with np.errstate(all="ignore"):
        parts = np.square(axes / singular[:, None])
        indices = singular.max(initial=0) / singular
        return Conditioning(kept, np.square(singular), indices, parts / parts.sum(axis=0))


def condition_indices(fit: Fit) -> Floats:
    """Return only the centred condition indices, which is quicker than `conditioning`."""
    singular = np.linalg.svd(_unit_root(fit, centred=True)[1], compute_uv=False)
    with np.errstate(all="ignore"):
        return np.asarray(singular.max(initial=0) / singular)


def _unit_root(fit: Fit, centred: bool) -> tuple[Ints, Floats]:
    kept = fit.solution.kept[int(centred and fit.design.intercept) :]
    root = fit.solution.triangle[np.ix_(kept, kept)]
    return kept, root / wide.norm(root, axis=0)


def correlations(fit: Fit) -> Floats:
    """Correlate the coefficients' columns and then the response; the intercept gets NaN."""
    positions = fit.design.positions
    return fit.sums.correlations()[np.ix_(positions, positions)]


class Correlations(NamedTuple):
    """The correlations of each coefficient's column with the response."""

    zero_order: Floats
    partial: Floats  # with the other columns taken out of both
    part: Floats  # with them taken out of the column alone


def response_correlations(fit: Fit) -> Correlations:
    """Correlate each column with the response; through the origin, from zero, as SPSS does."""
    solution = fit.solution
    with np.errstate(all="ignore"):
        if fit.from_mean and not fit.design.intercept:
            zero_order = correlations(fit)[-1, :-1]
        else:
            root = solution.triangle[int(fit.design.intercept) :]
            unit = root / wide.norm(root, axis=0)
            varies = (fit.moments[1] > 0) | (not fit.from_mean)
            zero_order = np.where(varies, np.clip(unit[:, -1] @ unit, -1, 1), np.nan)[:-1]
        own = fit.coefficients.estimate / fit.unit_errors  # the root of its own SS
        own[: fit.design.intercept] = np.nan
        total = fit.moments[1][-1] if fit.from_mean else wide.norm(solution.root[:, -1])
        return Correlations(zero_order, own / np.hypot(own, solution.residual_norm), own / total)


def descriptives(fit: Fit) -> tuple[Floats, Floats]:
    """Return the means and standard deviations of the coefficients' columns and then the response.

    Precision weights are scaled to add up to n.
    """
    means, spreads = fit.moments
    return means, spreads / deviation_divisor(fit)
