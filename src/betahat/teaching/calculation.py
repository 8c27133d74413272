"""One line of working: the numbers put in, with as many digits as redoing the line takes.

The result is always the engine's own. The line is evaluated only to choose those digits.
"""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from betahat.language import ENGLISH, Number
from betahat.model import distributions
from betahat.teaching.exact import Objects, inverse

DIGITS, MOST_DIGITS = 6, 15
_IN_FULL = 10  # a figure that ends within this many digits is put in unrounded
_LONGEST_FRACTION = 10**12
_WIDE = Context(prec=60)
_EXACT = Decimal("1e-40")


class Expression:
    """Arithmetic to be written out. A plain number as an operand becomes a `Given`."""

    def __add__(self, other: Any) -> "Operation":
        return apply("+", self, other)

    def __sub__(self, other: Any) -> "Operation":
        return apply("−", self, other)

    def __mul__(self, other: Any) -> "Operation":
        return apply("×", self, other)

    def __truediv__(self, other: Any) -> "Operation":
        return apply("/", self, other)

    def __matmul__(self, other: Any) -> "Operation":
        return apply("@", self, other)


@dataclass(frozen=True, eq=False)
class Given(Expression):
    value: Any  # a float or a fraction, or a matrix of them
    digits: int = DIGITS
    in_full: bool = True

    def shown(self, entry: float | Fraction) -> Number | Fraction:
        if isinstance(entry, Fraction) and _is_short(entry):
            return entry
        return self.rounded(float(entry))

    def rounded(self, value: float) -> Number:
        if not self.in_full and abs(value) >= 1000 * 10**self.digits:
            # A whole part is written out, and a very long one would claim too many digits.
            value = float(f"{value:.{self.digits}g}")
        ends = self.in_full and float(f"{value:.{_IN_FULL}g}") == value
        return Number(value, f"{max(self.digits, _IN_FULL) if ends else self.digits}g")


@dataclass(frozen=True, eq=False)
class Operation(Expression):
    sign: str  # a key of _OPERATIONS
    parts: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Calculation:
    working: Expression
    result: Given
    carried: int  # the digits of the figures put in
    redoable: bool = True  # not so where more than MOST_DIGITS would be needed


def apply(sign: str, *parts: Any) -> Operation:
    return Operation(sign, tuple(p if isinstance(p, Expression) else Given(p) for p in parts))


def total(terms: Iterable[Any]) -> Operation:
    return apply("+", *terms)


def root(inner: Any) -> Operation:
    return apply("√", inner)


def square(inner: Any) -> Operation:
    return apply("²", inner)


def calculate(working: Expression, value: Any, digits: int = DIGITS) -> Calculation:
    """The line with the fewest digits in its figures that give `value` as it is shown."""
    decimal = np.asarray(value, float)[()]
    # One digit more settles a tie. Fewer are a last resort, where most of the digits cancel.
    results = [
        Given(decimal, shown, False) for shown in (digits, digits + 1, digits - 1, digits - 2)
    ]
    if all(isinstance(entry, Fraction) and _is_short(entry) for entry in np.ravel(value)):
        results.insert(0, Given(value, digits, False))
    for result in results:
        for carried in range(DIGITS, MOST_DIGITS + 1):
            line = _carrying(working, carried)
            if _gives(line, result):
                return Calculation(line, result, carried)
    return Calculation(working, Given(decimal, digits, False), DIGITS, redoable=False)


def _is_short(fraction: Fraction) -> bool:
    return max(abs(fraction.numerator), fraction.denominator) < _LONGEST_FRACTION


def _carrying(expression: Expression, digits: int) -> Expression:
    if isinstance(expression, Operation):
        return replace(expression, parts=tuple(_carrying(p, digits) for p in expression.parts))
    assert isinstance(expression, Given)
    return replace(expression, digits=digits)


def _gives(line: Expression, result: Given) -> bool:
    with localcontext(_WIDE):
        try:
            redone, wanted = np.ravel(_redo(line)), np.ravel(_redo(result))
        except ArithmeticError:
            return False
        scale = max(map(abs, wanted))
        if isinstance(np.ravel(result.value)[0], Fraction):
            return bool(max(map(abs, redone - wanted)) <= _EXACT * (scale or 1))
        # A zero has no digits of its own, so it is judged by its neighbours', or by decimals.
        nothing = min(scale or 1, 1) * Decimal(10) ** -result.digits / 2
        return all(
            _read(result.shown(float(own))) == want if want else abs(own) < nothing
            for own, want in zip(redone, wanted, strict=True)
        )


def _read(shown: Number | Fraction) -> Decimal:
    if isinstance(shown, Fraction):
        return Decimal(shown.numerator) / shown.denominator
    return Decimal(ENGLISH.say(shown))


def _redo(expression: Expression) -> Any:
    if isinstance(expression, Operation):
        return _OPERATIONS[expression.sign](*map(_redo, expression.parts))
    assert isinstance(expression, Given)
    return np.frompyfunc(lambda entry: _read(expression.shown(entry)), 1, 1)(expression.value)


def _in_turn(operation: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *parts: reduce(operation, parts)


def _product(*matrices: Objects) -> Any:
    product = reduce(operator.matmul, matrices)
    return product.item() if product.size == 1 else product


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": _in_turn(operator.add),
    "−": _in_turn(operator.sub),
    "×": _in_turn(operator.mul),
    "/": operator.truediv,
    "@": _product,
    "²": lambda inner: inner * inner,
    "√": Decimal.sqrt,
    "⁻¹": inverse,
    "t tails": lambda t, df: Decimal(float(distributions.t_p_value(np.array(float(t)), float(df)))),
    "F tail": lambda *figures: Decimal(distributions.FTest(*map(float, figures)).p_value),
}
