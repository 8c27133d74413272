"""Robust covariances: one pass over the scores, each a residual times its row of Q."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from betahat.arrays import Floats
from betahat.design.factors import shown_value
from betahat.language import msg
from betahat.model.covariance import Covariance
from betahat.model.fit import Fit
from betahat.model.meat import ByCluster, Independent, Serial
from betahat.model.settings import Settings
from betahat.passes.ordered import TimeSpan, in_order
from betahat.passes.residuals import Residuals, over_residuals
from betahat.passes.runner import merge_present
from betahat.passes.sample import Sample
from betahat.problems import DataError

_MOST_ROWS_NAMED = 12
_MOST_REPEATED = 20_000_000


class RepeatedTimeError(DataError):
    """Two rows share a time, so HAC errors would depend on which of them comes first."""


class _Mergeable(Protocol):
    def merge(self, later: Self) -> Self: ...


Scores = TypeVar("Scores", bound=_Mergeable)


@dataclass(frozen=True)
class _Gathered(Generic[Scores]):
    scores: Scores
    unit_leverage: Floats | float
    unit_leverage_rows: tuple[int, ...]

    def merge(self, later: "_Gathered[Scores]") -> "_Gathered[Scores]":
        rows = (self.unit_leverage_rows + later.unit_leverage_rows)[:_MOST_ROWS_NAMED]
        return _Gathered(
            self.scores.merge(later.scores), self.unit_leverage + later.unit_leverage, rows
        )


@dataclass(frozen=True)
class _Timed:
    scores: Serial
    times: TimeSpan | None

    def merge(self, later: "_Timed") -> "_Timed":
        times = merge_present(TimeSpan.merge, self.times, later.times)
        return _Timed(self.scores.merge(later.scores), times)


def robust_covariance(fit: Fit, sample: Sample, settings: Settings) -> Covariance:
    kind = settings.error_kind
    if kind == "cluster":
        assert settings.cluster is not None
        return _clustered(fit, sample, settings.cluster)
    if kind == "hac":
        return _serial(fit, sample, settings)
    power = {"hc2": 0.5, "hc3": 1.0}.get(kind, 0.0)

    def independent(piece: Residuals, sizes: Floats) -> Independent:
        if power:
            sizes = sizes / np.where(piece.fits_itself, 1, 1 - piece.leverage) ** power
        if piece.frequency is not None:
            sizes = sizes * np.sqrt(piece.frequency)
        return Independent.of(piece.q * sizes)

    scores, covariance = _gather(fit, sample, kind, independent)
    return replace(
        covariance, middle=scores.middle * (fit.n / fit.df_resid if kind == "hc1" else 1)
    )


def _clustered(fit: Fit, sample: Sample, column: str) -> Covariance:
    def by_cluster(piece: Residuals, sizes: Floats) -> ByCluster:
        counted = sizes if piece.frequency is None else sizes * piece.frequency
        return ByCluster.of(piece.q * counted, piece.batch.columns[column])

    scores, covariance = _gather(fit, sample, "cluster", by_cluster)
    totals = scores.totals()
    count = totals.shape[1]
    if count < 2:
        raise DataError(
            msg(
                "{column} has only one cluster among the rows used. Choose another column.",
                column=column,
            )
        )
    middle = totals @ totals.T * (count / (count - 1) * (fit.n - 1) / fit.df_resid)
    return replace(covariance, df=count - 1, middle=middle, column=column, clusters=count)


def _serial(fit: Fit, sample: Sample, settings: Settings) -> Covariance:
    lags = default_lags(fit.n) if settings.lags is None else int(settings.lags)
    if lags >= fit.n:
        raise DataError(msg("--lags must be below the number of rows, {n:count}.", n=fit.n))
    if fit.tally.fractional or (fit.design.schema.frequency and fit.n > _MOST_REPEATED):
        raise DataError(
            msg(
                "HAC errors repeat each row as often as its frequency, which needs whole "
                "frequencies that total at most {limit:count}. Choose other standard errors.",
                limit=_MOST_REPEATED,
            )
        )

    order = settings.order

    def serial(piece: Residuals, sizes: Floats) -> _Timed:
        scores = piece.q * sizes
        if piece.frequency is not None:
            scores = np.repeat(scores, piece.frequency.astype(np.intp), axis=1)
        # Without lags no row has a neighbour, so ties do no harm.
        times = TimeSpan.of(piece.batch, order) if order is not None and lags else None
        return _Timed(Serial.of(scores, lags), times)

    found, covariance = _gather(fit, in_order(sample, order), "hac", serial)
    if order is not None and found.times is not None and found.times.tie is not None:
        first, second = found.times.tie
        raise RepeatedTimeError(
            msg(
                "{column} is {value} in both row {first} and row {second}, so HAC errors would "
                "depend on which of them comes first. Give --order a column with no repeats. If "
                "the rows belong to several units, name those with --cluster in place of --se "
                "hac, or fit each with --by.",
                column=order,
                value=shown_value(fit.design.schema[order], first.time),
                first=first.row,
                second=second.row,
            )
        )
    middle = found.scores.middle * fit.n / fit.df_resid
    return replace(covariance, middle=middle, column=order, lags=lags)


def default_lags(n: float) -> int:
    return math.floor(4 * math.pow(n / 100, 2 / 9))


def _gather(
    fit: Fit, sample: Sample, kind: str, summarise: Callable[[Residuals, Floats], Scores]
) -> tuple[Scores, Covariance]:
    sigma = fit.sigma or 1.0

    def work(piece: Residuals) -> _Gathered[Scores]:
        sizes = piece.residual / sigma
        if piece.precision is not None:
            sizes *= piece.precision
        alone = np.flatnonzero(piece.fits_itself)
        if not len(alone):
            return _Gathered(summarise(piece, sizes), 0.0, ())
        sizes[alone] = 0
        unit = piece.q[:, alone] / np.sqrt(piece.distance[alone])
        rows = tuple(piece.batch.row_numbers[alone].tolist())
        return _Gathered(summarise(piece, sizes), unit @ unit.T, rows)

    found = over_residuals(sample, fit.solution, work, _Gathered.merge)
    unit_leverage = np.asarray(found.unit_leverage) if found.unit_leverage_rows else None
    return found.scores, Covariance(
        fit.df_resid, kind, None, unit_leverage, found.unit_leverage_rows
    )
