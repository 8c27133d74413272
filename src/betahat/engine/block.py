"""Some rows of [1, X, y]. Throughout the engine, axis 0 is the column and axis 1 the row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from betahat.arrays import Floats, Ints


@dataclass(frozen=True)
class ColumnTargets:
    """Where each entry of `ModelRows.x` belongs, row by row, so that dummies need not exist."""

    width: int  # of [1, X, y]; a target equal to it means no column at all
    targets: Sequence[Ints | int]
    cells: Ints  # rows with the same number have the same targets


@dataclass(frozen=True)
class ModelRows:
    x: Floats | Sequence[Floats]
    y: Floats
    lows: Mapping[int, Floats] = field(default_factory=dict)  # by position in [1, *x, y]
    weights: Floats | None = None
    scatter: ColumnTargets | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def width(self) -> int:
        return len(self.x) + 2 if self.scatter is None else self.scatter.width

    def __getitem__(self, rows: slice) -> "ModelRows":
        scatter = self.scatter
        if scatter is not None:
            targets = [to if isinstance(to, int) else to[rows] for to in scatter.targets]
            scatter = ColumnTargets(scatter.width, targets, scatter.cells[rows])
        return ModelRows(
            self.x[:, rows] if isinstance(self.x, np.ndarray) else [x[rows] for x in self.x],
            self.y[rows],
            {position: low[rows] for position, low in self.lows.items()},
            None if self.weights is None else self.weights[rows],
            scatter,
        )

    def pieces(self, rows: int) -> "list[ModelRows]":
        if len(self) <= rows:
            return [self]
        return [self[start : start + rows] for start in range(0, len(self), rows)]

    def stacked(self) -> list[Floats]:
        """Return [1, *x, y] as a new wide array."""
        high = np.empty((len(self.x) + 2, len(self)))
        high[0], high[-1] = 1, self.y
        if isinstance(self.x, np.ndarray):
            high[1:-1] = self.x
        else:
            for position, column in enumerate(self.x, 1):
                high[position] = column
        if not self.lows:
            return [high]
        low = np.zeros_like(high)
        for position, column in self.lows.items():
            low[position] = column
        return [high, low]

    def matrix(self) -> list[Floats]:
        """Return [1, X, y] as a new wide array, with the dummies written out."""
        if self.scatter is None:
            return self.stacked()
        width, every = self.scatter.width, np.arange(len(self))
        parts = []
        for stack in self.stacked():
            part = np.zeros((width + 1, len(self)))
            for values, to in zip(stack, [0, *self.scatter.targets, width - 1], strict=True):
                part[(to,) if isinstance(to, int) else (to, every)] = values
            parts.append(part[:width])
        return parts

    def dense(self) -> "ModelRows":
        if self.scatter is None:
            return self
        high, *low = self.matrix()
        lows = {j: column for part in low for j, column in enumerate(part) if column.any()}
        return ModelRows(high[1:-1], high[-1], lows, self.weights)
