"""The tests of linear hypotheses, each written back as it was understood."""

import re
from fractions import Fraction

from betahat.document.blocks import Block, Cell, Grid, Heading, Span
from betahat.document.estimates import LIMITS, f_cells, interval_span
from betahat.inference.tests.equations import LinearRestriction
from betahat.inference.tests.hypotheses import Hypotheses, Hypothesis
from betahat.language import Number, msg
from betahat.model.fit import Fit

_MOST_WRITTEN = 12


def hypotheses_section(result: Hypotheses) -> list[Block]:
    fit = result.fit
    tests = Grid(
        msg("F tests"),
        [msg("Hypothesis"), "F", msg("df"), msg("Residual df"), "p"],
        [_test_row(fit, hypothesis) for hypothesis in result.tested],
        notes=[msg("A small p is evidence against the hypothesis."), *fit.covariance.notes],
    )
    rows = [_estimate_row(fit, each) for each in result.tested if each.combination is not None]
    header = [msg("Combination"), msg("Estimate"), msg("Std. error"), *LIMITS]
    estimates = Grid(msg("Estimates"), header, rows, [Span("", 3), interval_span(fit.level)])
    return [Heading(msg("Hypotheses")), tests, *([estimates] if rows else [])]


def _test_row(fit: Fit, hypothesis: Hypothesis) -> list[Cell]:
    equations = hypothesis.equations
    written = [f"{_side(fit, each)} = {_number(each.target)}" for each in equations[:_MOST_WRITTEN]]
    more = ["…"] if len(equations) > _MOST_WRITTEN else []
    return [", ".join([*written, *more]), *f_cells(hypothesis.test)]


def _estimate_row(fit: Fit, hypothesis: Hypothesis) -> list[Cell]:
    found = hypothesis.combination
    assert found is not None
    figures = (found.estimate, found.std_error, found.ci_low, found.ci_high)
    return [_side(fit, hypothesis.equations[0]), *(Number(float(each[0])) for each in figures)]


def _side(fit: Fit, equation: LinearRestriction) -> str:
    """Write the left side in the syntax of --test, which is the same in every language."""
    text = ""
    for j, weight in equation.weights.items():
        name = fit.design.names[j]
        if re.search(r"^[\d.]|[-+*/=,;]", re.sub(r"\(.*\)|\[.*\]|`.*`", "", name)):
            name = f"`{name}`"
        text += " - " if weight < 0 else " + "
        text += name if abs(weight) == 1 else f"{_number(abs(weight))} * {name}"
    return text[3:] if text.startswith(" +") else f"-{text[3:]}"


def _number(value: Fraction) -> str:
    decimal = repr(float(value)).removesuffix(".0")
    return decimal if Fraction(decimal) == value or value.denominator > 1000 else str(value)
