"""The distribution of Durbin and Watson's statistic for one model matrix."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from betahat.arrays import Floats
from betahat.diagnostics.statistic import Statistic
from betahat.lazy import cached_property

MOST_FOR_EXACT = 1000
_STEP = 0.04


@dataclass(frozen=True, eq=False)
class DurbinWatson:
    n: float
    df: float
    roughness: float  # the sum of squared differences between neighbouring rows of Q
    q: Floats | None  # every observation's, weighted, where the exact p is affordable

    def test(self, value: float) -> Statistic:
        """Test the statistic one-sidedly, for positive correlation."""
        if self.df < 2:
            return Statistic(value)
        if self.q is not None:
            return Statistic(value, below_zero(self._eigenvalues - value), (), "exact")
        # A beta distribution on (0, 4) with the exact mean, and the variance to order 1/n.
        mean = (2 * (self.n - 1) - self.roughness) / self.df / 4
        variance = self.df / (self.df + 2) / self.n / 4
        size = mean * (1 - mean) / variance - 1
        p_value = special.betainc(mean * size, (1 - mean) * size, min(value / 4, 1))
        return Statistic(value, float(p_value), (), "beta")

    @cached_property
    def _eigenvalues(self) -> Floats:
        """The eigenvalues of the differencing form, in the space of the residuals."""
        assert self.q is not None
        steps = np.diff(np.eye(self.q.shape[1]) - self.q.T @ self.q, axis=0)
        return np.asarray(np.linalg.eigvalsh(steps.T @ steps)[len(self.q) :], float)


def below_zero(weights: Floats) -> float:
    """P(Σ weight × χ²₁ < 0), by Imhof's inversion.

    The path of integration goes through the saddle point, so a tiny probability keeps its digits.
    """
    if weights.sum() < 0:
        return 1 - below_zero(-weights)
    if weights.min() > -1e-13:
        return math.nan if weights.max() < 1e-13 else 0.0
    candidates = special.expit(np.linspace(-12, 12, 200)) / (2 * weights.min())
    heights = -np.log1p(-2 * np.outer(candidates, weights)).sum(axis=1) / 2 - np.log(-candidates)
    saddle = candidates[heights.argmin()]
    tilted = 2 * weights / (1 - 2 * saddle * weights)
    width = 1 / math.sqrt(tilted @ tilted / 2 + saddle**-2)
    along = np.arange(_STEP / 2, 8 + 80 / len(weights) ** 0.7, _STEP)
    t = width * np.sinh(along)
    turned = np.outer(t, tilted)
    logs = -np.log1p(np.square(turned)).sum(axis=1) / 4 + 0.5j * np.arctan(turned).sum(axis=1)
    integral = (np.exp(logs) / (1 + 1j * t / saddle)).real @ np.cosh(along) * width * _STEP
    return float(math.exp(heights.min()) * integral / math.pi)
