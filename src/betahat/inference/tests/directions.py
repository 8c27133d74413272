"""Linear hypotheses as directions in Q's coordinates, where sums of squares are just lengths."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betahat.arrays import Floats, Ints
from betahat.engine import eliminate, wide
from betahat.model.fit import Fit

_WELL_CONDITIONED = 1e3
_MOST_ROUNDS = 5
_CANCELLED = 1e-6  # a dependency among single-precision columns holds no better than this


class Directions(NamedTuple):
    axes: Floats  # orthonormal columns
    gaps: Floats  # how far the estimates lie from the hypothesis along each
    origins: Ints  # the constraint that brought in each; those that cannot be estimated bring none


@dataclass(frozen=True, eq=False)
class Constraints:
    """Equations in the coefficients, one a column, in the solution's scaled units."""

    fit: Fit
    eliminated: Floats  # wide; the last row is each equation's target less its estimate
    broken: Floats  # by how much each breaks the dependency of each aliased column

    @staticmethod
    def of(fit: Fit, weights: Floats, targets: Floats | float = 0.0) -> "Constraints":
        """Make the constraints `weights` @ coefficients = `targets`."""
        solution = fit.solution
        given = np.vstack([weights.T, np.broadcast_to(targets, len(weights))])
        powers = np.frexp(given)[1] - solution.exponents[:, None]
        largest = powers[:-1].max(axis=0, where=given[:-1] != 0, initial=-(2**20))
        scaled = np.ldexp(given, -solution.exponents[:, None] - largest)
        transposed = solution.elimination.transpose(0, 2, 1)
        if solution.slices_needed:
            eliminated = wide.product(transposed, [scaled], solution.slices_needed + 1)
        else:
            eliminated = (transposed[0] @ scaled)[None]
        return Constraints(fit, eliminated, _broken(fit, scaled[:-1]))

    def take(self, columns: Ints) -> "Constraints":
        return Constraints(self.fit, self.eliminated[:, :, columns], self.broken[:, columns])

    def directions(self) -> Directions:
        """Return the direction each constraint adds to the earlier ones; none may be redundant."""
        solution = self.fit.solution
        parts, origins = self._estimable()
        for _ in range(_MOST_ROUNDS):
            q = parts[0][solution.kept] / np.sqrt(solution.pivots[solution.kept, None])
            lengths = wide.norm(q, axis=0)
            inverse = _inverse_root(q / lengths)
            step, gaps = inverse / lengths[:, None], -parts[0, -1]
            if np.abs(inverse).max(initial=0) < _WELL_CONDITIONED:
                break
            # Nearly parallel directions, as of timestamps or high powers, need the low parts.
            parts = wide.product(parts, [step], 3)
        return Directions(q @ step, np.ldexp(gaps @ step, solution.exponents[-1]), origins)

    def _estimable(self) -> tuple[Floats, Ints]:
        """Return the estimable combinations of constraints, and the last constraint in each."""
        touched = np.flatnonzero(self.broken.any(axis=0))
        every = np.arange(self.broken.shape[1])
        if not len(touched):
            return self.eliminated, every
        broken = self.broken[self.broken.any(axis=1)][:, touched]
        broken = broken / np.abs(broken).max(axis=1, keepdims=True)
        combinations, _, cancels = eliminate.in_floats(broken.T @ broken)
        parts = self.eliminated.copy()
        parts[:, :, touched[cancels]] = parts[:, :, touched] @ combinations[:, cancels]
        origins = np.delete(every, touched[~cancels])
        return parts[:, :, origins], origins


def _broken(fit: Fit, weights: Floats) -> Floats:
    solution = fit.solution
    aliased = np.flatnonzero(solution.aliased).tolist()
    dependencies = np.zeros((len(aliased), len(weights)))
    for dependency, j in zip(dependencies, aliased, strict=True):
        members = [*solution.sources(j), j]
        dependency[members] = solution.elimination[0, members, j]
    broken = dependencies @ weights
    sizes = np.abs(dependencies) @ np.abs(weights)
    return np.where(np.abs(broken) > _CANCELLED * sizes, broken, 0)


def _inverse_root(columns: Floats) -> Floats:
    """Return the upper triangular matrix that makes these unit columns orthonormal."""
    root = np.asarray(np.linalg.qr(columns, mode="r"))
    diagonal = np.diag(root)
    np.fill_diagonal(root, np.where(np.abs(diagonal) > wide.ROUNDOFF, diagonal, wide.ROUNDOFF))
    return np.linalg.inv(root)
