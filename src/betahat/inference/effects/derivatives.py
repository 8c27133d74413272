"""Exact derivatives of a formula's expressions, and what those depend on."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from betahat.arrays import Floats
from betahat.design.evaluate import Evaluator
from betahat.design.polynomials import Recurrence
from betahat.engine.paired import Paired
from betahat.formula.functions import degree_of, whole_number
from betahat.formula.nodes import Node

_LINEAR = ("I", "center", "scale")
_MOST_EXACT_POWER = 64
_ELEMENTARY: dict[str, Callable[[Floats], Floats]] = {
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / (x * math.log(2)),
    "log10": lambda x: 1 / (x * math.log(10)),
    "log1p": lambda x: 1 / (1 + x),
    "exp": np.exp,
    "sqrt": lambda x: 0.5 / np.sqrt(x),
    "abs": lambda x: x / np.abs(x),
}


def contains(node: Node, by: Node) -> bool:
    return by in node.walk()


def derivatives(variable: Node, by: Node, evaluator: Evaluator) -> list[Paired]:
    """Differentiate each of the variable's columns. A corner or a pole gives no finite value."""
    if variable.kind == "call" and variable.value == "poly":
        inner, recurrence = variable.parts[0], evaluator.learned[variable.text]
        rate = _derivative(inner, by, evaluator)
        return [Paired(s) * rate for s in _poly_slopes(recurrence, evaluator.value(inner).high)]
    return [_derivative(variable, by, evaluator)]


def _derivative(node: Node, by: Node, evaluator: Evaluator) -> Paired:
    if node == by or not contains(node, by):
        return Paired(np.full(len(evaluator.batch), float(node == by)))
    values = [evaluator.value(part) for part in node.parts]
    rates = [_derivative(part, by, evaluator) for part in node.parts]
    match node.kind:
        case "negation":
            return -rates[0]
        case "power":
            return _of_power(node, values, rates)
        case "call" if node.value == "scale":
            return rates[0] / Paired(np.array(evaluator.learned[node.text].deviation))
        case "call" if node.value in _LINEAR:
            return rates[0]
        case "call":
            return Paired(_ELEMENTARY[node.value](values[0].high)) * rates[0]
    return _of_chain(node.value, values, rates)


def _of_chain(signs: str, values: Sequence[Paired], rates: Sequence[Paired]) -> Paired:
    """Differentiate a chain of sums or products. `value` holds the product so far."""
    value, rate = values[0], rates[0]
    for sign, other, other_rate in zip(signs, values[1:], rates[1:], strict=True):
        if sign == "*":
            value, rate = value * other, rate * other + value * other_rate
        elif sign == "/":
            value = value / other
            rate = (rate - value * other_rate) / other
        else:
            rate = rate + other_rate if sign == "+" else rate - other_rate
    return rate


def _of_power(node: Node, values: Sequence[Paired], rates: Sequence[Paired]) -> Paired:
    (base, exponent), whole = values, whole_number(node.parts[1])
    if whole and 1 < whole <= _MOST_EXACT_POWER:
        return exponent * base ** (whole - 1) * rates[0]
    rate = exponent * Paired(base.high ** (exponent.high - 1)) * rates[0]
    if rates[1].high.any():
        rate = rate + Paired(base.high**exponent.high * np.log(base.high)) * rates[1]
    return rate


def _poly_slopes(recurrence: Recurrence, x: Floats) -> list[Floats]:
    norms, centres = recurrence.norms, recurrence.centres
    values = [np.full_like(x, 1 / norms[0]), *recurrence.polynomials(x)]
    slopes = [np.zeros_like(x), np.zeros_like(x)]  # of degrees −1 and 0
    for k in range(len(norms) - 1):
        slopes.append(
            (values[k] + (x - centres[k]) * slopes[-1] - norms[k] * slopes[-2]) / norms[k + 1]
        )
    return slopes[2:]


def moderators(factors: Sequence[Node], by: Node) -> list[str]:
    """List the columns on which the derivative of a product of `factors` depends, with repeats."""
    return [
        name
        for place, node in enumerate(factors)
        if contains(node, by)
        for other, beside in enumerate(factors)
        for name in (_moderators(node, by) if other == place else beside.columns)
    ]


def _moderators(node: Node, by: Node) -> Sequence[str]:
    if node == by or not contains(node, by):
        return []
    if _is_linear(node):
        return [name for part in node.parts for name in _moderators(part, by)]
    if node.kind == "product" and not any(contains(part, by) for part in _divisors(node)):
        return moderators(node.parts, by)
    return node.columns


def degree(node: Node, column: str) -> float:
    """Return the expression's degree in the column, or infinity if it is no polynomial in it."""
    if column not in node.columns:
        return 0
    if node.kind == "name":
        return 1
    each = [degree(part, column) for part in node.parts]
    if _is_linear(node):
        return max(each)
    if node.kind == "product" and all(column not in part.columns for part in _divisors(node)):
        return sum(each)
    if node.kind == "power" and (exponent := whole_number(node.parts[1])):
        return each[0] * exponent
    return each[0] * degree_of(node) if node.value == "poly" else math.inf


def _is_linear(node: Node) -> bool:
    return node.kind in ("sum", "negation") or (node.kind == "call" and node.value in _LINEAR)


def _divisors(node: Node) -> list[Node]:
    return [part for sign, part in zip(node.value, node.parts[1:], strict=True) if sign == "/"]
