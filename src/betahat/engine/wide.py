"""Arithmetic beyond float64. A wide array is the unevaluated sum of its parts along axis 0."""

from collections.abc import Iterable, Sequence
from itertools import chain, count

import numpy as np

from betahat.arrays import Floats

ROUNDOFF = 2.0**-53
TOTAL_BITS = 154  # the bits that three parts hold reliably
ADDING_ERROR = 8 * ROUNDOFF**3  # the most that `add` loses in three parts, beside its operands
_SPLITTER = 2.0**27 + 1


def two_sum(a: Floats, b: Floats | float) -> tuple[Floats, Floats]:
    """Return the rounded sum, and exactly what the rounding lost."""
    total = a + b
    taken = total - a
    lost = taken - total
    lost += a
    taken -= b
    lost -= taken
    return total, lost


def two_product(a: Floats, b: Floats | float) -> tuple[Floats, Floats]:
    """Return the rounded product, and exactly what the rounding lost."""
    product = a * b
    a_high, b_high = _leading_half(a), _leading_half(b)
    a_low, b_low = a - a_high, b - b_high
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _leading_half(a: Floats | float) -> Floats:
    spread = np.multiply(a, _SPLITTER)
    return np.asarray(spread - (spread - a))


def total(terms: Iterable[Floats]) -> Floats:
    """Add the terms into three parts, good to `TOTAL_BITS` of the largest term."""
    remaining = iter(terms)
    high = next(remaining)
    middle = low = np.zeros_like(high)
    for term in remaining:
        high, lost = two_sum(high, term)
        middle, lost = two_sum(middle, lost)
        low = low + lost
    return _tidied(high, middle, low)


def running_total(terms: Iterable[Floats]) -> Floats:
    """Add the terms into two parts, which is enough where each carries its own rounding."""
    remaining = iter(terms)
    high = next(remaining)
    low = np.zeros_like(high)
    for term in remaining:
        high, lost = two_sum(high, term)
        low += lost
    return np.array(two_sum(high, low))


def add(a: Floats, b: Floats) -> Floats:
    """Add two wide arrays, keeping as many parts as the longer has."""
    if len(a) != len(b):
        return total([*a, *b])
    high, lost = two_sum(a[0], b[0])
    if len(a) == 2:
        return np.array(two_sum(high, lost + a[1] + b[1]))
    middle, low = two_sum(a[1], b[1])
    middle, lost = two_sum(middle, lost)
    return _tidied(high, middle, low + lost + (a[2] + b[2]))


def _tidied(high: Floats, middle: Floats, low: Floats) -> Floats:
    middle, low = two_sum(middle, low)
    high, middle = two_sum(high, middle)
    return np.array([high, *two_sum(middle, low)])


def product(a: Sequence[Floats] | Floats, b: Sequence[Floats] | Floats, slices: int) -> Floats:
    """Multiply two wide matrices, by Ozaki's error-free splitting.

    Each slice adds some 21 bits to float64's 53, relative to the largest entries in the row of `a`
    and the column of `b`. So scale the inner dimension evenly first.
    """
    bits = _bits(a[0].shape[1])
    a_slices, a_rests = _split(a, 1, bits, slices)
    b_slices, b_rests = _split(b, 0, bits, slices)
    leftover = a_rests[-1] @ b[0]
    for i, piece in enumerate(a_slices):
        if (rest := b_rests[slices - 1 - i]).any() and piece.any():
            leftover += piece @ rest
    if slices == 1:
        return np.array(two_sum(a_slices[0] @ b_slices[0], leftover))
    # The smallest terms come first, so that adding them up loses the least.
    pairs = ((a_slices[i], b_slices[k - i]) for k in range(slices)[::-1] for i in range(k + 1))
    # Counts and short decimals leave their later slices empty.
    return total(chain([leftover], (x @ y for x, y in pairs if x.any() and y.any())))


def product_error(length: int, slices: int) -> float:
    """Bound what BLAS can round away in `product`, in any order of summation.

    The bound is relative to the largest entry in the row of `a` times that in the column of `b`.
    """
    # Each of slices + 1 rounded sums has `length` terms, and a slice's grid is a power of two.
    return 4 * (slices + 1) * length * (length + 8) * ROUNDOFF * 2.0 ** (-_bits(length) * slices)


def slices_for(error: float, length: int) -> int:
    """Find the fewest slices at which `product_error` is below `error`, or cannot show at all."""
    error = max(error, 2.0**-TOTAL_BITS)
    return next(slices for slices in count(1) if not product_error(length, slices) > error)


def _bits(length: int) -> int:
    return (52 - max(1, length - 1).bit_length()) // 2


def _split(
    parts: Sequence[Floats] | Floats, axis: int, bits: int, slices: int
) -> tuple[list[Floats], list[Floats]]:
    """Return slices of `bits` bits each, and the rounded remainder after each slice."""
    rest = list(parts)
    _, exponent = np.frexp(np.abs(rest[0]).max(axis=axis, keepdims=True, initial=0))
    anchor = np.ldexp(1.5, exponent + 52 - bits)
    pieces, rests = [], []
    for _ in range(slices):
        pieces.append((rest[0] + anchor) - anchor)
        rest[0] = rest[0] - pieces[-1]
        for i in range(len(rest) - 1):
            rest[i], rest[i + 1] = two_sum(rest[i], rest[i + 1])
        rests.append(rest[0])
        anchor = np.ldexp(anchor, -bits)
    return pieces, rests


def shortened(values: Floats, bits: int = 30) -> Floats:
    """Round to few bits, so that products with dummies and small whole numbers are exact."""
    mantissa, exponent = np.frexp(np.nan_to_num(values, posinf=0, neginf=0))
    return np.asarray(np.ldexp(np.rint(mantissa * 2.0**bits), exponent - bits))


def norm(a: Floats, axis: int = -1) -> Floats:
    """Return the Euclidean norm, even where the squares would overflow or vanish."""
    with np.errstate(over="ignore"):
        plain = np.asarray(np.linalg.norm(a, axis=axis))
    if ((plain > 1e-140) & (plain < 1e140)).all():
        return plain
    _, exponent = np.frexp(np.abs(a).max(axis=axis, keepdims=True, initial=0))
    squares = np.square(np.ldexp(a, -exponent)).sum(axis=axis, keepdims=True)
    return np.asarray(np.ldexp(np.sqrt(squares), exponent).squeeze(axis))
