"""The sandwich's meat: mergeable sums of scores for independent, clustered or serial errors."""

from dataclasses import dataclass

import numpy as np

from betahat.arrays import Floats, Ints, cross
from betahat.design.factors import distinct, distinct_numbers
from betahat.table.base import Labels, Values


@dataclass(frozen=True)
class Independent:
    middle: Floats

    @staticmethod
    def of(scores: Floats) -> "Independent":
        return Independent(cross(scores, scores))

    def merge(self, later: "Independent") -> "Independent":
        return Independent(self.middle + later.middle)


@dataclass(frozen=True)
class ByCluster:
    """Each cluster's total score. A cluster may be in several chunks until they are collapsed."""

    chunks: tuple[tuple[np.ndarray, Floats], ...]

    @staticmethod
    def of(scores: Floats, clusters: Values) -> "ByCluster":
        if isinstance(clusters, Labels):
            names, places = distinct(clusters)
            keys = np.array(names, object)
        else:
            keys, places = distinct_numbers(clusters)
        return ByCluster(((keys, _totals(scores, places, len(keys))),))

    def merge(self, later: "ByCluster") -> "ByCluster":
        both = ByCluster(self.chunks + later.chunks)
        sizes = [len(keys) for keys, _ in both.chunks]
        # Collapsing only once the newer chunks outgrow the first keeps the work linear.
        return both._collapsed() if sum(sizes) > 2 * sizes[0] + 50_000 else both

    def totals(self) -> Floats:
        return self._collapsed().chunks[0][1]

    def _collapsed(self) -> "ByCluster":
        keys, places = _distinct_keys(np.concatenate([keys for keys, _ in self.chunks]))
        scores = np.hstack([totals for _, totals in self.chunks])
        return ByCluster(((keys, _totals(scores, places, len(keys))),))


def _distinct_keys(keys: np.ndarray) -> tuple[np.ndarray, Ints]:
    if keys.dtype != object:
        return distinct_numbers(keys)
    # Not as NumPy's own strings, whose sort crashes on some orders.
    known: dict[str, int] = {}
    places = np.array([known.setdefault(key, len(known)) for key in keys.tolist()], np.intp)
    return np.array(list(known), object), places


def _totals(scores: Floats, places: Ints, count: int) -> Floats:
    totals = np.empty((len(scores), count))
    for total, row in zip(totals, scores, strict=True):
        total[:] = np.bincount(places, row, count)
    return totals


@dataclass(frozen=True)
class Serial:
    """Products of scores up to `lags` apart, with Bartlett's weights; and the rows at each end."""

    middle: Floats
    head: Floats
    tail: Floats
    lags: int

    @staticmethod
    def of(scores: Floats, lags: int) -> "Serial":
        return Serial(_bartlett(scores, lags), scores[:, :lags].copy(), _last(scores, lags), lags)

    def merge(self, later: "Serial") -> "Serial":
        lags = self.lags
        seam = _bartlett(np.hstack([self.tail, later.head]), lags)
        across = seam - _bartlett(self.tail, lags) - _bartlett(later.head, lags)
        head = np.hstack([self.head, later.head])[:, :lags]
        tail = _last(np.hstack([self.tail, later.tail]), lags)
        return Serial(self.middle + later.middle + across, head, tail, lags)


def _last(scores: Floats, count: int) -> Floats:
    return scores[:, max(0, scores.shape[1] - count) :].copy()


def _bartlett(scores: Floats, lags: int) -> Floats:
    # Two scores k apart share lags + 1 − k windows, which is Bartlett's weight.
    running = np.cumsum(np.pad(scores, ((0, 0), (lags + 1, lags))), axis=1)
    windows = running[:, lags + 1 :] - running[:, : -lags - 1]
    return cross(windows, windows) / (lags + 1)
