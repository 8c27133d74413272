"""What each column outside a model would add to it, and which may enter by SPSS's tolerance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from betahat.arrays import Floats, Ints
from betahat.engine import wide
from betahat.engine.solve import solve
from betahat.inference.submodels import Pool
from betahat.model.distributions import t_p_value
from betahat.model.fit import Fit

_NOTHING_LEFT = 1e-12  # of a column's length: what rounding leaves of an exact dependency


class Excluded(NamedTuple):
    """Each excluded column's statistics if it alone were to enter next; NaN where undefined."""

    columns: Ints  # among the coefficients of the model that has them all
    beta: Floats
    t: Floats
    p_value: Floats
    partial: Floats
    tolerance: Floats
    vif: Floats
    least_tolerance: Floats  # of any column that would then be in the model


def excluded(model: Fit, full: Fit) -> Excluded:
    """Assess each column of `full` that the model lacks, or holds only as an aliased column.

    The t tests are classical, so they are withheld from a model with robust errors.
    """
    pool = Pool(full.design, full.sums)
    own, every = pool.recipes(model.design), pool.recipes(full.design)
    inside = [own[j] for j in model.solution.kept]
    outside = [j for j in range(full.design.intercept, len(every)) if every[j] not in inside]
    if not outside:
        return Excluded(np.empty(0, np.intp), *np.empty((7, 0)))
    sums = pool.mixed([*inside, *(every[j] for j in outside)])
    solution, rank = solve(sums, range(sums.width)), len(inside)
    root, start = solution.triangle, int(model.design.intercept)
    with np.errstate(all="ignore"):
        lengths = wide.norm(root[start:], axis=0)
        left = wide.norm(root[rank:, rank:-1], axis=0)
        varies = sums.moments[1][rank:-1] > 0 if start else True
        left = np.where(varies & (left > _NOTHING_LEFT * lengths[rank:-1]), left, np.nan)
        directions, residual = root[rank:, rank:-1] / left, root[rank:, -1]
        along = residual @ directions
        rest = wide.norm(residual[:, None] - directions * along, axis=0)
        df = model.df_resid - 1
        testable = df > 0 and not model.covariance.robust and not model.perfect
        t = np.where(testable & (rest > _NOTHING_LEFT * abs(along)), along / rest, np.nan)
        t *= math.sqrt(max(df, 0))
        vif = np.square(lengths[rank:-1] / left)
        basis = solution.elimination[0][:rank, :rank] / np.sqrt(solution.pivots[:rank])
        basis = (basis * lengths[:rank, None])[start:]
        after = np.square(basis).sum(axis=1)[:, None] + (basis @ root[:rank, rank:-1] / left) ** 2
        return Excluded(
            np.array(outside, np.intp),
            along / left * lengths[rank:-1] / lengths[-1],
            t,
            t_p_value(t, df),
            along / np.hypot(along, rest) + (np.nan if model.perfect else 0),
            np.nan_to_num(1 / vif),
            vif,
            np.nan_to_num(1 / np.maximum(vif, after.max(axis=0, initial=1))),
        )


def entry_order(
    full: Fit, present: Sequence[int], offered: Sequence[int], tolerance: float
) -> list[int]:
    """Return the offered coefficients that SPSS's ENTER lets in, in the order that it does.

    The most independent column goes first, or the last of equals. None enters that would leave
    itself or another with less than `tolerance` of its variance unexplained by the rest.
    """
    root = full.solution.triangle[int(full.design.intercept) :, :-1]
    lengths = wide.norm(root, axis=0)
    varies = (full.moments[1][:-1] > 0) | (not full.design.intercept)
    # What is left of each column, and its weights on the columns at unit length.
    left = (root / np.where(varies & (lengths > 0), lengths, np.inf)).T.copy()
    weights, inflation = np.eye(len(left)), np.zeros(len(left))

    def enter(column: int, size: float) -> None:
        direction, weight = left[column] / size, weights[column] / size
        along = (left @ direction)[:, None]
        left[:] -= along * direction
        weights[:] -= along * weight
        inflation[:] += np.square(weight)

    for column in present:
        enter(column, float(np.linalg.norm(left[column])))
    waiting, entered = list(offered), []
    while waiting:
        sizes = np.linalg.norm(left[waiting], axis=1)
        place = int(np.flatnonzero(sizes >= sizes.max() * (1 - 1e-12))[-1])
        column, size = waiting.pop(place), float(sizes[place])
        if (
            size > _NOTHING_LEFT
            and (inflation + (weights[column] / size) ** 2).max() * tolerance <= 1
        ):
            enter(column, size)
            entered.append(column)
    return entered
