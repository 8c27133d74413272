"""A fit from means, standard deviations and correlations."""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from betahat.formula.terms import Formula
from betahat.model.fit import Fit
from betahat.teaching.sums.gram import COMPUTED, Gram

Real = float | Decimal | Fraction


def fit_from_moments(
    formula: Formula,
    n: float,
    means: Iterable[Real],
    deviations: Iterable[Real],
    correlations: Iterable[Iterable[Real]],
    level: float,
) -> Fit:
    """Fit finite moments, given in the order of the formula's terms with the response last.

    Standard deviations divide by n − 1. Correlations that no data could have are refused.
    """
    return gram_of_moments(formula, n, means, deviations, correlations).fit(level)


def gram_of_moments(
    formula: Formula,
    n: float,
    means: Iterable[Real],
    deviations: Iterable[Real],
    correlations: Iterable[Iterable[Real]],
) -> Gram:
    count = _exact(n)
    moments = list(zip(map(_exact, means), map(_exact, deviations), strict=True))
    products = [[count, *(count * mean for mean, _ in moments)]]
    for (mean, deviation), row in zip(moments, correlations, strict=True):
        crossed = (
            count * mean * other + (count - 1) * _exact(r) * deviation * spread
            for (other, spread), r in zip(moments, row, strict=True)
        )
        products.append([count * mean, *crossed])
    slack = [COMPUTED * (count - 1) * deviation**2 for _, deviation in moments]
    return Gram(formula, products, [Fraction(0), *slack])


def _exact(value: Real) -> Fraction:
    """Convert by the decimal digits, so that 0.1 is one tenth."""
    return Fraction(str(value))
