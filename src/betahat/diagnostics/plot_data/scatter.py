"""Plot data of bounded size: every row if there are few, or else bins with the extremes kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from betahat.arrays import Floats, Ints, Mask
from betahat.diagnostics.plot_data.coordinates import (
    COOKS_D,
    ROW,
    STANDARDISED,
    Coordinates,
    Pair,
    PlottedQuantity,
)
from betahat.diagnostics.residuals.additive import Additive
from betahat.diagnostics.residuals.extremes import largest
from betahat.language import Text
from betahat.lazy import cached_property
from betahat.model.fitting import FitWithRows
from betahat.passes.residuals import Residuals, over_residuals

MOST_POINTS = 1000
EXTREMES = 20
_THINNED = 300
_BINS, _FINE_BINS = 40, 8000
_MOST_LABELLED = 2
_GOLDEN = (5**0.5 - 1) / 2
COUNT = ("count", "")

PlottedRows = dict[PlottedQuantity, Floats]


@dataclass(frozen=True, eq=False)
class Bins(Additive):
    counts: Mapping[Pair, Floats]
    margins: Mapping[PlottedQuantity, Floats]  # fine histograms


@dataclass(frozen=True, eq=False)
class Scatter:
    """The rows and bins from which a fit's plots are drawn."""

    coordinates: Coordinates
    held: PlottedRows  # every row or, with bins, the extremes and a thin sample
    ids: Mapping[int, Text]  # of the notable rows only, as a figure may be passed on to others
    edges: Mapping[PlottedQuantity, Floats]
    bins: Bins | None

    @cached_property
    def rows(self) -> list[int]:
        return [int(row) for row in self.held[ROW]]

    @cached_property
    def typical(self) -> Ints:
        """The places of the held rows that are a representative sample of the data."""
        return np.flatnonzero(_thinned(self.held[ROW], self.coordinates))

    @cached_property
    def notable(self) -> list[int]:
        return _notable(self.held)

    def drawn(self, *keys: PlottedQuantity) -> Ints:
        """The places of the rows to draw as points against these quantities."""
        if self.bins is None:
            return np.arange(len(self.rows))
        return _extreme({key: self.held[key] for key in (STANDARDISED, COOKS_D, *keys)})

    def distribution(self, key: PlottedQuantity) -> tuple[Floats, Floats]:
        """Ascending values, exact or finely binned, and how many observations have each."""
        if self.bins is None:
            values, counts = self.held[key], self.held[COUNT]
        else:
            edges, counts = self.edges[key], self.bins.margins[key]
            values = centres(np.linspace(edges[0], edges[-1], len(counts) + 1))
        places = np.argsort(values)
        places = places[np.isfinite(values[places]) & (counts[places] > 0)]
        return values[places], counts[places]

    def cloud(self, pair: Pair) -> tuple[Floats, Floats, Floats]:
        """Return x, y and the number of observations at each point."""
        if self.bins is None:
            x, y, counts = self.held[pair[0]], self.held[pair[1]], self.held[COUNT]
        else:
            grid = np.meshgrid(*(centres(self.edges[key]) for key in pair), indexing="ij")
            x, y, counts = grid[0].ravel(), grid[1].ravel(), self.bins.counts[pair].ravel()
        known = np.isfinite(x) & np.isfinite(y) & (counts > 0)
        return x[known], y[known], counts[known]

    def jittered(self, key: PlottedQuantity) -> Floats:
        """Return the values, with a factor's spread sideways so that points do not overlap."""
        if not self.coordinates.levels(key):
            return self.held[key]
        return self.held[key] + 0.3 * (self.held[ROW] * _GOLDEN % 1 - 0.5)


def centres(edges: Floats) -> Floats:
    return edges[:-1] / 2 + edges[1:] / 2


def scatter_at(fitted: FitWithRows, coordinates: Coordinates) -> Scatter:
    fit = fitted.fit

    def hold(piece: Residuals) -> PlottedRows:
        counts = np.ones(len(piece)) if piece.frequency is None else piece.frequency
        return _held(coordinates, coordinates.of(piece) | {COUNT: counts})

    def join(first: PlottedRows, second: PlottedRows) -> PlottedRows:
        return _held(coordinates, {key: np.append(first[key], second[key]) for key in first})

    held = over_residuals(fitted.sample, fit.solution, hold, join)
    edges = {key: _edges(held[key], len(coordinates.levels(key))) for key in coordinates.keys}
    bins = None
    if fit.tally.used > MOST_POINTS:
        count = partial(_binned, coordinates, edges)
        bins = over_residuals(fitted.sample, fit.solution, count, Bins.merge)
    ids = fitted.frame.row_ids(map(int, held[ROW][_notable(held)]))
    return Scatter(coordinates, held, ids, edges, bins)


def _notable(rows: PlottedRows) -> list[int]:
    """Find the places of the rows worth a label: large residuals, and much influence."""
    sizes = np.abs(rows[STANDARDISED])
    far = np.where(sizes > 2, sizes, np.nan)
    heavy = np.where(rows[COOKS_D] >= 0.1, rows[COOKS_D], np.nan)
    return sorted({*largest(far, _MOST_LABELLED).tolist(), *largest(heavy, 2).tolist()})


def _thinned(rows: Floats, coordinates: Coordinates) -> Mask:
    used = coordinates.fit.tally.used
    turns = rows * _GOLDEN
    return np.asarray(turns - np.floor(turns) < (1 if used <= MOST_POINTS else _THINNED / used))


def _extreme(rows: PlottedRows) -> Ints:
    places = [largest(np.abs(rows[key]), EXTREMES) for key in (STANDARDISED, COOKS_D)]
    for values in rows.values():
        ends = np.array([values.argmin(), values.argmax()])
        if np.isnan(values[ends[0]]):
            ends = np.append(largest(-values, 1), largest(values, 1))
        places.append(ends)
    return np.unique(np.concatenate(places))


def _held(coordinates: Coordinates, rows: PlottedRows) -> PlottedRows:
    keep = _thinned(rows[ROW], coordinates)
    keep[_extreme(rows)] = True
    places = np.flatnonzero(keep)
    return {key: values[places] for key, values in rows.items()}


def _edges(values: Floats, levels: int) -> Floats:
    if levels:
        return np.linspace(-0.5, levels - 0.5, 1 + min(levels * (3 if levels < 14 else 1), 100))
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    margin = 0 if high - low > 1e-13 * abs(high) else abs(high) / 2 or 0.5
    return np.linspace(low - margin, high + margin, _BINS + 1)


def _binned(
    coordinates: Coordinates, edges: Mapping[PlottedQuantity, Floats], piece: Residuals
) -> Bins:
    """Count the rows in bins. Undefined values go to an extra bin, which is then cut off."""
    values = coordinates.of(piece)

    def places(key: PlottedQuantity, count: int) -> Ints:
        scaled = (values[key] - edges[key][0]) * (count / (edges[key][-1] - edges[key][0]))
        return np.asarray(np.fmin(np.clip(scaled, 0, count - 1), count).astype(np.intp))

    sizes = {key: len(edges[key]) for key in values}
    coarse = {key: places(key, sizes[key] - 1) for key in values}
    counts: dict[Pair, Floats] = {}
    for x, y in coordinates.pairs:
        flat = np.bincount(coarse[x] * sizes[y] + coarse[y], piece.frequency, sizes[x] * sizes[y])
        counts[x, y] = flat.reshape(sizes[x], sizes[y])[:-1, :-1].astype(float)
    margins = {
        key: np.bincount(places(key, _FINE_BINS), piece.frequency, _FINE_BINS + 1)[:-1]
        for key in (STANDARDISED, *coordinates.matrix)
    }
    return Bins(counts, {key: fine.astype(float) for key, fine in margins.items()})
