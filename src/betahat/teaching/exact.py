"""Arithmetic without rounding, for the small cases that are shown as fractions."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betahat.engine.sums import Sums

Objects = NDArray[Any]  # of fractions or decimals

_RESOLVED = Fraction(1, 10**24)


def inverse(matrix: Objects) -> Objects:
    """Invert a positive definite matrix; raise ZeroDivisionError if rounding made it singular."""
    size = len(matrix)
    rows = np.hstack([matrix, np.eye(size, dtype=int).astype(object)])
    for j in range(size):
        if not rows[j, j]:
            raise ZeroDivisionError
        unit = rows[j] / rows[j, j]
        rows = rows - np.outer(rows[:, j], unit)
        rows[j] = unit
    return rows[:, size:]


def exact_products(sums: Sums) -> Objects | None:
    """The cross-products as fractions, if each is a decimal of at most 15 digits."""
    plain, rounded = sums.plain, sums.products()
    products = np.empty(rounded.shape, object)
    for (i, j), value in np.ndenumerate(rounded):
        unit = Fraction(2) ** int(plain.exponents[i] + plain.exponents[j])
        held = unit * sum(map(Fraction, plain.gram[:, i, j].tolist()))
        size = Fraction(float(np.sqrt(rounded[i, i]) * np.sqrt(rounded[j, j])))
        products[i, j] = Fraction(f"{value:.15g}") if abs(held) > _RESOLVED * size else Fraction(0)
        if abs(products[i, j] - held) > _RESOLVED * size:
            return None
    return products
