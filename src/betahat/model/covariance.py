"""The covariance of the effects Q'y, from which every standard error and test follows."""

from dataclasses import dataclass

import numpy as np

from betahat.arrays import Floats
from betahat.engine import wide
from betahat.language import Message, msg

# A variance this far below the typical one is what rounding leaves of an exact zero.
_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Covariance:
    """The effects' covariance over σ². Q's coordinates keep collinearity out of the sandwich."""

    df: float
    kind: str = "classical"
    middle: Floats | None = None  # None is the identity
    # The projection onto rows of leverage 1: their residuals say nothing about their variance.
    unit_leverage: Floats | None = None
    unit_leverage_rows: tuple[int, ...] = ()  # the first few
    column: str | None = None  # of the clusters, or of the time order
    clusters: int | None = None
    lags: int | None = None

    @property
    def robust(self) -> bool:
        return self.kind != "classical"

    def spreads(self, q: Floats) -> Floats:
        """Return the standard error over σ for each column of q, or NaN where it is unavailable."""
        lengths = wide.norm(q, axis=0)
        if self.middle is None:
            return lengths
        unit = q / np.where(lengths > 0, lengths, 1)
        variances = np.einsum("ij,ij->j", unit, self.middle @ unit)
        known = (variances > self._floor) | (lengths == 0)
        if self.unit_leverage is not None:
            known &= np.einsum("ij,ij->j", unit, self.unit_leverage @ unit) < _NOISE
        return np.asarray(lengths * np.sqrt(np.where(known, variances, np.nan)))

    def squared_distance(self, directions: Floats, gaps: Floats) -> float:
        """Return Wald's statistic for `gaps` over σ on orthonormal directions; NaN if singular."""
        if self.middle is None:
            return float(gaps @ gaps)
        if (
            self.unit_leverage is not None
            and np.trace(directions.T @ self.unit_leverage @ directions) >= _NOISE
        ):
            return np.nan
        variances, axes = np.linalg.eigh(directions.T @ self.middle @ directions)
        if variances.min(initial=np.inf) <= self._floor:
            return np.nan
        return float(np.square(gaps @ axes) @ (1 / variances))

    @property
    def _floor(self) -> float:
        assert self.middle is not None
        return _NOISE * float(np.diag(self.middle).max(initial=1))

    @property
    def description(self) -> Message:
        if self.kind == "cluster":
            return msg(
                "Standard errors are clustered by {column} ({count:count} clusters), with t on "
                "{df:count} degrees of freedom.",
                column=self.column,
                count=self.clusters,
                df=self.df,
            )
        if self.kind == "hac":
            order = self.column or msg("their order in the data")
            return msg(
                "Standard errors are HAC (Newey-West, Bartlett kernel, lags: {lags}), with rows "
                "sorted by {order}.",
                lags=self.lags,
                order=order,
            )
        if self.robust:
            return msg(
                "Standard errors are robust to unequal variance ({kind}).", kind=self.kind.upper()
            )
        return msg("Standard errors are classical.")
