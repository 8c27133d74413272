"""The terms that a selection chooses among, and how well any subset of them fits."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from betahat.arrays import Floats, Ints
from betahat.design.design import Design
from betahat.design.monomials import powers
from betahat.design.terms import code_terms
from betahat.engine import wide
from betahat.engine.solve import solve
from betahat.formula.nodes import Node
from betahat.formula.terms import Term
from betahat.inference.submodels import Pool, Recipe, cells, narrowed
from betahat.lazy import cached_property
from betahat.model.covariance.classical import Covariance
from betahat.model.fit import Fit
from betahat.prepare.schema import Tally

# Terms by their places in the formula.
Subset = frozenset[int]


class Size(NamedTuple):
    residual: float  # the root of the residual sum of squares; 0 for a perfect fit
    rank: int


@dataclass(frozen=True, eq=False)
class ReducedData:
    """The data, shrunk to as many rows as the model has columns, with the intercept taken out."""

    x: Floats  # columns of length 1, or 0
    y: Floats  # in units of `unit`; its last entry is what no term explains
    owners: Ints  # each column's term
    unit: float
    intercept: int
    condition: float
    dependent: float  # a column with no more than this left of it adds nothing

    @property
    def error(self) -> float:
        """The relative error in a residual sum of squares that is worked out from this."""
        return wide.ROUNDOFF * self.condition / self.y[-1] if self.y[-1] else math.inf


@dataclass(frozen=True, eq=False)
class Scope:
    """The candidate terms of a selection, with the sums from which any subset is fitted."""

    pool: Pool
    tally: Tally
    _sizes: dict[Subset, Size] = field(default_factory=dict)

    @staticmethod
    def of(full: Fit) -> "Scope":
        return Scope(Pool(full.design, full.sums), full.tally)

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.pool.design.formula.terms

    def subset(self, terms: Iterable[Term]) -> Subset:
        wanted = set(map(frozenset, terms))
        return frozenset(at for at, term in enumerate(self.terms) if frozenset(term) in wanted)

    def listed(self, subset: Subset) -> tuple[Term, ...]:
        return tuple(self.terms[at] for at in sorted(subset))

    def design(self, subset: Subset) -> Design:
        return narrowed(self.pool.design, self.listed(subset))

    @cached_property
    def parts(self) -> list[Subset]:
        """For each product or power, the lower-order terms that must be in the model with it."""
        atoms = [sum(map(powers, term), Counter[Node]()) for term in self.terms]
        return [
            frozenset(at for at, other in enumerate(atoms) if other < own)
            if own.total() > 1
            else frozenset()
            for own in atoms
        ]

    def with_parts(self, subset: Subset) -> Subset:
        return subset.union(*(self.parts[at] for at in subset))

    def size(self, subset: Subset) -> Size:
        """Return a subset's residual norm and rank, to full accuracy."""
        if subset not in self._sizes:
            fit = self.fit(subset)
            residual = 0.0 if fit.perfect else fit.solution.residual_norm
            self._sizes[subset] = Size(residual, fit.rank)
        return self._sizes[subset]

    def fit(self, subset: Subset) -> Fit:
        """Fit a subset unchecked, since a search may visit a model with no degrees of freedom."""
        design = self.design(subset)
        sums = self.pool.sums_for(design)
        solution = solve(sums, design.positions)
        classical = Covariance(self.tally.n - solution.rank)
        return Fit(design, sums, self.tally, solution, classical, 0.95)

    @cached_property
    def sketch(self) -> ReducedData:
        design = self.pool.design
        recipes: list[Recipe] = []
        owners: list[int] = []
        for at in range(len(self.terms)):
            # Coded as it would be with only its parts, a term spans the same in any subset.
            least = design.formula.with_terms(self.listed(self.parts[at] | {at}))
            coded = code_terms(least, design.factors)
            own = next(term for term in coded if term.variables == self.terms[at])
            recipes += map(self.pool.recipe, cells(own))
            owners += [at] * len(own.coefficients)
        start = int(design.intercept)
        sums = self.pool.mixed([{0: 1}] * start + recipes)
        solution = solve(sums, range(sums.width))
        kept = solution.kept[start:]
        root = solution.triangle[[*kept, -1], start:]
        lengths = wide.norm(root, axis=0)
        # What is left of a constant column is rounding.
        tiny = lengths <= 1e-14 * solution.norms[start:]
        empty = np.append(solution.aliased[start:], False) & tiny
        root = root / np.where(empty | (lengths == 0), np.inf, lengths)
        inverse = solution.elimination[0][np.ix_(kept, kept)] / np.sqrt(solution.pivots[kept])
        condition = float(wide.norm(inverse * lengths[kept - start, None]).max(initial=1))
        return ReducedData(
            root[:, :-1],
            root[:, -1],
            np.array(owners, np.intp),
            math.ldexp(lengths[-1], int(solution.exponents[-1])),
            start,
            condition,
            min(1e-12 * condition, 1e-2 / condition),
        )
