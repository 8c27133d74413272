"""Columns carried as high + low, so that powers and products lose nothing to rounding."""

from dataclasses import dataclass

import numpy as np

from betahat.arrays import Floats
from betahat.engine.wide import two_product, two_sum


@dataclass(frozen=True)
class Paired:
    """Double-double values: each is the unevaluated sum of `high` and `low`."""

    high: Floats
    low: Floats | None = None

    @property
    def _rest(self) -> Floats | float:
        return 0.0 if self.low is None else self.low

    def __neg__(self) -> "Paired":
        return Paired(-self.high, None if self.low is None else -self.low)

    def __add__(self, other: "Paired") -> "Paired":
        high, lost = two_sum(self.high, other.high)
        return _joined(high, lost + self._rest + other._rest)

    def __sub__(self, other: "Paired") -> "Paired":
        return self + -other

    def __mul__(self, other: "Paired") -> "Paired":
        high, lost = two_product(self.high, other.high)
        if self.low is None and other.low is None:
            return Paired(high, _finite(lost))
        return _joined(high, lost + self.high * other._rest + self._rest * other.high)

    def __truediv__(self, other: "Paired") -> "Paired":
        quotient = self.high / other.high
        return _joined(quotient, (self - other * Paired(quotient)).high / other.high)

    def __pow__(self, exponent: int) -> "Paired":
        if exponent == 1:
            return self
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def sqrt(self) -> "Paired":
        root = Paired(np.sqrt(self.high))
        return _joined(root.high, (self - root * root).high / (2 * root.high))


def _joined(high: Floats, low: Floats) -> Paired:
    low = _finite(low)
    whole = high + low
    return Paired(whole, _finite(low - (whole - high)))


def _finite(low: Floats) -> Floats:
    # Near the ends of float64's range only the low part overflows: do without it there.
    return low if np.isfinite(low.sum()) else np.where(np.isfinite(low), low, 0.0)
