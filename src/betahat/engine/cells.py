"""Cross-products with many levels: each cell's small matrix, scattered into the whole."""

import numpy as np

from betahat.arrays import Floats
from betahat.engine.block import ColumnTargets

_LONGEST_PIECE = 256


class CellSums:
    """Rows sorted by cell and padded with zeros, so that every piece lies within one cell."""

    def __init__(self, scatter: ColumnTargets) -> None:
        cells, width = scatter.cells, scatter.width
        # NumPy sorts 16-bit numbers by radix.
        order = np.argsort(cells.astype(np.uint16) if cells.max() < 2**16 else cells, kind="stable")
        starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
        counts = np.diff(starts, append=len(cells))
        self.piece = min(_LONGEST_PIECE, 1 << max(0, (len(cells) // len(starts)).bit_length() - 3))
        pieces = -(-counts // self.piece)
        padded_starts = (np.cumsum(pieces) - pieces) * self.piece
        self.places = np.empty(len(cells), np.intp)
        self.places[order] = np.arange(len(cells)) + np.repeat(padded_starts - starts, counts)

        examples = np.repeat(order[starts], pieces)
        targets = np.empty((len(examples), len(scatter.targets) + 2), np.intp)
        for slot, to in enumerate([0, *scatter.targets, width - 1]):
            targets[:, slot] = to if isinstance(to, int) else to[examples]
        self.entries = (targets[:, :, None] * (width + 1) + targets[:, None, :]).ravel()
        sources = np.zeros(width + 1, np.intp)
        sources[targets] = np.arange(targets.shape[1])
        self.sources = sources[:width]  # for each column of [1, X, y], its place in the stack
        self.width, self.pieces = width, len(examples)

    def arrange(self, stack: Floats) -> Floats:
        arranged = np.zeros((len(stack), self.pieces * self.piece))
        for out, values in zip(arranged, stack, strict=True):
            out[self.places] = values
        return arranged

    def cross(self, a: Floats, b: Floats) -> Floats:
        shape, side = (len(a), self.pieces, self.piece), self.width + 1
        small = a.reshape(shape).transpose(1, 0, 2) @ b.reshape(shape).transpose(1, 2, 0)
        whole = np.bincount(self.entries, small.ravel(), side * side).reshape(side, side)
        return np.asarray(whole[:-1, :-1], np.float64)
