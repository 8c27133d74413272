"""The expressions of COMPUTE, IF and SELECT IF: parsed here, and never run as Python."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from betahat.language import msg
from betahat.spss.data import operators
from betahat.spss.data.dataset import CaseValues, Dataset, is_text
from betahat.spss.data.operators import FUNCTIONS, MANY, SUMMARIES, CellFunction
from betahat.spss.syntax.statements import SyntaxFileError
from betahat.spss.syntax.tokens import Names, Tokens, Value, expand

CaseFunction = Callable[[Dataset], CaseValues]
_Arguments = Callable[[Dataset], list[CaseValues]]

CASE_NUMBER = "$CASENUM"
_DEEPEST = 40
# These look at a variable itself, where everything else sees its user-missing codes as missing.
_OF_A_VARIABLE: dict[str, Callable[[Dataset, str], CaseValues]] = {
    "VALUE": Dataset.raw,
    "MISSING": lambda data, name: data.is_missing(name).astype(float),
    "SYSMIS": lambda data, name: np.isnan(data.numbers(name, codes=True)).astype(float),
}


class Parser:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens, self._depth = tokens, 0
        self.looks_back: list[str] = []  # what it reads of earlier cases: by LAG, or their count

    def expression(self) -> CaseFunction:
        return self._nested(lambda: self._chain(operators.OR, self._conjunction))

    def _nested(self, parse: Callable[[], CaseFunction]) -> CaseFunction:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise self.tokens.fault(
                msg("The expression is nested more than {limit} deep. Split it.", limit=_DEEPEST)
            )
        parsed = parse()
        self._depth -= 1
        return parsed

    def _chain(
        self, signs: Mapping[str, CellFunction], part: Callable[[], CaseFunction]
    ) -> CaseFunction:
        """Parse operators of one precedence from left to right, as SPSS does even for **."""
        first, rest = part(), []
        while sign := self.tokens.take(*signs):
            rest.append((signs[sign], part()))

        def evaluate(data: Dataset) -> CaseValues:
            result = first(data)
            for operation, operand in rest:
                result = operation(result, operand(data))
            return result

        return evaluate if rest else first

    def _conjunction(self) -> CaseFunction:
        return self._chain(operators.AND, self._negation)

    def _negation(self) -> CaseFunction:
        if self.tokens.take("NOT", "~", "¬"):
            operand = self._nested(self._negation)
            return lambda data: 1 - operators.truth(operand(data))
        return self._chain(operators.RELATIONS, lambda: self._chain(operators.SUMS, self._product))

    def _product(self) -> CaseFunction:
        return self._chain(operators.PRODUCTS, lambda: self._signed(self._power))

    def _power(self) -> CaseFunction:
        return self._chain(operators.POWERS, lambda: self._signed(self._atom))

    def _signed(self, part: Callable[[], CaseFunction]) -> CaseFunction:
        sign = self.tokens.take("-", "+")
        if sign is None:
            return part()
        operand = self._nested(lambda: self._signed(part))
        return lambda data: operators.SUMS[sign](np.zeros(len(data)), operand(data))

    def _atom(self) -> CaseFunction:
        tokens = self.tokens
        if tokens.take("("):
            inner = self.expression()
            tokens.expect(")")
            return inner
        if tokens.peek().kind in ("number", "string"):
            return partial(constant, tokens.value())
        if tokens.take("$SYSMIS"):
            return partial(constant, np.nan)
        if tokens.take(CASE_NUMBER):
            self.looks_back.append(CASE_NUMBER)
            return lambda data: np.arange(1.0, len(data) + 1)
        name = tokens.name()
        if not tokens.take("("):
            return partial(valid, name)
        call = self._call(name)
        tokens.expect(")")
        return call

    def _call(self, typed: str) -> CaseFunction:
        tokens = self.tokens
        stem, _, fewest = re.split(r"(\.(?=[0-9]{1,6}$)|$)", typed, maxsplit=1)
        name = expand(stem, {*FUNCTIONS, *SUMMARIES, *_OF_A_VARIABLE, "LAG"})
        if name is None or (fewest and name not in SUMMARIES):
            raise tokens.fault(msg("The function {name} is not supported.", name=typed))
        if name == "LAG":
            return self._lag()
        if name == "VALUE" or (
            name in _OF_A_VARIABLE and tokens.at_name and tokens.peek(1).text == ")"
        ):
            variable = tokens.name()
            return lambda data: _OF_A_VARIABLE[name](data, variable)
        if name in SUMMARIES:
            summary, least = SUMMARIES[name]
            function = operators.across(summary, max(least, int(fewest or 0)))
            counts = range(1, MANY)
        else:
            function, counts = FUNCTIONS[name]
        arguments = [self._argument()]
        while tokens.take(","):
            arguments.append(self._argument())

        def evaluate(data: Dataset) -> CaseValues:
            values = [cells for argument in arguments for cells in argument(data)]
            if len(values) not in counts:
                raise SyntaxFileError(
                    msg("{name} is given the wrong number of arguments.", name=name)
                )
            return function(*values)

        return evaluate

    def _argument(self) -> _Arguments:
        tokens = self.tokens
        if tokens.peek(1).text.upper() != "TO":
            single = self.expression()
            return lambda data: [single(data)]
        first, _, last = tokens.name(), tokens.next(), tokens.name()
        return lambda data: [valid(name, data) for name in data.listed(Names(((first, last),)))]

    def _lag(self) -> CaseFunction:
        name = self.tokens.name()
        distance = self.tokens.number() if self.tokens.take(",") else 1
        if distance < 1 or distance % 1:
            raise self.tokens.fault(msg("LAG goes back a whole number of cases, 1 or more."))
        self.looks_back.append(name)

        def evaluate(data: Dataset) -> CaseValues:
            values = valid(name, data)
            start = np.full(int(min(distance, len(data))), "" if is_text(values) else np.nan)
            return np.concatenate([start, values])[: len(data)]

        return evaluate


def constant(value: Value, data: Dataset) -> CaseValues:
    return np.full(len(data), value)


def valid(name: str, data: Dataset) -> CaseValues:
    """Return a variable as an expression sees it: user-missing numbers are NaN, but text stays."""
    return data.raw(name) if is_text(data[name].cells()) else data.numbers(name)
