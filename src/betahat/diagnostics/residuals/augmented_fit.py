"""Models with a bend more or a row less, tried from sums instead of by refitting."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from betahat.arrays import Floats, cross
from betahat.diagnostics.statistic import Statistic, times
from betahat.passes.residuals import Residuals

_SPANNED = 1e-9  # a column with less than this share left is in the model already


def weights_of(piece: Residuals) -> Floats | None:
    return piece.frequency if piece.precision is None else times(piece.precision, piece.frequency)


@dataclass(frozen=True, eq=False)
class BendSums:
    """The weighted products of `Probes.bends`, the residual last, with themselves and with Q."""

    gram: Floats
    cross: Floats

    @staticmethod
    def of(piece: Residuals, bends: Floats) -> "BendSums":
        weighted = times(bends, weights_of(piece))
        return BendSums(cross(weighted, bends), cross(weighted, piece.q))

    def merge(self, other: "BendSums") -> "BendSums":
        return BendSums(self.gram + other.gram, self.cross + other.cross)


@dataclass(frozen=True, eq=False)
class AugmentedFit:
    """The bends, the residual, then a dummy for each of some rows, less the model so far."""

    left: Floats  # their products
    recipes: Floats  # of each, from the original columns
    cross: Floats
    floors: Floats
    costs: Floats  # in degrees of freedom
    residual: int
    df: float

    @staticmethod
    def of(sums: BendSums, df: float, rows: Residuals, their_bends: Floats) -> "AugmentedFit":
        weights, ones = weights_of(rows), np.ones(len(rows))
        roots = ones if weights is None else np.sqrt(weights)
        side = their_bends * roots
        gram = np.block([[sums.gram, side], [side.T, np.diag(ones)]])
        with_q = np.vstack([sums.cross, (rows.q * roots).T])
        costs = np.append(np.ones(len(side)), times(ones, rows.frequency))
        floors = _SPANNED * np.diag(gram)
        left = gram - with_q @ with_q.T
        return AugmentedFit(left, np.eye(len(gram)), with_q, floors, costs, len(side) - 1, df)

    @property
    def unexplained(self) -> float:
        return float(max(self.left[self.residual, self.residual], self.floors[self.residual]))

    @property
    def exact(self) -> bool:
        """Whether what is left of the residual is lost in the sums' rounding."""
        return bool(self.unexplained <= self.floors[self.residual])

    def adding(self, columns: Iterable[int]) -> "AugmentedFit":
        left, recipes, df = self.left, self.recipes, self.df
        for j in columns:
            if left[j, j] > self.floors[j]:
                slopes = left[:, j, None] / left[j, j]
                left, recipes = left - slopes * left[j], recipes - slopes * recipes[j]
                df -= self.costs[j]
        return replace(self, left=left, recipes=recipes, df=float(df))

    def without_rows(self, rows: Iterable[int]) -> "AugmentedFit":
        return self.adding(self.residual + 1 + row for row in rows)

    def against(self, smaller: "AugmentedFit") -> Statistic:
        gained = smaller.df - self.df
        if gained <= 0 or self.df <= 0:
            return Statistic()
        explained = max(0.0, smaller.unexplained - self.unexplained)
        return Statistic.f(explained / gained / (self.unexplained / self.df), gained, self.df)

    def residuals(self, piece: Residuals, bends: Floats) -> Floats:
        """This model's over its own s, for rows that have no dummy."""
        recipe = self.recipes[self.residual] * (self.df / self.unexplained) ** 0.5
        return np.asarray(recipe[: len(bends)] @ bends - (recipe @ self.cross) @ piece.q)
