"""The fast tier: one plain X'X of shifted columns, in pieces whose sums are added error-free."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from betahat.arrays import Floats, cross
from betahat.engine import wide
from betahat.engine.block import ModelRows
from betahat.engine.sums import FAST, Origin, Sums

PILOT_ROWS = 1024
_RUN = 256
_STACKED_COLUMNS = 128  # beyond, all the runs' products at once take too much memory
_PIECE_CELLS = 330_000
_RIDGE = 1e-9  # keeps a guess at the slopes finite where columns are dependent


def choose_origin(pilot: ModelRows) -> Origin:
    """Choose shifts near the means, and a first guess at the slopes, from a sample of the rows."""
    values = pilot.matrix()[0]
    with np.errstate(all="ignore"):
        mean, spread = values.mean(axis=1), values.std(axis=1)
        # Few bits, so that subtracting is usually exact; and none where that saves a copy.
        grid = np.ldexp(1.0, np.frexp(spread)[1] - 4)
        shift = np.where(np.abs(mean) < spread / 4, 0, np.rint(mean / grid) * grid)
        constant = (values == values[:, :1]).all(axis=1)
        shift = np.nan_to_num(np.where(constant, values[:, 0], shift), posinf=0, neginf=0)
        shift[0] = 0
        offset = np.zeros(len(values))
        if len(pilot) >= 4 * len(values):
            scale = np.where(constant, 1, spread)
            standard = (values - mean[:, None]) / scale[:, None] * ~constant[:, None]
            gram = standard @ standard.T / len(pilot) + _RIDGE * np.eye(len(values))
            if np.isfinite(gram).all():
                slopes = np.linalg.solve(gram[1:-1, 1:-1], gram[1:-1, -1])
                offset[1:-1] = wide.shortened(slopes * scale[-1] / scale[1:-1])
                shift[-1] = mean[-1] - offset @ (mean - shift)
    return Origin(shift, offset)


def better_origin(sums: Sums) -> Origin | None:
    """Return an origin that leaves only the residual, if X explains most of y as it was summed.

    Summing the response's column again from there is far cheaper than the precise tier.
    """
    assert sums.origin is not None
    gram = sums.gram[0]
    scale = np.sqrt(np.diag(gram)[:-1])
    if not scale.all():
        return None
    unit = gram[:-1, :-1] / scale / scale[:, None]
    unit[np.diag_indices_from(unit)] += _RIDGE
    step = np.linalg.solve(unit, gram[:-1, -1] / scale) / scale
    if step @ gram[:-1, -1] < 0.9 * gram[-1, -1]:
        return None
    shift, offset = sums.origin.shift.copy(), sums.origin.offset.copy()
    shift[-1] += step[0]
    offset[1:-1] = wide.shortened(offset[1:-1] + step[1:])
    return Origin(shift, offset)


def fast_sums(block: ModelRows, origin: Origin) -> Sums:
    """Sum the rows about `origin`. A NaN or an infinity among them shows as `not sums.finite`."""
    with np.errstate(all="ignore"):
        gram = wide.running_total(_gram(*columns) for columns in _shifted(block, origin))
        noise = np.sqrt(np.diag(gram[0]) * wide.ROUNDOFF)
    return Sums(len(block), gram, np.zeros(block.width, np.intp), noise, FAST, origin)


def response_sums(block: ModelRows, origin: Origin) -> Floats:
    """Return only the response's column of `fast_sums`, as a wide array."""
    return wide.running_total(_against(y, one, x, y) for one, x, y in _shifted(block, origin))


def with_response(sums: Sums, response: Floats, origin: Origin) -> Sums:
    gram, noise = sums.gram.copy(), sums.noise.copy()
    gram[:, -1] = gram[:, :, -1] = response
    noise[-1] = np.sqrt(response[0, -1] * wide.ROUNDOFF)
    return replace(sums, gram=gram, noise=noise, origin=origin)


def _shifted(block: ModelRows, origin: Origin) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Yield pieces of 1, X and y, shifted and weighted, in a buffer that is reused."""
    width = block.width
    rows = min(len(block), max(4096, _PIECE_CELLS // width // _RUN * _RUN))
    by_row = isinstance(block.x, np.ndarray) and block.x.strides[0] < block.x.strides[1]
    buffer, ones = np.empty((width - 2, rows), order="F" if by_row else "C"), np.ones(rows)
    shift, offset = origin.shift[1:-1, None], origin.offset[1:-1]
    must_copy = shift.any() or block.lows or block.weights is not None
    if by_row and must_copy and width < 64:
        # Broadcasting along a short row is several times slower than a long, flat subtraction.
        shift = np.tile(shift.T, (rows, 1)).T
    for piece in map(ModelRows.dense, block.pieces(rows)):
        count = len(piece)
        one, x, y = ones[:count], buffer[:, :count], piece.y - origin.shift[-1]
        if not isinstance(piece.x, np.ndarray):
            for column, by, out in zip(piece.x, shift, x, strict=True):
                np.subtract(column, by, out=out)
        elif must_copy or min(piece.x.strides) != x.itemsize:
            np.subtract(piece.x, shift[:, :count], out=x)
        else:
            x = piece.x
        for position, low in piece.lows.items():
            column = y if position == width - 1 else x[position - 1]
            column += low
        y -= offset @ x
        if piece.weights is not None:
            one = np.sqrt(piece.weights)
            x *= one
            y *= one
        yield one, x, y


@cache
def is_openblas() -> bool:
    """Ask NumPy which BLAS it was built with, since another package may have loaded its own."""
    built_with = np.show_config("dicts").get("Build Dependencies", {})
    return "openblas" in built_with.get("blas", {}).get("name", "")


def _gram(one: Floats, x: Floats, y: Floats) -> Floats:
    gram = np.empty((len(x) + 2, len(x) + 2))
    gram[1:-1, 1:-1] = cross(x, x) if is_openblas() else _cross_in_runs(x)
    gram[0] = gram[:, 0] = _against(one, one, x, y)
    gram[-1] = gram[:, -1] = _against(y, one, x, y)
    return gram


def _runs(x: Floats) -> tuple[Floats, Floats]:
    """Split x into (run, column, row) and the rows left over, since short sums round less."""
    count = x.shape[1] // _RUN
    whole, rest = x[:, : count * _RUN], x[:, count * _RUN :]
    return whole.reshape(len(x), count, _RUN).transpose(1, 0, 2), rest


def _cross_in_runs(x: Floats) -> Floats:
    """Form xx' in short runs, as OpenBLAS does by itself; the error estimate relies on that."""
    runs, rest = _runs(x)
    if len(x) > _STACKED_COLUMNS:
        return sum((cross(run, run) for run in runs), cross(rest, rest))
    return np.asarray((runs @ runs.transpose(0, 2, 1)).sum(axis=0) + rest @ rest.T)


def _against(column: Floats, one: Floats, x: Floats, y: Floats) -> Floats:
    products = np.empty(len(x) + 2)
    products[0], products[-1] = one @ column, y @ column
    runs, rest = _runs(x)
    end = len(runs) * _RUN
    products[1:-1] = (runs @ column[:end].reshape(len(runs), _RUN, 1)).sum(axis=0)[:, 0]
    if end < len(column):
        products[1:-1] += rest @ column[end:]
    return products
