"""The precise tier: columns are cut into slices whose products BLAS forms without any error."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import combinations, islice

import numpy as np

from betahat.arrays import Floats, cross
from betahat.engine import wide
from betahat.engine.block import ModelRows
from betahat.engine.cells import CellSums
from betahat.engine.paired import Paired
from betahat.engine.sums import Sums

BITS_PER_SLICE = 21
LEAST_EXACT_SLICES = 3  # with fewer, cutting off the rest would cost digits
_PAIRED_BITS = 106  # all that a value in two parts holds
_SAFE_SQUARES = (2.0**-400, 2.0**400)

_Product = Callable[[Floats, Floats], Floats]
# From the columns, their slices with what each leaves, and their product to the terms of half X'X.
_Terms = Callable[[Floats, Iterator[tuple[Floats, Floats]], _Product], list[Floats]]


def suits_cells(block: ModelRows) -> bool:
    """Whether most of the model's columns are zero in any one row."""
    return block.width >= 3 * (len(block.x) + 2)


def precise_sums(block: ModelRows, slices: int) -> Sums:
    """Sum the rows with no rounding in BLAS, so that the noise is a bound that can decide a rank.

    What one further slice leaves of each value is cut off. That moves a column by less than its
    noise, and the sums are those of the moved columns, so a dependent one stays dependent.
    A NaN or an infinity among the rows shows as `not sums.finite`.
    """
    slices = max(slices, LEAST_EXACT_SLICES)
    return _in_pieces(block, slices, partial(_exact_terms, count=slices + 1))


def trial_sums(block: ModelRows, slices: int) -> Sums:
    """Sum the rows more cheaply, with one rounded product for what the slices leave.

    The noise is only an estimate, so use these sums only if they turn out far from singular.
    """
    return _in_pieces(block, slices, partial(_rounded_terms, count=slices))


def _in_pieces(block: ModelRows, slices: int, terms: _Terms) -> Sums:
    if suits_cells(block):
        summer, rows = _by_cell, max(4096, min(65536, 2**22 // (len(block.x) + 2) ** 2))
    else:
        summer, rows = _dense, 8192 if block.width < 32 else 2048 if block.width < 256 else 4096
    with np.errstate(all="ignore"):
        return reduce(Sums.merge, (summer(piece, slices, terms) for piece in block.pieces(rows)))


def _dense(block: ModelRows, slices: int, terms: _Terms) -> Sums:
    return _summed(len(block), _weighted(block.matrix(), block.weights), slices, terms, cross)


def _by_cell(block: ModelRows, slices: int, terms: _Terms) -> Sums:
    assert block.scatter is not None
    cells = CellSums(block.scatter)
    parts = [cells.arrange(part) for part in _weighted(block.stacked(), block.weights)]
    sums = _summed(len(block), parts, slices, terms, cells.cross)
    empty = np.diag(sums.gram[0]) == 0
    if cells.sources[empty].any():
        # Values far below those of the other cells are cut to nothing, and that is noise too.
        filled = np.sign(parts[0])
        empty = np.diag(cells.cross(filled, filled)) == 0
    noise = np.where(empty, 0, sums.noise[cells.sources])
    return Sums(len(block), sums.gram, sums.exponents[cells.sources], noise, slices)


def _weighted(parts: list[Floats], weights: Floats | None) -> list[Floats]:
    if weights is None:
        return parts
    weighted = Paired(*parts) * Paired(weights).sqrt()
    assert weighted.low is not None
    return [weighted.high, weighted.low]


def _summed(rows: int, parts: list[Floats], slices: int, terms: _Terms, times: _Product) -> Sums:
    values, *low = parts
    exponents = np.zeros(len(values), np.intp)
    squares = np.einsum("ij,ij->i", values, values)
    if not (_SAFE_SQUARES[0] < squares.min() and squares.max() < _SAFE_SQUARES[1]):
        exponents[:] = np.frexp(np.abs(values).max(axis=1))[1]
        values, *low = (np.ldexp(part, -exponents[:, None].astype(np.intc)) for part in parts)
        squares = np.einsum("ij,ij->i", values, values)
    norms = np.sqrt(squares)
    half = wide.total(terms(values, _sliced(values, low, norms), times))
    noise = norms * 2.0 ** (-min(53 + _bits_gained(values) * slices, wide.TOTAL_BITS) / 2)
    return Sums(rows, wide.add(half, half.transpose(0, 2, 1)), exponents, noise, slices)


def _bits_gained(values: Floats) -> int:
    return 27 - math.ceil(math.log2(max(2, values.shape[1])) / 2)


def _sliced(rest: Floats, low: list[Floats], norms: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Yield ever finer slices of the columns, each with what is left after it."""
    # A slice's norm stays under 2**26 steps of its grid, so no sum of products can round.
    anchor, gained = np.ldexp(1.5, np.frexp(norms)[1] + 26)[:, None], _bits_gained(rest)
    while True:
        piece = rest + anchor
        piece -= anchor
        rest = rest - piece
        if low:
            rest, low[0] = wide.two_sum(rest, low[0])
        yield piece, rest
        anchor = anchor * 2.0**-gained


def _exact_terms(
    values: Floats, sliced: Iterator[tuple[Floats, Floats]], times: _Product, count: int
) -> list[Floats]:
    pieces: list[Floats] = []
    for piece, rest in islice(sliced, min(count, math.ceil(_PAIRED_BITS / _bits_gained(values)))):
        pieces.append(piece)
        if not rest.any():
            break
    # The smallest terms come first, so that adding them up loses the least.
    pairs = sorted(((i, j) for j in range(len(pieces)) for i in range(j + 1)), key=sum)[::-1]
    return [times(pieces[i], pieces[j]) / (1 + (i == j)) for i, j in pairs]


def _rounded_terms(
    values: Floats, sliced: Iterator[tuple[Floats, Floats]], times: _Product, count: int
) -> list[Floats]:
    pieces: list[Floats] = []
    while len(pieces) < count:
        piece, rest = next(sliced)
        pieces.append(piece)
    exact = [times(a, a) / 2 for a in pieces] + [times(a, b) for a, b in combinations(pieces, 2)]
    values -= rest / 2
    return [*exact, times(values, rest)]
