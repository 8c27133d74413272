"""A least-squares solution, held as each column's residual on the kept columns before it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from betahat.arrays import Floats, Ints, Mask
from betahat.engine import wide
from betahat.engine.precise import BITS_PER_SLICE
from betahat.lazy import cached_property

_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Solution:
    """With Z = [X, y] scaled by 2 ** -exponents, the columns of Z @ elimination are orthogonal.

    The last of them is the residual. The kept ones, divided by their norms, are Q: an orthonormal
    basis of the model. Everything public is in the data's own units.
    """

    exponents: Ints
    norms: Floats  # of Z's columns
    elimination: Floats  # wide, unit upper triangular
    pivots: Floats  # the squared norms of Z @ elimination
    triangle: Floats  # R, upper triangular, with R'R = Z'Z; an aliased column's row is zero
    aliased: Mask  # of X's columns

    def among_zeros(self, positions: Ints, exponents: Ints) -> "Solution":
        """Return this solution with its columns at `positions` among zero, so aliased, columns."""
        width, square = len(exponents), (positions[:, None], positions)
        norms, pivots, triangle = np.zeros(width), np.zeros(width), np.zeros((width, width))
        elimination, aliased = np.array([np.eye(width), triangle]), np.ones(width - 1, bool)
        norms[positions], pivots[positions] = self.norms, self.pivots
        elimination[:, *square], triangle[square] = self.elimination, self.triangle
        aliased[positions[:-1]] = self.aliased
        return Solution(exponents, norms, elimination, pivots, triangle, aliased)

    @cached_property
    def kept(self) -> Ints:
        return np.flatnonzero(~self.aliased)

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def coefficients(self) -> Floats:
        """The coefficients in the data's units, with zero for an aliased column."""
        with np.errstate(over="ignore"):
            change = self.exponents[-1] - self.exponents[:-1]
            return np.asarray(0.0 - np.ldexp(self.elimination[0, :-1, -1], change))

    @property
    def residual_norm(self) -> float:
        return math.ldexp(math.sqrt(self.pivots[-1]), int(self.exponents[-1]))

    @property
    def effects(self) -> Floats:
        """Q'y by column, zero where aliased. Their squares are the sequential sums of squares."""
        return np.asarray(np.ldexp(self.triangle[:-1, -1], self.exponents[-1]))

    @property
    def root(self) -> Floats:
        """R, with R'R = [X, y]'W[X, y]. Its last column is `effects`, then `residual_norm`."""
        return np.ldexp(self.triangle, self.exponents)

    @cached_property
    def basis(self) -> Floats:
        """B, columns by rank, with Q = XB and so (X'WX)⁻¹ = BB'. An aliased row is zero."""
        scaled = self.elimination[0][:-1, self.kept] / np.sqrt(self.pivots[self.kept])
        return np.asarray(np.ldexp(scaled, -self.exponents[:-1, None].astype(np.intc)))

    @cached_property
    def sizes(self) -> Floats:
        """For each column, the size of the terms that cancel to leave its residual."""
        return np.asarray(self.norms @ np.abs(self.elimination[0]))

    @cached_property
    def slices_needed(self) -> int:
        """The number of slices that eliminates rows to 12 digits, despite cancellation."""
        alive = np.append(~self.aliased, self.pivots[-1] > 0)
        cancelled = np.max(self.sizes[alive] / np.sqrt(self.pivots[alive]), initial=1)
        return max(0, math.ceil(math.log2(cancelled / 2e4) / BITS_PER_SLICE))

    def eliminate(self, parts: Sequence[Floats], slices: int, wanted: slice = _ALL) -> Floats:
        """Transform rows of [X, y], given as a wide array, into the orthogonal coordinates.

        Kept columns become Q, and y the residual. An aliased column becomes the amount, in its
        own units, by which a row breaks its dependency.
        """
        scale = np.ldexp(1.0, self.exponents)
        scale[self.kept] = 1 / np.sqrt(self.pivots[self.kept])
        units = np.ldexp(1.0, -self.exponents)
        rows, scale = self.elimination.transpose(0, 2, 1)[:, wanted], scale[wanted]
        if slices == 0:
            return np.asarray((rows[0] * scale[:, None] * units) @ parts[0])
        scaled = [part * units[:, None] for part in parts]
        eliminated = wide.product(rows, scaled, slices)[0]
        return np.asarray(eliminated * scale[:, None])

    def sources(self, column: int) -> Ints:
        """Return the earlier columns of which an aliased column is a combination."""
        shares = np.abs(self.elimination[0, :column, column]) * self.norms[:column]
        leak = 1e3 * math.sqrt(abs(self.pivots[column])) + 1e-12 * self.norms[column]
        return np.flatnonzero(shares > leak)
