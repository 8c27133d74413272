"""A fitted model and every figure that its sums give. NaN stands for undefined."""

import math
from dataclasses import dataclass, replace

import numpy as np

from betahat.arrays import Floats, Mask
from betahat.design.design import Design
from betahat.design.schema import Tally
from betahat.design.tolerance import DOUBLE
from betahat.engine import wide
from betahat.engine.solution import Solution
from betahat.engine.solve import noise_floor, solve, within_rounding
from betahat.engine.sums import Sums
from betahat.language import msg
from betahat.lazy import cached_property
from betahat.model.covariance import Covariance
from betahat.model.distributions import FTest
from betahat.model.estimates import Estimates
from betahat.passes.summing import require_more_rows
from betahat.problems import DataError

_CONSTANT = 2.0**-51  # a spread this small relative to the mean is the values' own rounding
_DEPENDENCY_ROUNDING = 1e-13
_IMBALANCED = math.log(1e10)
_LIGHT_ROWS_RESOLVED = math.log(1e-20)  # of their squares, so to 10 digits
_LEAST_EXPONENT = -1022  # of a float64 that has all its digits


@dataclass(frozen=True, eq=False)
class Fit:
    """A solved model with its covariance. It holds sums, and no rows."""

    design: Design
    sums: Sums
    tally: Tally
    solution: Solution
    covariance: Covariance
    level: float

    @staticmethod
    def of(
        design: Design, sums: Sums, tally: Tally, level: float, solution: Solution | None = None
    ) -> "Fit":
        """Make a fit with classical errors. Sums without a solution have been fitted before."""
        new = solution is not None
        solution = solution or solve(sums, design.positions)
        require_more_rows(tally, solution.rank)
        means, spreads = sums.moments
        fit = Fit(design, sums, tally, solution, Covariance(_whole(tally.n) - solution.rank), level)
        constant = spreads[-1] <= _CONSTANT * abs(means[-1]) * math.sqrt(sums.weight)
        if (
            new
            and fit._weight_imbalance > _IMBALANCED
            and (constant or fit._lost_rank or fit.perfect)
        ):
            raise DataError(
                msg(
                    "The weights in {column} are so unequal that the lighter rows are lost in the "
                    "rounding of the heaviest. Check the largest weights, or cap them.",
                    column=design.schema.weights,
                )
            )
        if constant:
            raise DataError(
                msg(
                    "The response {column} is {value:data} in every row used, so there is no "
                    "variation to explain. Choose another response, or check the rows.",
                    column=design.formula.response.label,
                    value=means[-1],
                )
            )
        if not np.isfinite(solution.coefficients).all():
            raise DataError(msg("A coefficient is too large to hold. Use less extreme units."))
        if (solution.exponents[-1] - solution.exponents[solution.kept] < _LEAST_EXPONENT).any():
            raise DataError(msg("A coefficient is too small to hold. Use less extreme units."))
        return fit

    @property
    def _weight_imbalance(self) -> float:
        """The logarithm of the precision weights' mean over their geometric mean."""
        if self.design.schema.weights is None:
            return 0
        log_mean = math.log(self.sums.weight) - math.log(self.tally.n)
        return log_mean - self.tally.log_weights / self.tally.n

    @property
    def _lost_rank(self) -> bool:
        """Whether a column may be aliased only because its lighter rows count for so little."""
        solution, sums = self.solution, self.sums
        dependent = np.append(solution.aliased, False) & (solution.norms > 0)
        if not dependent.any():
            return False
        inexact = solution.pivots > noise_floor(sums, self.design.positions, solution)
        unseen = self._weight_imbalance + math.log(sums.resolution) > _LIGHT_ROWS_RESOLVED
        return unseen or bool(inexact[dependent].any())

    def with_covariance(self, covariance: Covariance) -> "Fit":
        return replace(self, covariance=covariance)

    @property
    def n(self) -> float:
        return _whole(self.tally.n)

    @property
    def df_resid(self) -> float:
        return self.n - self.solution.rank

    @property
    def df_model(self) -> int:
        return self.solution.rank - self.from_mean

    @cached_property
    def _constant(self) -> Solution | None:
        """The column of ones regressed on the kept columns, if they span it."""
        columns = [*self.design.positions[self.solution.kept], 0]
        constant = solve(self.sums, columns)
        return constant if within_rounding(constant, self._tolerance[columns]) else None

    @cached_property
    def constant_direction(self) -> Floats | None:
        """The column of ones as a unit vector in Q's coordinates, if the model spans it."""
        if self.design.intercept:
            return np.eye(1, self.solution.rank).ravel()
        constant = self._constant
        return None if constant is None else constant.effects / wide.norm(constant.effects)

    @property
    def intercept_columns(self) -> list[int]:
        """The coefficients whose columns add up to one, in a model without an intercept."""
        if self.design.intercept or self._constant is None:
            return []
        return list(self.solution.kept[self._constant.sources(self.solution.rank)])

    @property
    def from_mean(self) -> bool:
        """Whether sums of squares are measured from the mean, as the columns span a constant."""
        return self.constant_direction is not None

    @cached_property
    def _squares(self) -> tuple[float, float]:
        """The explained and residual sums of squares, in scaled units that cannot overflow."""
        solution = self.solution
        residual = float(solution.pivots[-1])
        if self.from_mean and not self.design.intercept:
            total = math.ldexp(self.sums.moments[1][-1], -int(solution.exponents[-1])) ** 2
            return (max(0.0, total - residual) if self.df_model else 0.0), residual
        return math.fsum(np.square(solution.triangle[self.design.intercept : -1, -1])), residual

    def _in_squared_units(self, value: float) -> float:
        with np.errstate(over="ignore"):
            return float(np.ldexp(value, 2 * self.solution.exponents[-1]))

    @property
    def ss_model(self) -> float:
        return self._in_squared_units(self._squares[0])

    @property
    def ss_resid(self) -> float:
        return self._in_squared_units(self._squares[1])

    @property
    def ss_total(self) -> float:
        return self._in_squared_units(sum(self._squares))

    @property
    def r_squared(self) -> float:
        return self._squares[0] / sum(self._squares)

    @property
    def unexplained(self) -> float:
        """1 − R², without the cancellation."""
        return self._squares[1] / sum(self._squares)

    @property
    def r(self) -> float:
        return math.sqrt(self.r_squared)

    @property
    def adj_r_squared(self) -> float:
        return self.r_squared - self.unexplained * self.df_model / self.df_resid

    @property
    def sigma(self) -> float:
        scaled = math.sqrt(self._squares[1] / self.df_resid)
        return math.ldexp(scaled, int(self.solution.exponents[-1]))

    @cached_property
    def perfect(self) -> bool:
        """Whether the residuals are nothing, or only the rounding of the data."""
        tolerance = self._tolerance[self.design.positions]
        # A predictor counts as the number that it holds, float32 too, and without rank's margin.
        tolerance[:-1] = np.minimum(tolerance[:-1], DOUBLE) / 50
        return self.unexplained < 1e-9 and within_rounding(self.solution, tolerance)

    @property
    def _tolerance(self) -> Floats:
        return np.zeros(self.sums.width) if self.sums.tolerance is None else self.sums.tolerance

    @cached_property
    def overall(self) -> FTest:
        """The F test that every slope is zero. With robust errors it is Wald's test."""
        df, covariance = self.df_model, self.covariance
        if not df or self.perfect:
            return FTest(math.nan, df, covariance.df)
        if not covariance.robust:
            explained, residual = self._squares
            return FTest(explained / df / (residual / self.df_resid), df, covariance.df)
        directions = np.eye(self.solution.rank)
        if self.constant_direction is not None:
            directions = np.linalg.qr(self.constant_direction[:, None], "complete")[0][:, 1:]
        return self.wald(directions, self.solution.effects[self.solution.kept] @ directions)

    def wald(self, directions: Floats, gaps: Floats) -> FTest:
        """Test that `gaps`, along orthonormal directions in Q's coordinates, are all zero."""
        count, covariance = directions.shape[1], self.covariance
        if self.perfect or not count:
            return FTest(math.nan, count, covariance.df)
        distance = covariance.squared_distance(directions, gaps / self.sigma)
        return FTest(distance / count, count, covariance.df)

    @property
    def log_likelihood(self) -> float:
        if self.perfect:
            return math.nan
        log_variance = 2 * math.log(self.solution.residual_norm) - math.log(self.n)
        return (self.tally.log_weights - self.n * (math.log(2 * math.pi) + 1 + log_variance)) / 2

    @property
    def aic(self) -> float:
        return 2 * (self.solution.rank + 1) - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return math.log(self.n) * (self.solution.rank + 1) - 2 * self.log_likelihood

    @cached_property
    def coefficients(self) -> Estimates:
        aliased = self.solution.aliased
        return self.estimates(self.solution.coefficients, self.solution.basis.T, ~aliased)

    @property
    def vcov(self) -> Floats:
        """The coefficients' covariance matrix, with NaN wherever a standard error is NaN."""
        middle, known = self.covariance.middle, self.coefficients.std_error * 0
        with np.errstate(all="ignore"):
            root = self.sigma * self.solution.basis
            product = root @ root.T if middle is None else root @ middle @ root.T
        return np.asarray(product + known + known[:, None])

    def locate(self, x: list[Floats]) -> tuple[Floats, Floats, Mask]:
        """Return the values, coordinates in Q and estimability of linear combinations.

        `x` is a wide array with a column of coefficient weights for each combination.
        """
        solution = self.solution
        parts = [np.vstack([part, np.zeros(part.shape[1])]) for part in x]
        with np.errstate(all="ignore"):
            eliminated = solution.eliminate(parts, solution.slices_needed)
            eliminated[-1] = solution.eliminate(parts, solution.slices_needed + 1, slice(-1, None))
        q = eliminated[solution.kept]
        aliased = np.flatnonzero(solution.aliased)
        if not len(aliased):
            return 0.0 - eliminated[-1], q, np.ones(q.shape[1], bool)
        # A dependency may be broken by as much as the fitted rows break it, plus rounding.
        units = np.ldexp(1.0, solution.exponents)
        cancelled = np.abs(solution.elimination[0][:, aliased]).T @ np.abs(
            parts[0] / units[:, None]
        )
        distance = wide.norm(q, axis=0)
        typical = math.sqrt(self.sums.rows / self.sums.weight)
        leak = 10 * np.sqrt(solution.pivots[aliased, None]) * (distance + typical)
        allowed = leak + _DEPENDENCY_ROUNDING * (
            cancelled + solution.sizes[aliased, None] * distance
        )
        broken = np.abs(eliminated[aliased]) / units[aliased, None]
        return 0.0 - eliminated[-1], q, (broken <= allowed).all(axis=0)

    def combine(self, weights: Floats) -> Estimates:
        """Estimate one linear combination a row. Every coefficient has a column, even aliased."""
        return self.estimates(*self.locate([weights.T]))

    def estimates(self, values: Floats, q: Floats, estimable: Mask) -> Estimates:
        with np.errstate(over="ignore"):
            errors = (
                self.sigma * self.covariance.spreads(q) if self.sigma else np.zeros(len(values))
            )
        return Estimates(
            np.where(estimable, values, np.nan),
            np.where(estimable, errors, np.nan),
            self.covariance.df,
            self.level,
            not self.perfect,
        )


def _whole(count: float) -> float:
    return int(count) if count == int(count) else count
