"""How far the rounding in the sums can have moved a solution: an estimate, not a bound."""

import math
from typing import NamedTuple

import numpy as np

from betahat.arrays import Floats, Ints, Mask
from betahat.engine.block import ModelRows
from betahat.engine.precise import BITS_PER_SLICE
from betahat.engine.solution import Solution
from betahat.engine.sums import FAST, MOST_SLICES, Sums
from betahat.engine.wide import ROUNDOFF

ACCEPTED = 1e-13
# Pieces round independently and are added exactly, so beyond this many rows errors average out.
_INDEPENDENT_ROWS = 32768
_LEAST_VARIETY = 8


class Errors(NamedTuple):
    """Relative errors; a coefficient's is relative to its standard error where that is larger."""

    of_predictors: float  # in (X'X)⁻¹, whatever the response
    overall: float


def estimate_errors(sums: Sums, columns: Ints, solution: Solution) -> Errors:
    if sums.origin is None:
        noise = np.ldexp(sums.noise[columns], sums.exponents[columns] - solution.exponents)
        return _errors(solution, solution.elimination[0] * noise[:, None], sums.rows)
    summed, offset_size = _at_origin(sums, columns, solution)
    averaging = min(1, math.sqrt(_INDEPENDENT_ROWS / sums.rows))
    return _errors(solution, summed, sums.rows, averaging, offset_size)


def variety(pilot: ModelRows | None) -> int:
    """Count how many different values the sums see, at the least, in a sample of the rows."""
    if pilot is None:
        return _LEAST_VARIETY
    values = pilot.stacked()[0]
    if pilot.weights is not None:
        values[0] = np.sqrt(pilot.weights)
    # Whole numbers add up exactly, so they count only towards the variety of entire rows.
    fractional = values[(values != np.rint(values)).any(axis=1)]
    ordered = np.sort(fractional, axis=1)
    by_column = 1 + (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)
    by_row = len({row.tobytes() for row in np.ascontiguousarray(values.T)})
    # Where a few rows outweigh the rest, their errors are not averaged away either.
    with np.errstate(all="ignore"):
        sizes = np.abs(fractional - ordered[:, len(pilot) // 2, None]) * values[0]
        telling = 10 * np.square(sizes / sizes.max(axis=1, keepdims=True)).sum(axis=1)
    return max(_LEAST_VARIETY, int(np.fmin(by_column, telling).min(initial=by_row)))


def allowed_error(slices: int, variety: int) -> float:
    """Return the largest error estimate that is accepted, which leaves 12 digits.

    Repeated values round the same way again and again, so their errors pile up where others
    cancel. The constants are from comparing estimates with actual errors, with a margin.
    """
    if slices == FAST:
        return ACCEPTED * min(1, variety / 100)
    return ACCEPTED * min(8, variety / 50)


def slices_needed(solution: Solution, rows: int, variety: int) -> int:
    """Predict from a rougher solution how many slices the precise tier needs."""
    noise = solution.norms * math.sqrt(ROUNDOFF)
    unsliced = _errors(solution, solution.elimination[0] * noise[:, None], rows).overall
    bits = math.log2(min(max(unsliced / allowed_error(1, variety), 2), 1e100))
    return min(MOST_SLICES, math.ceil(bits / BITS_PER_SLICE))


def _errors(
    solution: Solution, summed: Floats, rows: int, averaging: float = 1, offset_size: float = 0
) -> Errors:
    kept, elimination = solution.kept, solution.elimination[0]
    lengths = np.sqrt(solution.pivots[kept])
    basis = elimination[np.ix_(kept, kept)] / lengths
    spreads = np.linalg.norm(basis, axis=1)
    propagated = np.linalg.norm(basis @ (summed[:, kept] / lengths).T, axis=1) / spreads
    of_predictors = float(np.max(propagated**2 / 2, initial=0))
    if solution.pivots[-1] == 0:
        return Errors(of_predictors, math.inf)

    residual, response = math.sqrt(solution.pivots[-1]), float(np.linalg.norm(summed[:, -1]))
    per_row = ROUNDOFF * offset_size / math.sqrt(rows)
    scale = np.maximum(np.abs(elimination[kept, -1]) / spreads, residual / math.sqrt(rows))
    of_coefficients = np.max((propagated * response * averaging + per_row) / scale, initial=0)
    of_errors = of_predictors + (response / residual) ** 2 / 2 + per_row / residual
    return Errors(of_predictors, max(float(of_coefficients), of_errors))


def _at_origin(sums: Sums, columns: Ints, solution: Solution) -> tuple[Floats, float]:
    """Return the elimination in the columns as summed, times their noise, and the offset's size."""
    assert sums.origin is not None
    exponents = np.zeros(sums.width, np.intp)
    exponents[columns] = solution.exponents
    shift = np.ldexp(sums.origin.shift, exponents[0] - exponents)
    offset = np.ldexp(sums.origin.offset, exponents - exponents[-1])
    noise = np.ldexp(sums.noise, -exponents)
    summed = np.zeros((sums.width, len(columns)))
    summed[columns] = solution.elimination[0]
    summed[0] += shift @ summed
    summed[:, -1] += offset
    return summed * noise[:, None], float(np.linalg.norm(offset * noise)) / math.sqrt(ROUNDOFF)


def input_error(solution: Solution, rows: int, rounded: Mask) -> float:
    """Estimate the relative error from rounding some columns to float64, as in reading decimals."""
    alive = np.append(~solution.aliased, solution.pivots[-1] > 0)
    sizes = (solution.norms * rounded) @ np.abs(solution.elimination[0])
    cancelled = sizes[alive] / np.sqrt(solution.pivots[alive])
    return float(ROUNDOFF * np.max(cancelled, initial=1) / math.sqrt(rows))
