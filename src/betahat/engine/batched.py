"""Many small regressions at once, in plain float64, each with an estimate of its own error.

The last axis is the group. Columns are [1, X, y], and every model has its intercept.
"""

from typing import NamedTuple

import numpy as np

from betahat.arrays import Floats, Ints
from betahat.engine.wide import ROUNDOFF, shortened

_PIECE = 512
_CELLS = 1 << 16  # Gram entries solved at once, few enough to stay in the cache


class Grams(NamedTuple):
    """Cross-products of x − shift and y − shift − offset·(x − shift), as in the fast tier."""

    gram: Floats
    shift: Floats
    offset: Floats
    rounded: Floats  # positive unless the column holds whole numbers, which are as they were typed

    def take(self, groups: Ints | slice) -> "Grams":
        return Grams(*(part[..., groups] for part in self))

    def merge(self, later: "Grams") -> "Grams":
        """Add later rows of the same groups, without offsets. A group keeps its first shift."""
        shift = np.where(self.gram[0, 0] > 0, self.shift, later.shift)
        with np.errstate(all="ignore"):
            gram, moved = self.gram + later.gram, later.shift - shift
            totals = later.gram[0] + moved * (later.gram[0, 0] / 2)
            for j, row in enumerate(gram):
                row += moved[j] * totals + totals[j] * moved
        return Grams(gram, shift, self.offset, self.rounded + later.rounded)


def group_grams(
    columns: list[Floats],
    weights: Floats | None,
    groups: Ints,
    count: int,
    origins: tuple[Floats, Floats] | None = None,
) -> Grams:
    """Sum each group's cross-products. `columns` are [X, y]; `groups` run from 0 to `count` − 1.

    Rows are sorted so that groups of the same size lie side by side, as a stack of matrices.
    """
    sizes, width = np.bincount(groups, minlength=count), len(columns) + 1
    by_size = np.argsort(sizes, kind="stable")
    places: Ints = np.empty(
        count, np.uint16 if count <= 1 << 16 else np.intp
    )  # 16 bits sort by radix
    places[by_size] = np.arange(count)
    order = np.argsort(places.take(groups), kind="stable")
    stack = np.empty((width, len(order)))
    stack[0] = 1 if weights is None else np.sqrt(weights[order])
    for column, out in zip(columns, stack[1:], strict=True):
        np.take(column, order, out=out, mode="clip")

    sizes, offset = sizes[by_size], np.zeros((width, count))
    gram, ends = np.zeros((width, width, count)), np.cumsum(sizes)
    with np.errstate(all="ignore"):
        whole = np.array([True, *map(_is_whole, stack[1:])])
        if origins is None:
            shift = shortened(_means(stack, sizes))
            shift[whole] = np.rint(shift[whole])  # so that products of dummies add up exactly
        else:
            shift, offset = (part[:, by_size] for part in origins)
        firsts = np.flatnonzero(np.diff(sizes, prepend=0)).tolist()
        for first, stop in zip(firsts, [*firsts[1:], count], strict=False):
            rows = stack[:, ends[first] - sizes[first] : ends[stop - 1]]
            rows = rows.reshape(width, stop - first, sizes[first])
            rows[1:] -= shift[1:, first:stop, None]
            if origins is not None:
                rows[-1] -= np.einsum("jg,jgi->gi", offset[1:-1, first:stop], rows[1:-1])
            if weights is not None:
                rows[1:] *= rows[0]
            gram[1:, :, first:stop] = _cross(rows.transpose(1, 0, 2)).transpose(1, 2, 0)
            gram[0, 0, first:stop] = sizes[first] if weights is None else (rows[0] ** 2).sum(axis=1)
    gram[0, 1:] = gram[1:, 0]
    parts = (part.take(places, axis=-1, mode="clip") for part in (gram, shift, offset))
    return Grams._make([*parts, np.outer(~whole, np.ones(count))])


def _is_whole(values: Floats) -> bool:
    return all(
        (some == np.rint(some)).all() and np.abs(some).max(initial=0) < 2.0**53
        for some in (values[:16], values)
    )


def _means(stack: Floats, sizes: Ints) -> Floats:
    shift, present = np.zeros((len(stack), len(sizes))), sizes > 0
    if present.any():
        starts = (np.cumsum(sizes) - sizes)[present]
        shift[1:, present] = np.add.reduceat(stack[1:], starts, axis=1) / sizes[present]
    return shift


def _cross(rows: Floats) -> Floats:
    """Return each Gram matrix without its first row: NumPy sends a square to the slower syrk."""
    groups, width, size = rows.shape
    whole = size - size % _PIECE
    rest = rows[:, :, whole:]
    products = rest[:, 1:] @ rest.transpose(0, 2, 1)
    if whole:
        pieces = rows[:, :, :whole].reshape(groups, width, -1, _PIECE).transpose(0, 2, 1, 3)
        each = pieces[:, :, 1:] @ pieces.transpose(0, 1, 3, 2)
        # NumPy adds pairwise only along contiguous memory.
        products += np.ascontiguousarray(each.transpose(0, 2, 3, 1)).sum(axis=-1)
    return products


class Solutions(NamedTuple):
    coefficients: Floats
    spreads: Floats  # the standard errors over σ
    deviations: Floats  # for each column of [1, X, y], the root of its squares about the mean
    explained: Floats  # these two are the roots of sums of squares
    residual: Floats
    # Relative errors, estimated as in `accuracy`; infinite or NaN where there is no solution.
    lasting_error: Floats  # the part that no better offset would remove
    error: Floats


def solve_groups(grams: Grams, rows: Floats) -> Solutions:
    step = max(64, _CELLS // len(grams.gram) ** 2)
    parts = (slice(start, start + step) for start in range(0, len(rows), step))
    with np.errstate(all="ignore"):
        solved = [_solve(grams.take(part), rows[part]) for part in parts]
    return Solutions(*(np.concatenate(each, axis=-1) for each in zip(*solved, strict=True)))


def _solve(grams: Grams, rows: Floats) -> Solutions:
    gram, shift, offset, _ = grams
    step, pivots = _eliminate(gram)
    unit, residual = step / np.sqrt(pivots), np.sqrt(pivots[-1])
    basis = unit[:-1, :-1].copy()
    basis[0] -= np.einsum("jg,jkg->kg", shift[:-1], basis)
    coefficients = offset[:-1] - step[:-1, -1]
    coefficients[0] += shift[-1] - np.einsum("jg,jg->g", shift[:-1], coefficients)

    with_response = gram[:, -1] + np.einsum("ijg,jg->ig", gram, offset)
    explained = np.linalg.norm(np.einsum("jkg,jg->kg", unit[:, 1:-1], with_response), axis=0)
    squares = np.einsum("iig->ig", gram)
    deviations = np.sqrt(np.maximum(squares - gram[0] * (gram[0] / gram[0, 0]), 0))
    deviations[0], deviations[-1] = 0, np.hypot(explained, residual)

    lasting, passing = _errors(grams, unit, basis, coefficients, deviations, rows)
    in_range = ((squares > 1e-200) & (squares < 1e200)).all(axis=0)
    resolved = (pivots > 1e-10 * squares)[:-1].all(axis=0)
    lasting = np.where(in_range & resolved, lasting, np.inf)
    figures = (coefficients, _norm(basis), deviations, explained, residual)
    return Solutions(*figures, lasting, lasting + passing)


def _errors(
    grams: Grams, unit: Floats, basis: Floats, estimates: Floats, deviations: Floats, rows: Floats
) -> tuple[Floats, Floats]:
    """Estimate the error that no offset removes, and the error due to the response's size."""
    norms, spreads = np.sqrt(np.einsum("iig->ig", grams.gram)), _norm(basis)
    # The sums' rounding reaches a coefficient through the inverse of X'X.
    noise = unit * (norms * ROUNDOFF**0.5)[:, None]
    propagated = _norm(np.einsum("jkg,ikg->jig", basis, noise[:, :-1])) / spreads
    of_response = np.linalg.norm(noise[:, -1], axis=0)
    scale = np.maximum(np.abs(estimates) / spreads * unit[-1, -1], rows**-0.5)
    passing = np.maximum((propagated * of_response / scale).max(axis=0), of_response**2 / 2)

    # Each value's own rounding: of a typed decimal, of a product, or on taking off the offset.
    sizes = (np.abs(grams.shift) * norms[0] + np.maximum(norms, deviations)) * (grams.rounded > 0)
    cancelled = np.einsum("jg,jkg->kg", sizes, np.abs(unit))
    cancelled[-1] += 2 * (norms * np.abs(grams.offset)).sum(axis=0) * unit[-1, -1]
    # The intercept is what is left of the response's shift once the slopes have had their share.
    shares = np.abs(grams.shift[-1]) + np.abs(grams.shift[:-1] * estimates).sum(axis=0)
    of_intercept = shares * unit[-1, -1] / (spreads[0] * scale[0])
    rounding = ROUNDOFF * (cancelled.max(axis=0) + of_intercept) / 3
    return (propagated**2).max(axis=0) / 2 + rounding, passing


def _eliminate(gram: Floats) -> tuple[Floats, Floats]:
    """Return the unit upper triangular T for which T'GT is diagonal, and that diagonal."""
    reduced, step = gram.copy(), np.zeros_like(gram)
    np.einsum("iig->ig", step)[:] = 1
    for k in range(len(gram) - 1):
        slopes = reduced[k, k + 1 :] / reduced[k, k]
        reduced[k + 1 :, k + 1 :] -= reduced[k, k + 1 :, None] * slopes
        step[: k + 1, k + 1 :] -= step[: k + 1, k, None] * slopes
    return step, np.einsum("iig->ig", reduced)


def _norm(matrices: Floats) -> Floats:
    """Return the norm of each row of each group's matrix."""
    return np.asarray(np.sqrt(np.einsum("jkg,jkg->jg", matrices, matrices)))
