"""From sums to a solution. A dependent column is named as aliased, never smoothed over."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from betahat.arrays import Floats, Ints
from betahat.engine import eliminate, wide
from betahat.engine.solution import Solution
from betahat.engine.sums import MOST_SLICES, Sums

_MOST_IN_INTEGERS = 50
_PAIRED_ROUNDOFF = 2.0**-100


def solve(sums: Sums, columns: Sequence[int] | Ints) -> Solution:
    """Regress the last of `columns` on the others. They are positions in [1, X, y]."""
    chosen = np.asarray(columns, np.intp)
    if sums.origin is not None and np.array_equal(chosen, np.arange(sums.width)):
        solution = solve_shifted(sums)
        if solution is not None:
            return solution
    sums = sums.take(chosen).normalised()
    # A product of factors can be mostly empty cells, which would cost as much as real columns.
    filled = np.flatnonzero(np.append(np.diag(sums.gram[0])[:-1], 1))
    if len(filled) == sums.width:
        return _solve_plain(sums)
    return _solve_plain(sums.take(filled)).among_zeros(filled, sums.exponents)


def resolvable(sums: Sums) -> bool:
    """Whether fast-tier sums are safely inside float64's range."""
    squares = np.diag(sums.gram[0])
    in_range = (squares == 0) | ((squares > 1e-200) & (squares < 1e200))
    return bool(in_range.all() and squares[-1] > 0)


def within_rounding(solution: Solution, tolerance: Floats) -> bool:
    """Whether relative errors of `tolerance` in the columns could account for the residual."""
    slack = (solution.norms * tolerance) @ np.abs(solution.elimination[0, :, -1])
    return bool(solution.pivots[-1] <= slack**2)


def noise_floor(sums: Sums, columns: Sequence[int] | Ints, solution: Solution) -> Floats:
    """Give each pivot's size at or below which it may be nothing but the noise in the sums."""
    plain, chosen = sums.plain, np.asarray(columns, np.intp)
    noise = np.ldexp(plain.noise[chosen], plain.exponents[chosen] - solution.exponents)
    return np.asarray((2 * noise @ np.abs(solution.elimination[0])) ** 2)


def _solve_plain(sums: Sums) -> Solution:
    norms = np.sqrt(np.abs(np.diag(sums.gram[0])))
    slack = norms * (0 if sums.tolerance is None else sums.tolerance)

    def floor(columns: Floats) -> Floats:
        # The data's own rounding makes a predictor aliased, but is still a residual of y.
        sizes = np.abs(columns)
        return np.asarray((2 * sums.noise @ sizes + (columns[-1] == 0) * (slack @ sizes)) ** 2)

    if sums.width <= _MOST_IN_INTEGERS:
        elimination, pivots, products, skipped = eliminate.in_integers(sums.gram, floor)
    else:
        elimination, pivots, products, skipped = eliminate.by_iteration(
            sums.gram, floor, sums.slices, sums.resolution
        )
    triangle = np.triu(products) / np.sqrt(np.where(skipped, np.inf, pivots))[:, None]
    np.fill_diagonal(triangle, np.sqrt(np.where(skipped, 0, pivots)))
    pivots[-1] *= not skipped[-1]
    solution = Solution(sums.exponents, norms, elimination, np.abs(pivots), triangle, skipped[:-1])
    return _without_rounding_error(solution, sums) if sums.slices == MOST_SLICES else solution


def _without_rounding_error(solution: Solution, sums: Sums) -> Solution:
    """Set to exactly zero each coefficient that is smaller than its own rounding error."""
    kept, elimination = solution.kept, solution.elimination.copy()
    basis = np.abs(elimination[0][:, kept]) / np.sqrt(solution.pivots[kept])
    residual = np.abs(elimination[0, :, -1])
    from_sums = (sums.noise @ basis) * (sums.noise @ residual)
    from_data = solution.sizes[-1] + solution.norms @ basis * np.sqrt(solution.pivots[-1])
    error = from_sums + _PAIRED_ROUNDOFF * from_data
    elimination[:, residual < np.minimum(basis @ error, 1e-18 * solution.sizes[-1]), -1] = 0
    triangle = solution.triangle.copy()
    triangle[kept[np.abs(triangle[kept, -1]) < error], -1] = 0
    return replace(solution, elimination=elimination, triangle=triangle)


def solve_shifted(sums: Sums) -> Solution | None:
    """Solve the whole model from fast-tier sums in float64, or return None if it is unresolved."""
    assert sums.origin is not None
    scaled = sums.normalised()
    exponents, gram = scaled.exponents, scaled.gram
    step, pivots, skipped = eliminate.in_floats(gram[0])
    if skipped.any():
        return None
    triangle = np.triu(step.T @ gram[0]) / np.sqrt(pivots)[:, None]

    # One step of refinement against both parts of the sums.
    gradient = wide.product([gram[0]], [step[:, -1:]], 1)[0, :, 0] + gram[1] @ step[:, -1]
    correction = -step[:, :-1] @ (gradient @ step[:, :-1] / pivots[:-1])
    pivots[-1] = gradient @ step[:, -1]
    triangle[-1, -1] = np.sqrt(abs(pivots[-1]))

    shift = np.ldexp(sums.origin.shift, exponents[0] - exponents)
    offset = np.ldexp(sums.origin.offset, exponents - exponents[-1])
    elimination = np.array([step, np.zeros_like(step)])
    elimination[:, :, -1] = wide.total([step[:, -1], correction, -offset])[:2]
    triangle[:, -1] += triangle @ offset
    if shift.any():
        moved = wide.product([-shift[None]], elimination, 2)[:, 0]
        elimination[:, 0] = wide.total([*elimination[:, 0], *moved])[:2]
        triangle[0] += triangle[0, 0] * shift

    norms = np.sqrt(np.square(triangle).sum(axis=0))
    slack = norms * (0 if sums.tolerance is None else sums.tolerance)
    if (pivots <= (slack @ np.abs(elimination[0])) ** 2).any():
        return None
    return Solution(exponents, norms, elimination, pivots, triangle, skipped[:-1])
