"""Three ways to orthogonalise the columns behind a Gram matrix, in the order given.

Each returns a unit upper triangular T for which T'GT is diagonal. A column that is skipped is
still reduced by the earlier ones, but takes no part in reducing the later ones.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from betahat.arrays import Floats, Mask
from betahat.engine import wide

_POINT = 256
_LEAF = 24
_UNRESOLVED = 1e-10  # a float64 pivot this far below its diagonal may be mostly rounding
_MOST_ROUNDS = 16

# From columns of T to the pivots at or below which those columns count as dependent.
Floor = Callable[[Floats], Floats]


class Eliminated(NamedTuple):
    elimination: Floats  # wide
    pivots: Floats
    products: Floats  # T'G
    skipped: Mask


def in_floats(gram: Floats, floor: Floats | float = 0.0) -> tuple[Floats, Floats, Mask]:
    """Eliminate in float64. Return T, the pivots, and the columns skipped as unresolvable."""
    return _recurse(gram, np.maximum(floor, _UNRESOLVED * np.diag(gram)))


def _recurse(gram: Floats, floor: Floats) -> tuple[Floats, Floats, Mask]:
    size = len(gram)
    if size <= _LEAF:
        both = np.vstack([gram, np.eye(size)])
        for k in range(size - 1):
            if both[k, k] > floor[k]:
                both[:, k + 1 :] -= both[:, k, None] * (both[k, k + 1 :] / both[k, k])
        pivots = np.diag(both).copy()
        return both[size:], pivots, ~(pivots > floor)
    half = size // 2
    first, pivots, skipped = _recurse(gram[:half, :half], floor[:half])
    products = first.T @ gram[:half, half:]
    slopes = products / np.where(skipped, np.inf, pivots)[:, None]
    second, later, skipped_later = _recurse(gram[half:, half:] - products.T @ slopes, floor[half:])
    whole = np.zeros((size, size))
    whole[:half, :half], whole[half:, half:] = first, second
    whole[:half, half:] = -(first @ slopes) @ second
    return whole, np.append(pivots, later), np.append(skipped, skipped_later)


def in_integers(gram: Floats, floor: Floor) -> Eliminated:
    """Eliminate in 256-bit fixed point, which is as good as exact, and quick up to 50 columns."""
    size, one = gram.shape[1], 1 << _POINT
    products = _as_integers(gram).sum(axis=0)
    elimination = np.diag(np.full(size, one, dtype=object))
    skipped = np.zeros(size, bool)
    for k in range(size):
        pivot, column = products[k, k], elimination[:, k]
        skipped[k] = math.ldexp(pivot, -_POINT) <= floor(_as_floats(column))
        if not skipped[k]:
            row = products[k, k + 1 :]
            slopes = (row << _POINT) // pivot
            products[k + 1 :, k + 1 :] -= (row[:, None] * slopes) >> _POINT
            elimination[: k + 1, k + 1 :] -= (column[: k + 1, None] * slopes) >> _POINT
    high, rounded = _as_floats(elimination), _as_floats(products)
    low = _as_floats(elimination - _as_integers(high))
    return Eliminated(np.array([high, low]), np.diag(rounded).copy(), rounded, skipped)


def _as_integers(values: Floats) -> np.ndarray:
    return np.asarray(np.frompyfunc(int, 1, 1)(np.ldexp(values, _POINT)))


def _as_floats(integers: np.ndarray) -> Floats:
    return np.asarray(np.ldexp(integers.astype(np.float64), -_POINT))


def by_iteration(gram: Floats, floor: Floor, slices: int, resolution: float) -> Eliminated:
    """Take float64 steps on T'GT, itself formed precisely, until that is diagonal.

    This suits many columns. Their norms must be near 1, and `resolution` is the noise in G.
    """
    size = gram.shape[1]
    certain = wide.slices_for(resolution / 2, size)
    identity = np.eye(size)
    elimination = np.array([identity, np.zeros_like(identity)])
    products, reduced = gram, gram[0]
    used, barred = np.zeros(size, bool), np.zeros(size, bool)
    for done in range(_MOST_ROUNDS):
        floors = floor(elimination[0])
        dependent = barred | (np.diag(reduced) <= floors)
        if (dependent & used).any():
            # Later columns lean on one that has turned out dependent: start them again.
            first = int(np.argmax(dependent & used))
            barred[first], used[first:] = True, False
            elimination[:, :, first + 1 :] = 0
            elimination[0, :, first + 1 :] = identity[:, first + 1 :]
        else:
            step, pivots, skipped = in_floats(reduced, np.where(dependent, np.inf, floors))
            used |= ~skipped
            lengths = np.sqrt(np.where(skipped, np.inf, pivots))
            moved = np.abs(step - identity)[~skipped] * lengths[~skipped, None] / lengths
            if done and (skipped == dependent).all() and moved.max(initial=0) < 1e-4:
                break
            if done:
                elimination = wide.product(elimination, [step], min(slices, 3))[:2]
            else:
                elimination[0] = step
        rows = elimination.transpose(0, 2, 1)
        products = wide.product(gram, elimination, slices)
        reduced = wide.product(rows, products, slices)[0]
        # A pivot that may be BLAS's rounding is formed again. Its column cancels in GT, so only
        # that product needs more slices.
        rounding = 2 * wide.product_error(size, slices) * np.abs(elimination[0]).sum(axis=0) ** 2
        doubtful = np.diag(reduced) <= floor(elimination[0]) + rounding
        if certain > slices and doubtful.any():
            again = wide.product(gram, elimination[:, :, doubtful], certain)
            reduced[:, doubtful] = wide.product(rows, again, slices)[0]
    else:
        step, pivots, skipped = identity, np.diag(reduced).copy(), ~used
    last = wide.two_sum(elimination[0], elimination[1] + elimination[0] @ (step - identity))
    return Eliminated(np.array(last), pivots, step.T @ products[0].T, skipped)
