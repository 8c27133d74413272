"""Things to try that several checks suggest, offered only where they can run."""

from betahat.formula.nodes import Node
from betahat.model.fit import Fit
from betahat.problems import Remedy


def logged_response(fit: Fit, *, positive: bool) -> list[Remedy]:
    formula = fit.design.formula
    response = formula.response
    logged = Node("call", "log", (response,))
    if not positive or response.kind != "name" or (logged,) in formula.terms:
        return []
    dated = fit.design.schema[response.value].kind == "date"
    return [] if dated else [Remedy(formula.with_response(logged).text)]


def robust_errors(fit: Fit) -> list[Remedy]:
    return [] if fit.covariance.robust else [Remedy(options=(("se", "hc3"),))]
