"""Errors that allow for unequal variance, HC0 to HC3."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from betahat.arrays import Floats, cross
from betahat.language import Message, msg
from betahat.model.covariance.classical import LeastSquares
from betahat.model.covariance.sandwich import Sandwich
from betahat.passes.residuals import Residuals
from betahat.passes.sample import Sample
from betahat.spec.options import ErrorOptions


class HC0(Sandwich):
    """White's errors. The later kinds correct their bias in small samples."""

    kind = "hc0"
    leverage_power = 0.0  # each residual is divided by this power of 1 − its leverage
    uses_df = False  # the variance is multiplied by n over the residual degrees of freedom

    @classmethod
    def estimate(cls, fit: LeastSquares, sample: Sample, options: ErrorOptions) -> Self:
        power = cls.leverage_power

        def summarise(piece: Residuals, sizes: Floats) -> _Meat:
            if power:
                sizes = sizes / np.where(piece.fits_itself, 1, 1 - piece.leverage) ** power
            if piece.frequency is not None:
                sizes = sizes * np.sqrt(piece.frequency)
            scores = piece.q * sizes
            return _Meat(cross(scores, scores))

        meat, covariance = cls.gather(fit, sample, summarise)
        return replace(covariance, middle=meat.total * (fit.n / fit.df_resid if cls.uses_df else 1))

    @property
    def description(self) -> Message:
        return msg(
            "Standard errors are robust to unequal variance ({kind}).", kind=self.kind.upper()
        )


class HC1(HC0):
    kind, uses_df = "hc1", True


class HC2(HC0):
    kind, leverage_power = "hc2", 0.5


class HC3(HC0):
    kind, leverage_power = "hc3", 1.0


@dataclass(frozen=True)
class _Meat:
    total: Floats

    def merge(self, later: "_Meat") -> "_Meat":
        return _Meat(self.total + later.total)
