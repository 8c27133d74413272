"""The one summary of the data: the cross-products of [1, X, y]."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from betahat.arrays import Floats, Ints
from betahat.engine import wide
from betahat.lazy import cached_property

FAST, MOST_SLICES = 0, 5


@dataclass(frozen=True, eq=False)
class Origin:
    """The fast tier sums x − shift and y − shift − offset·(x − shift), which round less."""

    shift: Floats  # both are as long as [1, X, y], with 0 where they do not apply
    offset: Floats


@dataclass(frozen=True, eq=False)
class Sums:
    """The weighted cross-products of [1, X, y], with the size of their rounding error."""

    rows: int
    gram: Floats  # wide; entry i, j is in units of 2 ** (exponents[i] + exponents[j])
    exponents: Ints
    # In those units, the squares of columns @ t err by (noise @ |t|)². From `precise_sums` that is
    # a bound; from the cheaper tiers it is an estimate.
    noise: Floats
    slices: int  # the tier that made it
    origin: Origin | None = None
    tolerance: Floats | None = None  # the relative error of each column's data; None is exact

    @staticmethod
    def of_gram(rows: int, gram: Floats) -> "Sums":
        """Make sums from cross-products that are known exactly, given as a wide array."""
        noise = np.sqrt(np.abs(np.diag(gram[0]))) * 2.0**-52
        zeros = np.zeros(len(noise), np.intp)
        return Sums(rows, wide.total(gram), zeros, noise, MOST_SLICES)

    @property
    def width(self) -> int:
        return len(self.exponents)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(np.diag(self.gram[0])).all())

    @property
    def in_range(self) -> bool:
        """Whether float64 holds the total weight and each column's norm, with room to work."""
        squares = np.diag(self.gram[0])
        bits = np.abs(self.exponents + np.frexp(squares)[1] // 2)
        return self.finite and bits[0] <= 510 and bool((bits[squares != 0] <= 1000).all())

    @property
    def weight(self) -> float:
        return math.ldexp(self.gram[0, 0, 0], 2 * int(self.exponents[0]))

    @property
    def resolution(self) -> float:
        """The least noise relative to a column's squares. Later arithmetic must lose no more."""
        squares = np.diag(self.gram[0])
        return float(np.min(self.noise[squares > 0] ** 2 / squares[squares > 0], initial=1))

    def merge(self, other: "Sums") -> "Sums":
        """Add the sums of other rows. This is associative and commutative, within the noise."""
        own, theirs = self.exponents, other.exponents
        exponents = np.maximum(
            np.where(np.diag(self.gram[0]) == 0, theirs, own),
            np.where(np.diag(other.gram[0]) == 0, own, theirs),
        )
        a, b = self.rescaled(exponents), other.rescaled(exponents)
        gram = wide.add(a.gram, b.gram)
        lost = np.sqrt(wide.ADDING_ERROR * np.abs(np.diag(gram[0])))
        noise = np.hypot(np.hypot(a.noise, b.noise), lost)
        return replace(
            a, rows=a.rows + b.rows, gram=gram, noise=noise, slices=min(a.slices, b.slices)
        )

    def rescaled(self, exponents: Ints) -> "Sums":
        change = self.exponents - exponents
        if not change.any():
            return self
        gram = np.ldexp(self.gram, np.add.outer(change, change).astype(np.intc))
        return replace(self, gram=gram, exponents=exponents, noise=np.ldexp(self.noise, change))

    def normalised(self) -> "Sums":
        """Return the sums in units that put every column's norm near 1."""
        return self.rescaled(self.exponents + np.frexp(np.diag(self.gram[0]))[1] // 2)

    def take(self, columns: Ints) -> "Sums":
        """Return the plain sums of the given columns, in the given order."""
        plain = self.plain
        return replace(
            plain,
            gram=plain.gram[:, columns[:, None], columns],
            exponents=plain.exponents[columns],
            noise=plain.noise[columns],
            tolerance=None if plain.tolerance is None else plain.tolerance[columns],
        )

    def spread_out(self, positions: Ints, width: int) -> "Sums":
        """Place these plain sums at `positions` among `width` columns, the others all zero."""
        gram = np.zeros((len(self.gram), width, width))
        exponents, noise = np.zeros(width, np.intp), np.zeros(width)
        gram[:, positions[:, None], positions] = self.gram
        exponents[positions], noise[positions] = self.exponents, self.noise
        return Sums(self.rows, gram, exponents, noise, self.slices)

    @cached_property
    def plain(self) -> "Sums":
        """The sums of the columns themselves, with the origin undone."""
        if self.origin is None:
            return self
        undo = np.eye(self.width)
        undo[:, -1] += self.origin.offset
        undo[0] += self.origin.shift
        plain = replace(self, origin=None, slices=3).combined(undo)
        # The fast tier is only accepted far from singular, where its noise decides no rank.
        noise = np.sqrt(np.abs(np.diag(plain.gram[0]))) * 2.0**-58
        return replace(plain, noise=noise, tolerance=self.tolerance)

    def combined(self, combinations: Floats) -> "Sums":
        """Return the sums of the new columns [1, X, y] @ combinations."""
        sums = self.plain.normalised()
        weights = np.ldexp(combinations, sums.exponents[:, None])
        exponents = np.frexp(np.abs(weights).max(axis=0))[1].astype(np.intp)
        weights = np.ldexp(weights, -exponents)
        slices = max(2, sums.slices, wide.slices_for(sums.resolution / 4, sums.width))
        gram = wide.product([weights.T], wide.product(sums.gram, [weights], slices), slices)
        tolerance = sums.tolerance
        if tolerance is not None:
            tolerance = ((weights != 0) * tolerance[:, None]).max(axis=0)
        noise = sums.noise @ np.abs(weights)
        return Sums(sums.rows, gram, exponents, noise, sums.slices, None, tolerance)

    def products(self) -> Floats:
        """Return [1, X, y]'W[1, X, y], rounded to float64."""
        plain = self.plain
        with np.errstate(over="ignore"):
            return np.asarray(np.ldexp(plain.gram[0], np.add.outer(*[plain.exponents] * 2)))

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """Each column's mean, and the root of its sum of squares about that mean."""
        if self.origin is None:
            weight, *sums = (sum(map(Fraction, parts)) for parts in self.gram[:, 0].T.tolist())
            diagonal = self.gram.diagonal(axis1=1, axis2=2).T.tolist()[1:]
            squares = (sum(map(Fraction, parts)) for parts in diagonal)
            about_mean = [0, *(q - s * s / weight for q, s in zip(squares, sums, strict=True))]
            centred = np.array(about_mean, dtype=float)
            means = np.ldexp(
                self.gram[0, 0] / self.gram[0, 0, 0], self.exponents - self.exponents[0]
            )
            centred[centred <= (4 * self.noise) ** 2] = 0
            return means, np.ldexp(np.sqrt(centred), self.exponents)
        gram, response = self.gram[0], self.origin.offset.copy()
        response[-1] = 1
        first, second = gram[0].copy(), np.diag(gram).copy()
        first[-1], second[-1] = gram[0] @ response, response @ gram @ response
        centred = np.maximum(second - first * (first / gram[0, 0]), 0)
        return first / gram[0, 0] + self.origin.shift, np.sqrt(centred)

    def correlations(self) -> Floats:
        """Return the correlations between the columns of [1, X, y], NaN for a constant one."""
        means, spreads = self.moments
        centre = np.eye(self.width)
        centre[0, 1:] = -means[1:]
        gram = self.combined(centre).gram[0]
        gram = gram - np.outer(gram[0], gram[0] / gram[0, 0])
        scale = np.where(spreads > 0, np.sqrt(np.abs(np.diag(gram))), np.nan)
        return np.asarray(np.clip(gram / scale / scale[:, None], -1, 1))
