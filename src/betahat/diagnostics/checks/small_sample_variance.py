"""Heteroscedasticity in a small sample, by restricted likelihood.

With few rows, least squares smears the wide end's errors over the narrow end, and tests of the
residuals' sizes see little. Refitting under each candidate trend does not. It does trust normality,
so its verdict counts only where no other fault accounts for the data better.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from betahat.arrays import Floats
from betahat.diagnostics.checks.heteroscedasticity import VarianceTrend, probe_name, widening
from betahat.diagnostics.residuals.few_rows import FewRows
from betahat.diagnostics.residuals.probes import Probes
from betahat.diagnostics.statistic import Statistic
from betahat.model.fit import Fit

FALSE_ALARMS = 0.01
_LOG_RATIOS = np.linspace(-5, 5, 21)  # of the spread, from the first rank to the last


@dataclass(frozen=True, eq=False)
class SmallSampleTrend:
    trend: VarianceTrend
    rows: Floats  # Q, the curvature terms and the residual, each over its row's spread
    rank: int

    @property
    def residuals(self) -> Floats:
        """The weighted fit's residuals, equal in spread if the trend is the only fault."""
        model, residual = self.rows[: self.rank], self.rows[-1]
        left = residual - np.linalg.lstsq(model.T, residual)[0] @ model
        return np.asarray(left / left.std())

    def curve_p_value(self, terms: Sequence[int]) -> float:
        """Return the p-value of those curvature terms, once the spread is allowed for."""
        residual, model = self.rows[-1], list(range(self.rank))
        left, ranks = [], []
        for columns in (model, [*model, *(self.rank + j for j in terms)]):
            slopes, _, rank, _ = np.linalg.lstsq(self.rows[columns].T, residual, rcond=1e-9)
            left.append(float(np.square(residual - slopes @ self.rows[columns]).sum()))
            ranks.append(int(rank))
        gained, df = ranks[1] - ranks[0], len(residual) - ranks[1]
        if not gained or not left[1]:
            return float(not gained)
        return Statistic.f((left[0] - left[1]) / gained / (left[1] / df), gained, df).p_value


def small_sample_trend(fit: Fit, probes: Probes, few: FewRows) -> SmallSampleTrend | None:
    z, rows, rank = few.z, few.weighted, few.rank
    along = z[:-1] if fit.df_model == 1 and len(z) > 1 else z
    places = [_ranks(values) for values in along]
    gains = np.array([_gains(np.vstack([rows[:rank], rows[-1]]), place) for place in places])
    probe, step = np.unravel_index(gains.argmax(), gains.shape)
    p_value = Statistic.chi_squared(float(gains[probe, step]), 1).p_value * len(along)
    if not p_value < FALSE_ALARMS:
        return None
    ratio, place, sizes = _LOG_RATIOS[step], places[probe], np.abs(rows[-1])
    spreads, name = np.exp(ratio * place), probe_name(fit, [*probes.variables, None][probe])
    seen = widening(name, sizes[place > 0].mean(), sizes[place <= 0].mean(), bool(ratio > 0))
    size, rising = float(spreads.std() / spreads.mean()), bool(z[-1] @ place * ratio > 0)
    return SmallSampleTrend(VarianceTrend(p_value, size, seen, rising), rows / spreads, rank)


def _ranks(values: Floats) -> Floats:
    """Return ranks from −½ to ½. Ties, and values that differ only by rounding, share a rank."""
    gaps = values[:, None] - values
    return np.asarray((np.sign(gaps) * (np.abs(gaps) > 1e-9)).mean(axis=1) / 2)


def _gains(columns: Floats, place: Floats) -> Floats:
    """Twice the log-likelihood that each ratio gains over an equal spread; y is the last column."""
    weights = np.exp(-2 * _LOG_RATIOS[:, None, None] * place)
    roots = np.linalg.cholesky((columns * weights) @ columns.T)
    logs = np.log(roots.diagonal(axis1=1, axis2=2))
    df = len(place) - len(columns) + 1
    likelihood = -(logs[:, :-1].sum(axis=1) + df * logs[:, -1])
    return np.asarray(2 * (likelihood - likelihood[len(likelihood) // 2]))
