"""From the text of a hypothesis to linear equations in the coefficients, in exact fractions."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from betahat.inference.tests.coefficient_names import CoefficientNames
from betahat.language import Message, msg
from betahat.problems import FormulaError

_MOST_NESTING = 50
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SPACES = re.compile(r"\s*")
_CONSTANT = -1
_SMALLEST, _LARGEST = Fraction(10) ** -300, Fraction(10) ** 300

# Multiples by coefficient, and of the number one under _CONSTANT; none of them is zero.
_Sum = dict[int, Fraction]


@dataclass(frozen=True)
class LinearRestriction:
    weights: dict[int, Fraction]
    target: Fraction


def read_equations(text: str, names: CoefficientNames) -> list[LinearRestriction]:
    """Parse a hypothesis into equations, and drop any that follow from the earlier ones."""
    independent, reduced = [], dict[int, _Sum]()
    for position, difference in _Reader(text, names).equations():
        rest = difference
        while (last := max(rest, default=_CONSTANT)) in reduced:
            rest = _plus(rest, reduced[last], -rest[last] / reduced[last][last])
        if last != _CONSTANT:
            reduced[last] = rest
            weights = {j: weight for j, weight in difference.items() if j != _CONSTANT}
            independent.append(LinearRestriction(weights, -difference.get(_CONSTANT, Fraction())))
        elif rest:
            contradiction = msg("This equation contradicts the earlier ones. Remove one of them.")
            raise FormulaError(contradiction).at(text, position)
    return independent


def _plus(a: _Sum, b: _Sum, multiple: Fraction | int = 1) -> _Sum:
    total = a | {j: a.get(j, 0) + multiple * weight for j, weight in b.items()}
    return {j: weight for j, weight in total.items() if weight}


def _is_constant(value: _Sum) -> bool:
    return value.keys() <= {_CONSTANT}


class _Reader:
    """A recursive-descent parser. It has no tokeniser, since a name may hold any sign."""

    def __init__(self, text: str, names: CoefficientNames) -> None:
        self.text, self.names, self.position, self.depth = text, names, 0, 0

    def equations(self) -> Iterator[tuple[int, _Sum]]:
        """Yield where each equation starts, and the sum that it sets to zero."""
        yield from self._chain()
        while self._take(",", ";"):
            yield from self._chain()
        if self._next():
            raise self._unexpected()

    def _chain(self) -> Iterator[tuple[int, _Sum]]:
        self._next()
        start, sides = self.position, [self._sum()]
        while self._take("==", "="):
            sides.append(self._sum())
        if self._next() not in ("", ",", ";"):
            raise self._unexpected()
        *firsts, last = sides if len(sides) > 1 else [*sides, {}]
        for side in firsts:
            difference = _plus(last, side, -1) if _is_constant(side) else _plus(side, last, -1)
            if _is_constant(difference):
                raise self._error(msg("No coefficient is left in this equation. Name one."), start)
            if not all(_SMALLEST < abs(weight) < _LARGEST for weight in difference.values()):
                raise self._error(msg("A number here is too large or too small to use."), start)
            yield start, difference

    def _sum(self) -> _Sum:
        total = self._product()
        while sign := self._take("+", "-", "−"):
            total = _plus(total, self._product(), 1 if sign == "+" else -1)
        return total

    def _product(self) -> _Sum:
        value = self._signed()
        while True:
            following, start = self._next(), self.position
            # A number may stand straight before what it multiplies: 2 age.
            implied = _is_constant(value) and (following.isalpha() or following in ("`", "("))
            sign = self._take("*", "×", "·", "/") or ("*" if implied else "")
            if not sign:
                return value
            value = self._times(value, sign, self._signed(), start)

    def _times(self, left: _Sum, sign: str, right: _Sum, position: int) -> _Sum:
        if sign == "/" and not right:
            raise self._error(msg("This divides by zero."), position)
        if _is_constant(right):
            number = right.get(_CONSTANT, Fraction())
            return _plus({}, left, 1 / number if sign == "/" else number)
        if _is_constant(left) and sign != "/":
            return _plus({}, right, left.get(_CONSTANT, 0))
        nonlinear = msg(
            "A hypothesis must be linear, so coefficients cannot be multiplied or divided by "
            "each other. The coefficient of a product is written a:b."
        )
        raise self._error(nonlinear, position)

    def _signed(self) -> _Sum:
        multiple = 1
        while sign := self._take("+", "-", "−"):
            multiple *= 1 if sign == "+" else -1
        return _plus({}, self._atom(), multiple)

    def _atom(self) -> _Sum:
        start = self.position
        found, number = self.names.match(self.text, start), _NUMBER.match(self.text, start)
        if number and (found is None or not self.text[number.end() : found[1]].strip()):
            return self._number(number, is_name=found is not None)
        if found is not None:
            self.position = found[1]
            return {found[0]: Fraction(1)}
        if self.names.looks_like_one(self.text, start):
            raise FormulaError(*self.names.unknown(self.text, start)).at(self.text, start)
        if not self._take("("):
            raise self._unexpected()
        self.depth += 1
        if self.depth > _MOST_NESTING:
            raise self._error(msg("There are too many brackets here. Simplify it."), start)
        inner = self._sum()
        if not self._take(")"):
            unclosed = msg("A bracket is never closed. Add the closing one.")
            raise self._error(unclosed, start)
        self.depth -= 1
        return inner

    def _number(self, number: re.Match[str], *, is_name: bool) -> _Sum:
        value, self.position = float(number[0]), number.end()
        if is_name:
            ambiguous = msg(
                "{name} is both a number and a coefficient. Put the coefficient in backticks, "
                "or write the number as {name}e0.",
                name=number[0],
            )
            raise self._error(ambiguous, number.start())
        if re.match(r",[0-9]", self.text[self.position : self.position + 2]):
            comma = msg(
                "Write decimals with a point, and put a space after a comma between equations."
            )
            raise self._error(comma, self.position)
        if not math.isfinite(value):
            raise self._error(msg("This number is too large. Use a smaller one."), number.start())
        return {_CONSTANT: Fraction(repr(value))} if value else {}

    def _next(self) -> str:
        spaces = _SPACES.match(self.text, self.position)
        self.position = spaces.end() if spaces else self.position
        return self.text[self.position : self.position + 1]

    def _take(self, *signs: str) -> str:
        self._next()
        sign = next((sign for sign in signs if self.text.startswith(sign, self.position)), "")
        self.position += len(sign)
        return sign

    def _unexpected(self) -> FormulaError:
        found = self._next()
        return FormulaError(
            msg("The hypothesis cannot have {text} here.", text=found)
            if found
            else msg("The hypothesis ends where a coefficient or a number should follow."),
            msg("Write equations in the coefficients, as in a = b, 2 * c = 1."),
        ).at(self.text, self.position)

    def _error(self, message: Message, position: int) -> FormulaError:
        return FormulaError(message).at(self.text, position)
