"""What it means for a term to have no effect, whatever the factors' reference levels.

A term's effect is made of components: differences over some of its factors, averaged with equal
weights over every other factor. That is sum-to-zero coding, in the treatment-coded coefficients.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations

import numpy as np

from betahat.arrays import Floats, Ints
from betahat.design.design import Design
from betahat.design.terms import CodedTerm, TermVariable
from betahat.formula.nodes import Node
from betahat.inference.tests.directions import Constraints, Directions
from betahat.model.fit import Fit


class TermTests:
    """The hypotheses that each term has no effect. Terms are given by their index in the design."""

    def __init__(self, fit: Fit) -> None:
        self._terms = fit.design.terms
        self._holding: defaultdict[Node, set[int]] = defaultdict(set)
        for place, term in enumerate(self._terms):
            for variable in term.variables:
                self._holding[variable].add(place)
        weights = list(self._weights(fit.design))
        self._starts = np.cumsum([0, *map(len, weights)])
        none = np.empty((0, len(fit.design.names)))
        self._constraints = Constraints.of(fit, np.vstack([none, *weights]))

    def relatives(self, place: int) -> list[int]:
        """Return the products that contain the term."""
        return sorted(self._containing(self._terms[place].variables) - {place})

    def size(self, places: Sequence[int]) -> int:
        """Return these terms' degrees of freedom, as if all could be estimated."""
        return len(self._rows(places))

    def directions(self, places: Sequence[int]) -> Directions:
        return self._constraints.take(self._rows(places)).directions()

    def _rows(self, places: Sequence[int]) -> Ints:
        each = (range(self._starts[place], self._starts[place + 1]) for place in places)
        return np.array([row for rows in each for row in rows], np.intp)

    def _containing(self, variables: Sequence[Node]) -> set[int]:
        return set.intersection(*(self._holding[variable] for variable in variables))

    def _weights(self, design: Design) -> Iterator[Floats]:
        numeric = [sum(part.factor is None for part in term.parts) for term in self._terms]
        for place, term in enumerate(self._terms):
            rows = [np.empty((0, len(design.names)))]
            for component in _components(term):
                holders = [p for p in self._containing(component) if numeric[p] == numeric[place]]
                # A component belongs to the first term that spans it.
                if min(holders) == place:
                    blocks = {p: _block(self._terms[p], component) for p in holders}
                    rows.append(np.zeros((len(blocks[place]), len(design.names))))
                    for p, block in blocks.items():
                        rows[-1][:, self._terms[p].coefficients] = block
            yield np.vstack(rows)


def _components(term: CodedTerm) -> Iterator[list[Node]]:
    """Yield a term's components. A factor with every level also spans the term without it.

    The constant is no term's component, even where dummies stand in for the intercept.
    """
    optional = [part.variable for part in term.parts if part.every_level]
    for count in range(min(len(optional) + 1, len(term.parts))):
        for left_out in combinations(optional, count):
            yield [variable for variable in term.variables if variable not in left_out]


def _block(term: CodedTerm, component: Sequence[Node]) -> Floats:
    # The variables of every term come in the same order, so the rows of all blocks agree.
    each = [_over(part, kept=part.variable in component) for part in reversed(term.parts)]
    return reduce(lambda slow, fast: np.asarray(np.kron(slow, fast)), each)


def _over(part: TermVariable, *, kept: bool) -> Floats:
    if part.factor is None or (kept and not part.every_level):
        return np.eye(part.width)
    count = len(part.factor.levels)
    if not kept:
        return np.full((1, part.width), 1 / count)
    return np.eye(count)[1:] - np.eye(1, count)
