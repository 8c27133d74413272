"""The result of a test."""

import math
from typing import NamedTuple

from scipy import special

from betahat.arrays import Floats


class Statistic(NamedTuple):
    """A test's statistic and p-value, which are NaN where it is undefined."""

    statistic: float = math.nan
    p_value: float = math.nan
    df: tuple[float, ...] = ()
    method: str | None = None  # where there is more than one

    @staticmethod
    def chi_squared(value: float, df: int, method: str | None = None) -> "Statistic":
        return Statistic(value, float(special.chdtrc(df, value)), (df,), method)

    @staticmethod
    def f(value: float, df_num: float, df_den: float) -> "Statistic":
        return Statistic(value, float(special.fdtrc(df_num, df_den, value)), (df_num, df_den))


def times(values: Floats, weights: Floats | None) -> Floats:
    return values if weights is None else values * weights
