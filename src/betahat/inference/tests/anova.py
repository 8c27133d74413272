"""The test of each term: in sequence (type I), after its peers (II), or after all others (III)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from betahat.arrays import Floats
from betahat.design.terms import CodedTerm
from betahat.engine import wide
from betahat.inference.tests.directions import Directions
from betahat.inference.tests.term_tests import TermTests
from betahat.language import msg
from betahat.model.distributions import FTest
from betahat.model.estimates import strict
from betahat.model.fit import Fit
from betahat.problems import Finding, note


@dataclass(frozen=True)
class Effect:
    """One term's row of the ANOVA table. Its figures are NaN if the term cannot be tested."""

    term: CodedTerm
    ss: float
    test: FTest
    partial_eta_squared: float

    def to_dict(self) -> dict[str, Any]:
        return {
            "term": self.term.name,
            "df": self.test.df_num,
            "ss": self.ss,
            "f": self.test.f,
            "p_value": self.test.p_value,
            "partial_eta_squared": self.partial_eta_squared,
        }


@dataclass(frozen=True, eq=False)
class Anova:
    fit: Fit
    kind: int
    asked: bool
    effects: tuple[Effect, ...]
    findings: tuple[Finding, ...]

    def to_dict(self) -> dict[str, Any]:
        residual = {"term": "Residuals", "df": self.fit.df_resid, "ss": self.fit.ss_resid}
        rows = [effect.to_dict() for effect in self.effects]
        rows.append(residual | dict.fromkeys(("f", "p_value", "partial_eta_squared")))
        return {"anova": strict(rows), "anova_type": self.kind}


def anova(fit: Fit, kind: int | None) -> Anova:
    """Test each term. Without a `kind` the tests are type II, which the report gives by default."""
    effects = list(_sequential(fit) if kind == 1 else _adjusted(fit, averaged=kind == 3))
    untested = [effect.term for effect in effects if not effect.test.df_num]
    findings = (_about_untested(untested, kind),) if untested else ()
    shown = [effect for effect in effects if kind != 1 or effect.test.df_num]
    return Anova(fit, kind or 2, kind is not None, tuple(shown), findings)


def _sequential(fit: Fit) -> Iterator[Effect]:
    kept = fit.solution.kept
    axes, gaps = np.eye(len(kept)), fit.solution.effects[kept]
    for term in fit.design.terms:
        own = slice(*np.searchsorted(kept, [term.coefficients.start, term.coefficients.stop]))
        yield _effect(fit, term, gaps[own], fit.wald(axes[:, own], gaps[own]))


def _adjusted(fit: Fit, *, averaged: bool) -> Iterator[Effect]:
    tests = TermTests(fit)
    for place, term in enumerate(fit.design.terms):
        relatives = tests.relatives(place)
        first = [] if averaged else relatives
        directions = tests.directions([*first, place])
        own = directions.origins >= tests.size(first)
        if averaged and relatives and own.sum() < tests.size([place]):
            # The part that can be estimated is another hypothesis than the row's name promises.
            yield _effect(fit, term, np.empty(0), FTest(math.nan, 0, fit.covariance.df))
        else:
            yield _effect(fit, term, directions.gaps[own], _last(fit, directions, int(own.sum())))


def _last(fit: Fit, directions: Directions, count: int) -> FTest:
    """Test along the last `count` directions, given that the other constraints hold."""
    axes, gaps, _ = directions
    given, middle = len(gaps) - count, fit.covariance.middle
    if middle is None or not given or not count:
        return fit.wald(axes[:, given:], gaps[given:])
    if math.isnan(fit.wald(axes[:, :given], gaps[:given]).f):
        return FTest(math.nan, count, fit.covariance.df)
    # Take the directions that are uncorrelated with the others under the robust covariance.
    shared = axes.T @ (middle @ axes[:, :given])
    free = np.linalg.qr(shared, "complete")[0][:, given:]
    return fit.wald(axes @ free, gaps @ free)


def _effect(fit: Fit, term: CodedTerm, gaps: Floats, test: FTest) -> Effect:
    length = float(wide.norm(gaps)) if len(gaps) else math.nan
    total = math.nan if fit.perfect else math.hypot(length, fit.solution.residual_norm)
    return Effect(term, length * length, test, (length / total) ** 2)


def _about_untested(untested: list[CodedTerm], kind: int | None) -> Finding:
    terms = [term.name for term in untested]
    if kind == 3:
        sentence = msg(
            "There is no type III test of {terms}: it needs something that the data cannot "
            "estimate, such as the mean of an empty cell. Type II needs no empty cell's mean.",
            terms=terms,
        )
    else:
        sentence = msg(
            "There is no test of {terms}: the data cannot tell that from the other terms.",
            terms=terms,
        )
    return note("aliased", sentence, columns=[name for term in untested for name in term.columns])
