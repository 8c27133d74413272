"""The figures of a least-squares fit. Each has one formula, for one fit or an array of fits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from betahat.model.distributions import FTest

Numbers = Any  # a number, or an array with one for each fit


@dataclass(frozen=True, eq=False)
class FitFigures:
    """Two sums of squares and the counts behind them, with all that follows from those."""

    explained: Numbers  # this and `residual` are in units of 4**exponent, so as not to overflow
    residual: Numbers
    n: Numbers
    rank: int
    from_mean: bool = True
    log_weights: Numbers = 0.0
    exponent: int = 0
    perfect: bool = False  # the residuals are only rounding, so they have no likelihood

    @property
    def df_model(self) -> int:
        return self.rank - self.from_mean

    @property
    def df_resid(self) -> Numbers:
        return self.n - self.rank

    def _unscaled(self, squares: Numbers) -> Numbers:
        with np.errstate(over="ignore"):
            return np.ldexp(squares, 2 * self.exponent)

    @property
    def ss_model(self) -> Numbers:
        return self._unscaled(self.explained)

    @property
    def ss_resid(self) -> Numbers:
        return self._unscaled(self.residual)

    @property
    def ss_total(self) -> Numbers:
        return self._unscaled(self.explained + self.residual)

    @property
    def r_squared(self) -> Numbers:
        return self.explained / (self.explained + self.residual)

    @property
    def unexplained(self) -> Numbers:
        """1 − R², without the cancellation."""
        return self.residual / (self.explained + self.residual)

    @property
    def r(self) -> Numbers:
        return np.sqrt(self.r_squared)

    @property
    def adj_r_squared(self) -> Numbers:
        return self.r_squared - self.unexplained * self.df_model / self.df_resid

    @property
    def sigma(self) -> Numbers:
        return np.ldexp(np.sqrt(self.residual / self.df_resid), self.exponent)

    @property
    def f_test(self) -> FTest:
        """The classical test that every slope is zero."""
        df = self.df_model or math.nan
        ratio = self.explained / df / (self.residual / self.df_resid)
        return FTest(ratio, self.df_model, self.df_resid)

    @property
    def log_likelihood(self) -> Numbers:
        if self.perfect:
            return math.nan
        with np.errstate(divide="ignore"):
            log_variance = np.log(self.residual) - np.log(self.n) + self.exponent * math.log(4)
        return (self.log_weights - self.n * (math.log(2 * math.pi) + 1 + log_variance)) / 2

    @property
    def aic(self) -> Numbers:
        return 2 * (self.rank + 1) - 2 * self.log_likelihood

    @property
    def bic(self) -> Numbers:
        return np.log(self.n) * (self.rank + 1) - 2 * self.log_likelihood
