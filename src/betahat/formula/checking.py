"""What may stand in a formula's variables."""

import difflib
import math

from betahat.formula.functions import FUNCTIONS
from betahat.formula.nodes import Node
from betahat.language import Message, msg
from betahat.problems import FormulaError


def check_variable(node: Node, text: str) -> None:
    """Refuse anything but a numeric expression, or a function of one that gives several columns."""
    function = FUNCTIONS.get(node.value) if node.kind == "call" else None
    if function is not None and function.is_basis:
        _refuse(function.misuse(node), node, text)
        node = node.parts[0]
    check_numeric(node, text)


def check_numeric(whole: Node, text: str) -> None:
    for node in whole.walk():
        if node.kind == "call" and node.value not in FUNCTIONS:
            raise _unknown(node.value).at(text, node.position)
        _refuse(_mistake(node), node, text)
    if not whole.columns:
        _refuse(msg("{text} names no column. Use one of the data's.", text=whole.text), whole, text)


def _mistake(node: Node) -> Message | None:
    if node.kind == "call" and FUNCTIONS[node.value].is_basis:
        return msg(
            "{name}() gives several columns, so it must stand alone as a predictor.",
            name=node.value,
        )
    if node.kind == "call":
        return FUNCTIONS[node.value].misuse(node)
    if node.kind in ("dot", "interaction"):
        return msg("A dot or a colon cannot be used in arithmetic. To multiply, write I(a * b).")
    if node.kind == "number" and not math.isfinite(float(node.value)):
        return msg("This number is too large. Use a smaller one.")
    return None


def _unknown(name: str) -> FormulaError:
    near = ["log"] if name == "ln" else difflib.get_close_matches(name, FUNCTIONS)
    return FormulaError(
        msg("There is no function {name}.", name=name),
        msg("Did you mean {name}?", name=near[0])
        if near
        else msg("The functions are {names}.", names=", ".join(FUNCTIONS)),
    )


def _refuse(mistake: Message | None, node: Node, text: str) -> None:
    if mistake is not None:
        raise FormulaError(mistake).at(text, node.position)
