"""A line of working as an equation: the formula, the numbers put in, and the result."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from betahat.document.blocks import Block, Equation, Paragraph
from betahat.document.maths import (
    Fenced,
    Maths,
    Matrix,
    Operator,
    Ratio,
    Root,
    Script,
    Symbol,
    Under,
    row,
)
from betahat.document.steps.notation import TWO, Notation, inverted, joined, squared
from betahat.language import Number, Text, msg
from betahat.teaching.calculation import (
    DIGITS,
    MOST_DIGITS,
    Calculation,
    Expression,
    Given,
    Operation,
    calculate,
)
from betahat.teaching.working import MOST_COLUMNS

MOST_ROWS = 12
_WHEN_ELIDED = 4


def says(*sentences: Text) -> Paragraph:
    return Paragraph(sentences)


def states(*items: Maths | str) -> Equation:
    return Equation(row(*items))


def line(
    formula: Sequence[Maths], working: Expression | None, value: Any, digits: int = DIGITS
) -> Iterator[Block]:
    """Yield `formula` (the name and what it equals), any `working`, and the result."""
    if working is None:
        yield Equation(joined("=", [*formula, *_result(Given(value, digits, False))]))
        return
    done = calculate(working, value, digits)
    put_in = [written(done.working)] if done.redoable else []
    yield from outcome([*formula, *put_in], done)


def outcome(formula: Sequence[Maths], done: Calculation) -> Iterator[Block]:
    yield Equation(joined("=", [*formula, *_result(done.result)]))
    if not done.redoable:
        reason = msg(
            "A calculator cannot redo this line: that would take more than {limit} digits.",
            limit=MOST_DIGITS,
        )
        yield Paragraph([reason], minor=True)


def _result(result: Given) -> list[Maths]:
    """Write the result, and after a fraction its decimal."""
    entries = np.ravel(result.value)
    decimal = written(Given(np.asarray(result.value, float)[()], result.digits, False))
    exact = written(result)
    is_wide = np.ndim(result.value) == 2 and np.shape(result.value)[1] > 1
    is_whole = all(not isinstance(entry, Fraction) or entry.denominator == 1 for entry in entries)
    return [exact] if is_wide or is_whole or exact == decimal else [exact, decimal]


def figure(value: Any) -> Number:
    return Given(value, in_full=False).rounded(float(value))


def written(expression: Expression) -> Maths:
    if isinstance(expression, Given):
        if np.ndim(expression.value):
            return _matrix(expression)
        return _entry(expression.shown(expression.value))
    assert isinstance(expression, Operation)
    sign, parts = expression.sign, expression.parts
    match sign:
        case "/":
            return Ratio(*map(written, parts))
        case "√":
            return Root(written(parts[0]))
        case "²":
            base = written(parts[0])
            loose = _is_negative(parts[0]) or isinstance(base, Ratio)
            return squared(Fenced(base) if loose else base)
        case "⁻¹":
            return inverted(written(parts[0]))
        case "@":
            return row(*map(written, parts))
        case "t tails":
            return row(TWO, "×", _tail("t", *parts))
        case "F tail":
            return _tail("F", *parts)
    return joined(sign, [_operand(sign, part, first=not at) for at, part in enumerate(parts)])


def _tail(letter: str, statistic: Expression, *df: Expression) -> Maths:
    variable = Script(Symbol(letter), joined(";", list(map(written, df))))
    return row(Symbol("P"), Fenced(row(variable, ">", written(statistic))))


def _operand(sign: str, part: Expression, *, first: bool) -> Maths:
    is_sum = isinstance(part, Operation) and part.sign in ("+", "−")
    loose = is_sum and (sign == "×" or (sign == "−" and not first))
    return Fenced(written(part)) if loose or (not first and _is_negative(part)) else written(part)


def _is_negative(part: Expression) -> bool:
    """Whether it is written with a minus in front."""
    if isinstance(part, Operation):
        return part.sign == "×" and _is_negative(part.parts[0])
    return isinstance(part, Given) and not np.ndim(part.value) and bool(part.value < 0)


def _entry(shown: Number | Fraction) -> Maths:
    if isinstance(shown, Number):
        return shown
    if shown.denominator == 1:
        return Number(shown.numerator)
    ratio = Ratio(Number(abs(shown.numerator)), Number(shown.denominator))
    return row("−", ratio) if shown < 0 else ratio


def _matrix(given: Given, *, more_rows: bool = False) -> Matrix:
    height, width = given.value.shape
    wide = width > MOST_COLUMNS
    tall = more_rows or height > MOST_ROWS or (wide and height == width)
    corner = given.value[: _WHEN_ELIDED if tall else None, : _WHEN_ELIDED if wide else None]
    rows = [[*(_entry(given.shown(v)) for v in own), *[Operator("⋯")] * wide] for own in corner]
    dots: list[Maths] = [*[Operator("⋮")] * corner.shape[1], *[Operator("⋱")] * wide]
    return Matrix([*rows, dots] if tall else rows)


def data_matrix(values: Any, *, more_rows: bool = False, digits: int = DIGITS) -> Matrix:
    """Write the values as a matrix, and a vector as a column."""
    return _matrix(Given(np.reshape(values, (len(values), -1)), digits), more_rows=more_rows)


def linear(
    notation: Notation, places: Sequence[int], values: Any, errors: Any = None
) -> list[Maths | str]:
    """b₀ + b₁x₁ + …, with any standard errors in brackets below."""
    items: list[Maths | str] = []
    for at, place in enumerate(places[:MOST_COLUMNS]):
        value = float(values[at])
        size: Maths = figure(abs(value) if at else value)
        items += ["−" if value < 0 else "+"] * bool(at)
        items.append(size if errors is None else Under(size, Fenced(figure(errors[at]))))
        items += [] if notation.is_intercept(place) else [notation.x(place)]
    return [*items, "+", "…"] if len(places) > MOST_COLUMNS else items
