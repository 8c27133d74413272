"""The curves that are drawn over the points: trends, normal references and Cook's contours."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from betahat.arrays import Floats
from betahat.diagnostics.plot_data.coordinates import STANDARDISED, Pair, PlottedQuantity
from betahat.diagnostics.plot_data.scatter import COUNT, EXTREMES, Scatter
from betahat.model.fit import Fit

_SPAN = 0.7
_LEAST_FOR_TREND = 15


def trend(scatter: Scatter, pair: Pair) -> tuple[Floats, Floats] | None:
    """A local linear smooth of the cloud; for a factor or a few distinct values, their means."""
    x, y, counts = scatter.cloud(pair)
    if counts.sum() < _LEAST_FOR_TREND:
        return None
    distinct, groups = np.unique(x, return_inverse=True)
    weights = np.bincount(groups, counts).astype(float)
    means = np.bincount(groups, counts * y) / weights
    if len(distinct) < 6 or scatter.coordinates.levels(pair[0]):
        return (distinct, means) if len(distinct) > 1 else None
    unit = (distinct - distinct[0]) / (distinct[-1] - distinct[0])
    grid, span = np.linspace(0, 1, 40), _SPAN if scatter.bins is None else _SPAN / 3
    smooth = [_local_line(unit - at, means, weights, span) for at in grid]
    return distinct[0] + grid * (distinct[-1] - distinct[0]), np.array(smooth)


def _local_line(gaps: Floats, y: Floats, counts: Floats, span: float) -> float:
    nearest = np.argsort(np.abs(gaps))
    farthest = max(3, int(np.searchsorted(np.cumsum(counts[nearest]), span * counts.sum())))
    width = max(1.05 * abs(gaps[nearest[farthest]]), 0.15)
    weights = counts * np.clip(1 - np.abs(gaps / width) ** 3, 0, 1) ** 3
    weights /= weights.sum()
    centred = gaps - weights @ gaps
    slope = weights @ (centred * y) / max(weights @ centred**2, 1e-6)
    return float(weights @ y - slope * (weights @ gaps))


class Quantiles(NamedTuple):
    expected: Floats  # for each held row; NaN where its rank is unknown
    line: tuple[Floats, Floats] | None  # through the binned rows
    band: tuple[Floats, Floats, Floats]  # x, low and high: pointwise, at 95%


def quantiles(scatter: Scatter) -> Quantiles:
    values, counts = scatter.distribution(STANDARDISED)
    n, own = counts.sum(), scatter.held[STANDARDISED]
    places = scatter.drawn()
    places = places[np.argsort(own[places])][: np.isfinite(own[places]).sum()]
    if scatter.bins is not None:
        # The rows largest in size are the first and last of all, so their ranks are known.
        places = places[np.abs(own[places]) >= np.sort(np.abs(own[places]))[-EXTREMES:][0]]
    held = scatter.held[COUNT][places]
    ranks = np.cumsum(held) - (held - 1) / 2 + (own[places] > 0) * (n - held.sum())
    expected = np.full(len(own), np.nan)
    expected[places] = _score(ranks, n)
    x = np.linspace(-1, 1, 101) * _score(np.array(n), n)
    at = np.clip(special.ndtr(x) * (n + 0.25) + 0.375, 1, n)
    low, high = (special.ndtri(special.betaincinv(at, n - at + 1, p)) for p in (0.025, 0.975))
    line = None
    if scatter.bins is not None:
        line = x, values[np.minimum(np.searchsorted(np.cumsum(counts), at), len(values) - 1)]
    return Quantiles(expected, line, (x, low, high))


def _score(ranks: Floats, n: float) -> Floats:
    return np.asarray(special.ndtri((ranks - 0.375) / (n + 0.25)))


def histogram(scatter: Scatter, key: PlottedQuantity) -> tuple[Floats, Floats]:
    """Return the bars' edges and counts."""
    values, counts = scatter.distribution(key)
    edges = scatter.edges[key]
    if not scatter.coordinates.levels(key):
        bars = int(np.clip(2 * counts.sum() ** (1 / 3), 4, 50))
        edges = np.linspace(edges[0], edges[-1], bars + 1)
    return edges, np.histogram(values, edges, weights=counts)[0]


def bell(edges: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The counts that standard normal values would give."""
    x = np.linspace(min(edges[0], -3), max(edges[-1], 3), 120)
    return x, counts.sum() * (edges[1] - edges[0]) * np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi)


def cook_contour(fit: Fit, distance: float, right: float, top: float) -> tuple[Floats, Floats]:
    """Leverage and the standardised residual at that Cook's distance, within those limits."""
    product = distance * fit.rank
    left = product / (product + top**2)
    h = np.geomspace(left, right, 40) if left < right else np.empty(0)
    size = np.sqrt(product * (1 - h) / h)
    return np.r_[h, np.nan, h], np.r_[size, np.nan, -size]
