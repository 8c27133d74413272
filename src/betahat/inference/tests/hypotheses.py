"""Tests of linear hypotheses about the coefficients."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from betahat.inference.tests.coefficient_names import CoefficientNames
from betahat.inference.tests.directions import Constraints
from betahat.inference.tests.equations import LinearRestriction, read_equations
from betahat.language import msg
from betahat.model.distributions import FTest
from betahat.model.estimates import Estimates, strict
from betahat.model.fit import Fit
from betahat.problems import Finding, warning

_OF_COMBINATION = ("estimate", "std_error", "ci_low", "ci_high")


@dataclass(frozen=True, eq=False)
class Hypothesis:
    text: str
    equations: tuple[LinearRestriction, ...]
    test: FTest
    estimable: bool
    combination: Estimates | None  # of the left side, where there is one equation

    def to_dict(self) -> dict[str, Any]:
        figures = self.combination.columns() if self.combination else {}
        return {
            "hypothesis": self.text,
            **self.test._asdict(),
            "p_value": self.test.p_value,
            **{name: figures[name][0] if figures else None for name in _OF_COMBINATION},
        }


@dataclass(frozen=True, eq=False)
class Hypotheses:
    fit: Fit
    tested: tuple[Hypothesis, ...]
    findings: tuple[Finding, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"hypotheses": strict([hypothesis.to_dict() for hypothesis in self.tested])}


def check_hypotheses(fit: Fit, texts: Sequence[str]) -> Hypotheses:
    """Test each text as one joint hypothesis, whose equations are separated by commas."""
    names = CoefficientNames(fit.design)
    tested = tuple(_test(fit, text.strip(), read_equations(text, names)) for text in texts)
    return Hypotheses(fit, tested, tuple(_untested(fit, tested)))


def _test(fit: Fit, text: str, equations: Sequence[LinearRestriction]) -> Hypothesis:
    weights = np.zeros((len(equations), len(fit.design.names)))
    for row, equation in zip(weights, equations, strict=True):
        row[list(equation.weights)] = list(map(float, equation.weights.values()))
    targets = np.array([float(equation.target) for equation in equations])
    each = fit.combine(weights)
    estimable = not np.isnan(each.estimate).any()
    test = FTest(math.nan, len(equations), fit.covariance.df)
    if estimable:
        with np.errstate(over="ignore", invalid="ignore"):
            test = fit.wald(*Constraints.of(fit, weights, targets).directions()[:2])
    combination = each if len(equations) == 1 else None
    return Hypothesis(text, tuple(equations), test, estimable, combination)


def _untested(fit: Fit, tested: Sequence[Hypothesis]) -> Iterator[Finding]:
    for hypothesis in tested:
        if not hypothesis.estimable:
            yield warning(
                "aliased",
                msg(
                    "{hypothesis} cannot be tested: it depends on an empty cell or an aliased "
                    "term, which the data cannot estimate. Take such terms out of the model first.",
                    hypothesis=hypothesis.text,
                ),
            )
        elif math.isnan(hypothesis.test.f) and fit.covariance.robust and not fit.perfect:
            yield warning(
                "small_sample",
                msg(
                    "{hypothesis} cannot be tested: its robust covariance is singular or "
                    "unavailable. Test fewer equations at a time, or use other standard errors.",
                    hypothesis=hypothesis.text,
                ),
            )
