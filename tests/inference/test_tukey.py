import math

import numpy as np
import pytest
from scipy import stats

from betahat.inference.effects import tukey


@pytest.mark.parametrize("means", [3, 7, 50])
@pytest.mark.parametrize("df", [1, 2, 9.5, 48, 3000])
def test_the_tail_agrees_with_scipy(means, df):
    t = np.array([0.2, 1.5, 3.0, 5.0])
    right = stats.studentized_range.sf(t * math.sqrt(2), means, df)
    assert tukey.p_values(t, means, df) == pytest.approx(right, abs=1e-10)


@pytest.mark.parametrize("df", [1, 4, 60, 1e9])
@pytest.mark.parametrize("t", [0, 0.5, 3, 12, 30])
def test_the_integral_for_two_means_is_the_t_test_even_far_in_the_tail(t, df):
    assert tukey._tail(t, 2, df) == pytest.approx(2 * stats.t.sf(t, df), rel=1e-10, abs=0)


@pytest.mark.parametrize("t", [20, 1e3, 1e200])
def test_a_tiny_p_lies_between_the_unadjusted_one_and_bonferronis(t):
    alone = 2 * stats.t.sf(t, 30)
    assert alone <= tukey.p_values(np.array([t]), 4, 30)[0] <= 6 * alone


@pytest.mark.parametrize(
    ("level", "means", "df"), [(0.95, 3, 48), (0.99, 20, 1), (0.5, 50, 5), (0.01, 4, 1000)]
)
def test_the_critical_value_leaves_the_right_tail(level, means, df):
    q = tukey.critical(level, means, df) * math.sqrt(2)
    assert stats.studentized_range.cdf(q, means, df) == pytest.approx(level, abs=1e-10)
