"""The checks that stand alone. Those that explain one another away are weighed in verdict.py."""

from collections.abc import Callable, Iterator
from typing import Protocol, Self

from betahat.diagnostics.checks.collinearity import collinearity_findings
from betahat.diagnostics.checks.sample_size import size_findings
from betahat.diagnostics.checks.sign_reversal import reversal_findings
from betahat.diagnostics.checks.unit_leverage import UnitLeverage
from betahat.model.fit import Fit
from betahat.model.fitting import FitWithRows
from betahat.passes.residuals import Residuals
from betahat.problems import Finding


class Evidence(Protocol):
    """What a check has gathered from some of the residuals."""

    def merge(self, later: Self) -> Self: ...

    def findings(self, fitted: FitWithRows) -> Iterator[Finding]: ...


FROM_SUMS = (collinearity_findings, reversal_findings, size_findings)
FROM_RESIDUALS: tuple[Callable[[Fit, Residuals], Evidence], ...] = (UnitLeverage.of,)


def sums_findings(fit: Fit) -> tuple[Finding, ...]:
    return tuple(finding for check in FROM_SUMS for finding in check(fit))
