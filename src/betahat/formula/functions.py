"""The functions of the formula language, and what may be passed to them."""

import difflib
import math

from betahat.formula.nodes import Node
from betahat.language import Message, msg
from betahat.problems import FormulaError

LOGARITHMS = ("log", "log2", "log10", "log1p")
LEARNED = ("center", "scale", "poly")  # these keep state from the fitted rows
FUNCTIONS = (*LOGARITHMS, "exp", "sqrt", "abs", *LEARNED, "I", "C", "factor")
MOST_DEGREE = 25


def check_variable(node: Node, text: str) -> None:
    """Refuse anything but a numeric expression, a `poly` of one, or a factor."""
    if node.is_factor_call:
        _check_factor(node, text)
    elif node.kind == "call" and node.value == "poly":
        if len(node.parts) != 2 or not 1 <= degree_of(node) <= MOST_DEGREE:
            raise _error(
                msg(
                    "poly takes a variable and a whole degree from 1 to {limit}, as in poly(x, 2). "
                    "For plain powers write x + x^2.",
                    limit=MOST_DEGREE,
                ),
                node,
                text,
            )
        check_numeric(node.parts[0], text)
    else:
        check_numeric(node, text)


def check_numeric(whole: Node, text: str) -> None:
    for node in whole.walk():
        if node.kind == "call":
            _check_call(node, text)
        elif node.kind in ("dot", "interaction"):
            raise _error(
                msg("A dot or a colon cannot be used in arithmetic. To multiply, write I(a * b)."),
                node,
                text,
            )
        elif node.kind == "number" and not math.isfinite(float(node.value)):
            raise _error(msg("This number is too large. Use a smaller one."), node, text)
    if not whole.columns:
        raise _error(
            msg("{text} names no column. Use one of the data's.", text=whole.text), whole, text
        )


def degree_of(poly: Node) -> int:
    degree = poly.parts[1]
    if degree.kind == "keyword" and degree.value == "degree":
        degree = degree.parts[0]
    return whole_number(degree) or 0


def reference_of(factor: Node) -> str | None:
    """Return the reference level asked for with ref=, if any."""
    if not factor.is_factor_call or len(factor.parts) < 2:
        return None
    level = factor.parts[1].parts[0]
    return level.value if level.kind == "string" else level.label


def whole_number(node: Node) -> int | None:
    value = float(node.value) if node.kind == "number" else math.nan
    return int(value) if value.is_integer() else None


def _check_call(node: Node, text: str) -> None:
    name = node.value
    if name not in FUNCTIONS:
        nearest = (
            "log" if name == "ln" else next(iter(difflib.get_close_matches(name, FUNCTIONS)), "")
        )
        raise FormulaError(
            msg("There is no function {name}.", name=name),
            msg("Did you mean {name}?", name=nearest)
            if nearest
            else msg("The functions are {names}.", names=", ".join(FUNCTIONS)),
        ).at(text, node.position)
    if name in ("poly", "C", "factor"):
        raise _error(
            msg(
                "{name}() gives several columns, so it must stand alone as a predictor.", name=name
            ),
            node,
            text,
        )
    if len(node.parts) != 1 or node.parts[0].kind in ("keyword", "string"):
        raise _error(
            msg("{name} takes one numeric argument, as in {name}(x).", name=name), node, text
        )


def _check_factor(node: Node, text: str) -> None:
    column, *rest = node.parts
    reference_only = all(
        part.kind == "keyword"
        and part.value == "ref"
        and part.parts[0].kind in ("string", "number", "negation")
        and not part.columns
        for part in rest
    )
    if column.kind != "name" or len(rest) > 1 or not reference_only:
        raise _error(
            msg(
                '{name} takes a column and, optionally, its reference level: {name}(g, ref="a").',
                name=node.value,
            ),
            node,
            text,
        )


def _error(message: Message, node: Node, text: str) -> FormulaError:
    return FormulaError(message).at(text, node.position)
