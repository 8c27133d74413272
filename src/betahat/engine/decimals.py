"""Decimals as they were typed: 0.1 is one tenth, not the nearest binary fraction."""

import math
from dataclasses import dataclass

import numpy as np

from betahat.arrays import Floats
from betahat.engine.paired import Paired
from betahat.engine.wide import two_product

_MOST_PLACES = 22  # 10**22 is the last power of ten that float64 holds exactly
_ROUND_TRIP_DIGITS = 15
_SHORT_DIGITS = 12


@dataclass(frozen=True)
class Decimals:
    """How a column's values are written."""

    largest: float
    places: int | None  # None where they are not decimals of up to 15 digits

    @staticmethod
    def of(values: Floats) -> "Decimals":
        largest = float(np.abs(values).max(initial=0))
        most = min(_MOST_PLACES, _ROUND_TRIP_DIGITS - _whole_digits(largest))
        if most < 0:
            return Decimals(largest, None)
        digits = np.rint(values * 10.0**most)
        if not np.array_equal(digits / 10.0**most, values):
            return Decimals(largest, None)
        shared = str(np.gcd.reduce(digits.astype(np.int64), initial=10 ** min(most, 18)))
        return Decimals(largest, most - (len(shared) - len(shared.rstrip("0"))) if largest else 0)

    def merge(self, other: "Decimals") -> "Decimals":
        largest = max(self.largest, other.largest)
        if self.places is None or other.places is None:
            return Decimals(largest, None)
        places = max(self.places, other.places)
        fits = places + _whole_digits(largest) <= _ROUND_TRIP_DIGITS
        return Decimals(largest, places if fits else None)

    @property
    def exact(self) -> bool:
        """Whether the values are whole, or too short to have been rounded on saving."""
        if self.places is None:
            return False
        return self.places == 0 or self.places + _whole_digits(self.largest) <= _SHORT_DIGITS

    def restore(self, values: Floats) -> Paired:
        if not self.places:
            return Paired(values)
        scale = 10.0**self.places
        scaled, lost = two_product(values, scale)
        return Paired(values, ((np.rint(scaled) - scaled) - lost) / scale)


def _whole_digits(value: float) -> int:
    return math.floor(math.log10(value)) + 1 if value else 0
