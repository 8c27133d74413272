"""Forward, backward and stepwise selection, from one set of sums."""

import math
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from betahat.arrays import Floats, Ints
from betahat.formula.terms import Term
from betahat.inference.selection.moves import SearchModel, position
from betahat.inference.selection.scope import Scope, Size, Subset
from betahat.model.distributions import FTest
from betahat.prepare.schema import Tally
from betahat.spec.options import SelectionRule

REPORTED_ERROR = 1e-12  # beyond this, the models on the path are solved to full accuracy


def score(rule: SelectionRule, residual: Any, rank: Any, n: float) -> Any:
    """Return n log(RSS / n) + kp, as R's step() prints it. Lower is better."""
    with np.errstate(divide="ignore"):
        misfit = n * (2 * np.log(residual) - math.log(n))
    return misfit + penalty(rule, n) * rank


def penalty(rule: SelectionRule, n: float) -> float:
    return math.log(n) if rule.criterion == "bic" else 2


class SelectionStep(NamedTuple):
    """A model on the path, and the move that led to it."""

    action: str  # "start", "add", "drop", or "best" for the best subset of its size
    term: Term | None
    terms: tuple[Term, ...]  # in the formula's order
    size: Size
    test: FTest = FTest(math.nan, math.nan, math.nan)  # of the term that moved


class SelectionPath(NamedTuple):
    start: SelectionStep
    steps: tuple[SelectionStep, ...]
    terms: tuple[Term, ...]  # of the chosen model


def walk(
    scope: Scope, rule: SelectionRule, first: Subset, movable: Subset, most_steps: int | None = None
) -> SelectionPath:
    rough = scope.sketch.error > REPORTED_ERROR
    most = None if most_steps is None else most_steps + 1
    models = islice(positions(scope, rule, first, movable), most)
    visited = [(at.members, scope.size(at.members) if rough else at.size) for at in models]
    steps = [SelectionStep("start", None, scope.listed(first), visited[0][1])]
    for (before, _), (members, size) in pairwise(visited):
        (term,) = before ^ members
        after = np.array(size.residual), np.array(size.rank)
        f, df_num, df_den = _tests(steps[-1].size, *after, scope.tally)
        test = FTest(float(f), int(df_num), df_den.item())
        action = "add" if term in members else "drop"
        steps.append(SelectionStep(action, scope.terms[term], scope.listed(members), size, test))
    return SelectionPath(steps[0], tuple(steps[1:]), steps[-1].terms)


def positions(
    scope: Scope, rule: SelectionRule, first: Subset, movable: Subset
) -> Iterator[SearchModel]:
    here, seen = position(scope, first), set()
    while here.members not in seen:
        yield here
        seen.add(here.members)
        term = _next_move(scope, rule, here, movable)
        if term is None:
            return
        here = here.moved(term)


def _next_move(scope: Scope, rule: SelectionRule, here: SearchModel, movable: Subset) -> int | None:
    members, size, n = here.members, here.size, scope.tally.n
    needed = frozenset().union(*(scope.parts[at] for at in members))
    leaving = [] if rule.method == "forward" else sorted(movable & members - needed)
    outside = [] if rule.method == "backward" else sorted(movable - members)
    terms = leaving + [at for at in outside if scope.parts[at] <= members]
    if not terms:
        return None
    residuals, ranks = here.after(terms)
    drops = np.arange(len(terms)) < len(leaving)
    # A term that adds nothing goes first, the last one written as in R.
    idle = np.flatnonzero(drops & ((ranks == size.rank) | (residuals == 0)))
    if len(idle):
        return terms[int(idle[-1])]
    if size.residual == 0:
        return None
    possible = drops | ((ranks > size.rank) & (ranks < n))
    scores = score(rule, residuals, ranks, n)
    if rule.criterion != "p":
        return _least(terms, possible & (scores < score(rule, *size, n) - 1e-9), scores)
    f, df_num, df_den = _tests(size, residuals, ranks, scope.tally)
    p = np.where(residuals == 0, 0, special.fdtrc(df_num, df_den, f))
    if (weak := drops & (p >= rule.remove)).any():
        return _least(terms, weak, -p)
    # The p-values of strong terms all round to zero.
    strong = possible & ~drops & (p <= rule.enter)
    return _least(terms, strong & (p == 0), scores) if 0 in p[strong] else _least(terms, strong, p)


def _least(terms: list[int], allowed: Any, values: Floats) -> int | None:
    """Return the allowed term of least value, or the first of those that tie but for rounding."""
    if not allowed.any():
        return None
    least = values[allowed].min()
    margin = 1e-13 * abs(least) if math.isfinite(least) else 0
    return terms[int(np.argmax(allowed & (values <= least + margin)))]


def _tests(size: Size, residuals: Floats, ranks: Ints, tally: Tally) -> tuple[Floats, Ints, Any]:
    """Return each move's F, over the larger model's residual mean square, and its two df."""
    n = int(tally.n) if tally.n == int(tally.n) else tally.n
    df_num, df_den = np.abs(ranks - size.rank), n - np.maximum(ranks, size.rank)
    with np.errstate(all="ignore"):
        ratio = np.maximum(residuals, size.residual) / np.minimum(residuals, size.residual)
        f = (ratio - 1) * (ratio + 1) * df_den / df_num
    return np.where(np.isfinite(f), f, np.nan), df_num, df_den
