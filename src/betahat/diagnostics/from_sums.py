"""Findings that need only the sums."""

from betahat.diagnostics.checks.collinearity import collinearity_findings
from betahat.diagnostics.checks.sample_size import size_findings
from betahat.diagnostics.checks.sign_reversal import reversal_findings
from betahat.model.fit import Fit
from betahat.problems import Finding


def sums_findings(fit: Fit) -> tuple[Finding, ...]:
    return (*collinearity_findings(fit), *reversal_findings(fit), *size_findings(fit))
