"""Best subsets by branch and bound, with many branches worked at once."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betahat.arrays import Floats, Ints, Mask
from betahat.inference.selection.moves import UpdatedModel
from betahat.inference.selection.scope import Scope, Size, Subset
from betahat.inference.selection.stepwise import (
    REPORTED_ERROR,
    SelectionPath,
    SelectionStep,
    penalty,
    score,
)
from betahat.language import msg
from betahat.problems import DataError
from betahat.spec.options import SelectionRule

MOST_TERMS, MOST_COLUMNS = 30, 100
_MOST_CONDITION = 1e11
_CELLS = 1 << 18  # matrix entries in the branches that are worked at once


def require_few(terms: int, columns: int = 0) -> None:
    if terms > MOST_TERMS or columns > MOST_COLUMNS:
        raise DataError(
            msg(
                "Best subsets takes at most {terms} terms with {columns} coefficients, besides the "
                "forced ones. Offer fewer, force some, or use --method=stepwise.",
                terms=MOST_TERMS,
                columns=MOST_COLUMNS,
            )
        )


def best_subsets(
    scope: Scope, rule: SelectionRule, forced: Subset, *, every_size: bool = True
) -> SelectionPath:
    """Find the best subset for each number of coefficients, if it beats all the smaller ones.

    Without `every_size` only the choice is sure, which takes a far shorter search.
    """
    sketch, n = scope.sketch, scope.tally.n
    free = np.isin(sketch.owners, list(forced), invert=True)
    require_few(len(scope.terms) - len(forced), int(free.sum()))
    if sketch.condition > _MOST_CONDITION:
        raise DataError(
            msg(
                "The columns are too nearly dependent for best subsets. Centre the variables, or "
                "use --method=stepwise."
            )
        )
    break_even = 1.0 if every_size or sketch.error > 1e-6 else math.exp(-penalty(rule, n) / n)
    found = _Search(scope, forced, break_even).run()
    steps = [SelectionStep("start", None, scope.listed(forced), scope.size(forced))]
    for subset, rough in found:
        members = _lean(scope, subset, forced, rough.rank)
        size = scope.size(members) if sketch.error > REPORTED_ERROR else rough
        last = steps[-1].size
        if last.rank < size.rank < n and size.residual < last.residual:
            steps.append(SelectionStep("best", None, scope.listed(members), size))
    chosen = min(steps, key=lambda step: float(score(rule, step.size.residual, step.size.rank, n)))
    return SelectionPath(steps[0], tuple(steps[1:]), chosen.terms)


def _lean(scope: Scope, members: Subset, forced: Subset, rank: int) -> Subset:
    """Drop from a subset the terms that add nothing to the others."""
    sketch = scope.sketch
    if np.isin(sketch.owners, list(members)).sum() + sketch.intercept == rank:
        return members
    for term in sorted(members - forced, reverse=True):
        fewer = members - {term}
        if scope.with_parts(fewer) == fewer and UpdatedModel.of(sketch, fewer).size.rank == rank:
            members = fewer
    return members


class _Branches(NamedTuple):
    """Partly decided subsets. The last axis is the branch."""

    roots: Floats  # R of the undecided columns and the response, less the terms taken
    taken: Ints  # one bit for each free term
    ranks: Ints

    def where(self, chosen: Mask | slice) -> "_Branches":
        return _Branches._make(part[..., chosen] for part in self)


@dataclass
class _Search:
    scope: Scope
    forced: Subset
    break_even: float  # the RSS ratio at which one more coefficient pays; 1 for no such bound

    def __post_init__(self) -> None:
        self.order = _strong_first(self.scope, self.forced)
        self.widths = np.bincount(self.scope.sketch.owners, minlength=len(self.scope.terms))
        self.least = np.full(len(self.scope.sketch.owners) + 2, np.inf)  # squares, by rank
        self.winners = np.zeros(len(self.least), np.intp)

    def run(self) -> list[tuple[Subset, Size]]:
        sketch = self.scope.sketch
        terms = [*self.forced, *self.order]
        columns = [at for term in terms for at in np.flatnonzero(sketch.owners == term)]
        root = np.linalg.qr(np.column_stack([sketch.x[:, columns], sketch.y]), "r")
        square = np.zeros((len(columns) + 1, len(columns) + 1, 1))
        square[: len(root), :, 0] = root
        start = _Branches(square, np.zeros(1, np.intp), np.zeros(1, np.intp))
        start = self._taking(start, int(self.widths[list(self.forced)].sum()))
        self._record(start)
        ahead = start  # The strongest terms, taken in turn, set the first bounds.
        for depth, term in enumerate(self.order):
            ahead = self._taking(ahead, self.widths[term], 1 << depth)
            self._record(ahead)
        self._branch(start, 0)
        found = []
        for k in np.flatnonzero(np.isfinite(self.least)).tolist():
            taken = {term for bit, term in enumerate(self.order) if self.winners[k] >> bit & 1}
            size = Size(math.sqrt(self.least[k]) * sketch.unit, k + sketch.intercept)
            found.append((self.forced | taken, size))
        return found

    def _branch(self, branches: _Branches, depth: int) -> None:
        if depth == len(self.order):
            return
        term, step = self.order[depth], max(1, _CELLS // len(branches.roots) ** 2)
        needs = sum(1 << bit for bit, t in enumerate(self.order) if t in self.scope.parts[term])
        for start in range(0, len(branches.taken), step):
            some = branches.where(slice(start, start + step))
            some = some.where(np.square(some.roots[-1, -1]) < self._bounds()[some.ranks + 1])
            if not len(some.taken):
                continue
            allowed = some.where(some.taken & needs == needs) if needs else some
            taking = self._taking(allowed, self.widths[term], 1 << depth)
            self._record(taking)
            leaving = some._replace(roots=_without(some.roots, self.widths[term]))
            both = (np.concatenate(pair, axis=-1) for pair in zip(taking, leaving, strict=True))
            self._branch(_Branches(*both), depth + 1)

    def _bounds(self) -> Floats:
        """Return for each rank the RSS that a subset of that rank or more must get below."""
        if self.break_even == 1:
            return np.minimum.accumulate(self.least)
        ratios = self.break_even ** np.arange(len(self.least))
        return np.asarray((self.least / ratios).min() * ratios)

    def _taking(self, branches: _Branches, width: int, bit: int = 0) -> _Branches:
        roots, taken, ranks = branches
        for _ in range(width):
            aliased = np.abs(roots[0, 0]) <= self.scope.sketch.dependent
            rest = roots[1:, 1:]
            if aliased.any():
                rest = rest.copy()
                rest[..., aliased] = _without(roots[..., aliased], 1)
            roots, ranks = rest, ranks + ~aliased
        return _Branches(roots, taken | bit, ranks)

    def _record(self, branches: _Branches) -> None:
        squares = np.einsum("ij,ij->j", branches.roots[:, -1], branches.roots[:, -1])
        better = np.flatnonzero(squares < self.least[branches.ranks])
        better = better[np.argsort(squares[better], kind="stable")]
        ranks, first = np.unique(branches.ranks[better], return_index=True)
        self.least[ranks] = squares[better[first]]
        self.winners[ranks] = branches.taken[better[first]]


def _without(roots: Floats, width: int) -> Floats:
    """Delete the first `width` columns of each triangle, and make it triangular again."""
    if width > 1 or roots.shape[-1] < 64:
        stacked = np.linalg.qr(roots[:, width:].transpose(2, 0, 1), mode="r")
        return np.asarray(stacked).transpose(1, 2, 0)
    rest, spare = roots[1:, 1:].copy(), roots[0, 1:].copy()
    for k, row in enumerate(rest):
        length = np.sqrt(row[k] ** 2 + spare[k] ** 2)
        none = length == 0
        cosine, sine = (row[k] + none) / (length + none), spare[k] / (length + none)
        kept, other = row[k:], spare[k:]
        row[k:], spare[k:] = cosine * kept + sine * other, cosine * other - sine * kept
    return rest


def _strong_first(scope: Scope, forced: Subset) -> list[int]:
    """Order the terms strongest first, so that branches end early, but products after parts."""
    sketch = scope.sketch
    inverse = np.linalg.pinv(sketch.x)
    loss = np.square(inverse @ sketch.y) / np.maximum(np.square(inverse).sum(axis=1), 1e-300)
    strength = np.bincount(sketch.owners, loss, len(scope.terms))
    order: dict[int, None] = {}
    for term in np.argsort(-strength, kind="stable").tolist():
        family = sorted(scope.parts[term] | {term}, key=lambda at: len(scope.parts[at]))
        order.update(dict.fromkeys(at for at in family if at not in forced))
    return list(order)
