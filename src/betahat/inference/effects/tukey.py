"""Tukey's studentised range, as a distribution of the largest |t| among the pairs of some means.

Both integrals are trapezoid sums, which converge geometrically on such smooth, vanishing
integrands. The tail is summed directly, so a tiny p-value keeps its relative accuracy.
"""

import math

import numpy as np
from scipy import special

from betahat.arrays import Floats
from betahat.model import distributions

_NEGLIGIBLE = 45.0  # on the log scale
_OFFSETS = np.linspace(-9.5, 9.5, 153)
_WIDEST = 60.0  # a normal range above this has no probability that float64 can hold
_MOST_STEPS = 60


def p_values(t: Floats, means: int, df: float) -> Floats:
    if means == 2:
        return distributions.t_p_value(t, df)
    return np.array([_tail(abs(value), means, df) for value in t.tolist()])


def critical(level: float, means: int, df: float) -> float:
    """Find the critical |t| by false position, between the unadjusted and Bonferroni values."""
    old = distributions.t_critical(level, df)
    if means == 2:
        return old
    new = distributions.t_critical(1 - (1 - level) / math.comb(means, 2), df)

    def miss(t: float) -> float:
        return math.log(_tail(t, means, df) / (1 - level))

    old_miss = miss(old)
    for _ in range(_MOST_STEPS):
        new_miss = miss(new)
        if abs(new_miss) < 1e-14 or new_miss == old_miss:
            break
        # False position, with the Illinois halving so that both ends move.
        between = new * (old / new) ** (new_miss / (new_miss - old_miss))
        if (miss(between) > 0) == (new_miss > 0):
            old_miss /= 2
        else:
            old, old_miss = new, new_miss
        new = between
    return new


def _tail(t: float, means: int, df: float) -> float:
    if math.isnan(t):
        return math.nan
    step = min(0.04, 0.35 / math.sqrt(df))
    margin = _NEGLIGIBLE + 2 * math.log(means)
    above = math.sqrt(margin / df)
    log_s = np.arange(-above - margin / df, above, step, dtype=np.float64)
    whole = _density(log_s, df).sum()
    # The larger t is, the smaller the estimates of σ that can have given it.
    log_s = log_s - math.log(math.hypot(1, t / math.sqrt(df)))
    ranges = np.minimum(math.sqrt(2) * t * np.exp(log_s), _WIDEST)
    return min(1.0, float(_density(log_s, df) @ _range_tail(ranges, means) / whole))


def _density(log_s: Floats, df: float) -> Floats:
    """Return the density of log(s/σ), up to a constant."""
    return np.asarray(np.exp(df * (log_s - np.expm1(2 * log_s) / 2)))


def _range_tail(ranges: Floats, count: int) -> Floats:
    """Return the chance that `count` standard normals span more than each range; z is their max."""
    z = ranges[:, None] / 2 + _OFFSETS
    below = special.ndtr(z)
    share = np.minimum(special.ndtr(z - ranges[:, None]) / below, 1)
    with np.errstate(divide="ignore"):
        any_far_below = -np.expm1((count - 1) * np.log1p(-share))
    density = count * np.exp(-z * z / 2) / math.sqrt(2 * math.pi) * below ** (count - 1)
    return np.asarray((density * any_far_below).sum(axis=1) * (_OFFSETS[1] - _OFFSETS[0]))
