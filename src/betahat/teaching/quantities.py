"""The figures that a solution by hand passes through, for the columns that can be estimated."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from betahat.arrays import Floats
from betahat.model.fit import Fit
from betahat.teaching.exact import Objects, exact_products, inverse

_ROUNDING_ERROR = 1e-14  # what rounding leaves of a zero, beside the diagonal
_SMALLEST = 1e-305


@dataclass(frozen=True, eq=False)
class Quantities:
    """The working's figures, NaN where unknown. `Any` is a float, or a fraction once exact."""

    xtx: Floats
    xty: Floats
    yty: float
    y_sum: float
    weight: float  # n, or the sum of the weights
    y_mean: Any
    xtx_inv: Objects
    estimates: Objects
    vcov: Objects
    ss_total: Any
    ss_model: Any
    ss_resid: Any
    ms_model: Any
    ms_resid: Any
    r_squared: Any
    f: Any

    @staticmethod
    def of(fit: Fit) -> "Quantities":
        kept, products = fit.solution.kept, fit.sums.products()
        columns = fit.design.positions[kept]
        with np.errstate(all="ignore"):
            basis = fit.solution.basis[kept]
            xtx_inv = _without_rounding_error(basis @ basis.T)
            vcov = _without_rounding_error(fit.vcov[np.ix_(kept, kept)])
        return Quantities(
            xtx=products[np.ix_(columns, columns)],
            xty=products[columns, -1],
            yty=float(products[-1, -1]),
            y_sum=float(products[0, -1]),
            weight=fit.sums.weight,
            y_mean=float(fit.sums.moments[0][-1]),
            xtx_inv=xtx_inv,
            estimates=fit.solution.coefficients[kept],
            vcov=vcov,
            ss_total=fit.ss_total,
            ss_model=fit.ss_model,
            ss_resid=fit.ss_resid,
            ms_model=fit.ss_model / fit.df_model if fit.df_model else math.nan,
            ms_resid=fit.ss_resid / fit.df_resid,
            r_squared=fit.r_squared,
            f=fit.overall.f,
        )

    @property
    def in_range(self) -> bool:
        """Whether the squares fit in float64. The engine scales its own, and so goes further."""
        squares = np.array([*np.diag(self.xtx), *np.diag(self.xtx_inv), self.yty], float)
        variances = np.diag(self.vcov).astype(float) if self.ss_resid else np.ones(1)
        every = np.concatenate([squares, variances])
        return len(self.xtx) > 0 and not (np.isinf(every) | (every < _SMALLEST)).any()

    def exact(self, fit: Fit) -> "Quantities | None":
        """Return these as fractions, or None unless the sums are exactly short decimals."""
        products = exact_products(fit.sums)
        if products is None or fit.df_resid != int(fit.df_resid):
            return None
        columns = fit.design.positions[fit.solution.kept]
        xtx_inv, xty = inverse(products[np.ix_(columns, columns)]), products[columns, -1]
        estimates, y_mean = xtx_inv @ xty, products[0, -1] / products[0, 0]
        ss_total = products[-1, -1] - fit.from_mean * y_mean * products[0, -1]
        ss_resid = products[-1, -1] - estimates @ xty
        ss_model, ms_resid = ss_total - ss_resid, ss_resid / int(fit.df_resid)
        ms_model = ss_model / fit.df_model if fit.df_model else math.nan
        robust = fit.covariance.robust
        return replace(
            self,
            y_mean=y_mean,
            xtx_inv=xtx_inv,
            estimates=estimates,
            vcov=self.vcov if robust else ms_resid * xtx_inv,
            ss_total=ss_total,
            ss_model=ss_model,
            ss_resid=ss_resid,
            ms_model=ms_model,
            ms_resid=ms_resid,
            r_squared=ss_model / ss_total,
            f=self.f if robust or not ms_resid else ms_model / ms_resid,
        )

    def without_squares(self) -> "Quantities":
        """Return a copy with NaN for everything that depends on ∑y²."""
        unknown: dict[str, Any] = dict.fromkeys(
            ("yty", "ss_total", "ss_resid", "ms_resid", "r_squared", "f"), math.nan
        )
        return replace(self, vcov=np.full(self.xtx.shape, np.nan), **unknown)


def _without_rounding_error(matrix: Floats) -> Floats:
    sizes = np.sqrt(np.diag(matrix))
    return np.where(np.abs(matrix) < _ROUNDING_ERROR * np.outer(sizes, sizes), 0.0, matrix)
