"""Differences between every two of some estimates, with Tukey's adjustment."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from betahat.arrays import Floats, Ints
from betahat.engine.paired import Paired
from betahat.inference.effects import tukey
from betahat.inference.effects.predictors import Predictors
from betahat.inference.effects.reference_grid import ReferenceGrid, estimate, take
from betahat.lazy import cached_property
from betahat.model import distributions
from betahat.model.estimates import Estimates, records

MOST_PAIRS = math.comb(50, 2)


@dataclass(frozen=True, eq=False)
class Adjusted(Estimates):
    """Tests and intervals that hold for all the pairs among so many `means` at once."""

    means: int = 2

    @cached_property
    def p_value(self) -> Floats:
        return tukey.p_values(self.t, self.means, self.df)

    @cached_property
    def t_critical(self) -> float:
        return tukey.critical(self.level, self.means, self.df)


@dataclass(frozen=True, eq=False)
class Pairs:
    points: ReferenceGrid
    compared: tuple[str, ...]  # the columns that differ within a pair
    first: Ints
    second: Ints
    differences: Adjusted

    @staticmethod
    def of(
        predictors: Predictors, points: ReferenceGrid, weights: Paired, compared: tuple[str, ...]
    ) -> "Pairs | None":
        """Pair the points on `compared`, their first columns; None for no pairs or too many."""
        size = math.prod(len(np.unique(points.columns[name])) for name in compared)
        if not 0 < points.count * (size - 1) // 2 <= MOST_PAIRS:
            return None
        starts = np.arange(0, points.count, size)[:, None]
        first, second = ((starts + places).ravel() for places in np.triu_indices(size, 1))
        with np.errstate(all="ignore"):
            gaps = take(weights, first) - take(weights, second)
        plain = estimate(predictors.fit, gaps)
        figures = (plain.estimate, plain.std_error, plain.df, plain.level, plain.testable)
        return Pairs(points, compared, first, second, Adjusted(*figures, size))

    def to_dicts(self, predictors: Predictors) -> list[dict[str, Any]]:
        named = [predictors.plain_point(point) for point in self.points]
        sides = {"first": [named[k] for k in self.first], "second": [named[k] for k in self.second]}
        unadjusted = distributions.t_p_value(self.differences.t, self.differences.df)
        return records(sides | self.differences.columns() | {"p_unadjusted": unadjusted})
