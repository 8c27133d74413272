"""The three regressions behind a partial plot."""

from dataclasses import dataclass

import numpy as np

from betahat.arrays import Floats
from betahat.engine.solution import Solution
from betahat.engine.solve import solve
from betahat.model.fit import Fit
from betahat.teaching.rows import FirstRows


@dataclass(frozen=True, eq=False)
class Partial:
    place: int  # of the predictor, among the kept columns
    others: list[int]
    of_response: Floats  # the coefficients of y on the others
    of_predictor: Floats
    products: float  # of the two residuals
    squares: float  # of the predictor's residual
    slope: float
    points: tuple[Floats, Floats] | None  # the predictor's residuals and the response's


def partial_regression(fit: Fit, rows: FirstRows | None) -> Partial | None:
    """Work the first predictor's partial plot, or return None if it is the only predictor."""
    place, columns = int(fit.design.intercept), fit.design.positions[fit.solution.kept].tolist()
    if len(columns) < place + 2:
        return None
    others = [j for j in range(len(columns)) if j != place]
    rest, own, response = [columns[j] for j in others], columns[place], fit.design.width - 1
    of_response, of_predictor = (solve(fit.sums, [*rest, last]) for last in (response, own))
    both = solve(fit.sums, [*rest, own, response])
    length, along = both.root[-2, -2:].tolist()
    points = None
    if rows is not None:
        x = rows.x[:, others]
        points = _residuals(of_predictor, x, rows.x[:, place]), _residuals(of_response, x, rows.y)
    return Partial(
        place,
        others,
        of_response.coefficients,
        of_predictor.coefficients,
        length * along,
        length * length,
        float(both.coefficients[-1]),
        points,
    )


def _residuals(solution: Solution, x: Floats, y: Floats) -> Floats:
    residuals = solution.eliminate([np.vstack([x.T, y])], solution.slices_needed + 1)[-1]
    return np.where(np.abs(residuals) < 1e-12 * np.abs(residuals).max(), 0.0, residuals)
