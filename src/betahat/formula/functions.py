"""The functions of the formula language. Everything about one is in its entry of `FUNCTIONS`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from betahat.arrays import Floats
from betahat.engine.paired import Paired
from betahat.formula.nodes import Node, whole_number
from betahat.formula.polynomials import Moment, Recurrence
from betahat.language import Message, msg
from betahat.problems import DataError

MOST_DEGREE = 25

# Makes one pass: it maps the argument's values and the rows' frequencies, and merges the results.
OverRows = Callable[[Callable[[Floats, Floats | None], Any], Callable[[Any, Any], Any]], Any]


class BackTransform(NamedTuple):
    """The inverse of a response's transform. Smearing averages `smear` of the residuals."""

    median: Callable[[Floats], Floats]
    smear: Callable[[Floats], Floats]
    mean: Callable[[Floats, float], Floats]


class Function:
    """A function of one numeric argument. Each kind of function overrides what sets it apart."""

    is_linear = False  # it is a·x + b
    is_basis = False  # it gives several columns, so it can only be a variable of a term
    learns = False  # it keeps state from the fitted rows
    log_base: float | None = None  # a response of this kind changes by percentages
    back_transform: BackTransform | None = None

    def misuse(self, call: Node) -> Message | None:
        """Return what is wrong with the call's arguments, if anything is."""
        if len(call.parts) == 1 and call.parts[0].kind not in ("keyword", "string"):
            return None
        return msg("{name} takes one numeric argument, as in {name}(x).", name=call.value)

    def width(self, call: Node) -> int:
        return 1

    def degree(self, call: Node) -> float:
        """Return the degree in the argument, or infinity if the function is no polynomial."""
        return self.width(call) if self.is_linear or self.is_basis else math.inf

    def learn(self, call: Node, over_rows: OverRows) -> Any:
        """Return the state that `values` and `slopes` need."""

    def values(self, x: Paired, learnt: Any) -> list[Paired]:
        return [x]

    def slopes(self, x: Paired, learnt: Any) -> list[Paired]:
        """Differentiate each column by the argument."""
        return [Paired(np.ones_like(x.high))]

    def remedy(self, argument: Node, value: float) -> Message | None:
        """Return what to do about a value for which the function is undefined."""
        return None

    def step(self, argument: str) -> tuple[Message, float] | None:
        """Return a change of the argument that a reader can picture, and its size in the model."""
        return None


class _Linear(Function):
    is_linear = True


@dataclass
class _Curve(Function):
    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    back_transform: BackTransform | None = None

    def values(self, x: Paired, learnt: Any) -> list[Paired]:
        return [Paired(self.value(x.high))]

    def slopes(self, x: Paired, learnt: Any) -> list[Paired]:
        return [Paired(self.slope(x.high))]

    def remedy(self, argument: Node, value: float) -> Message | None:
        if value > 0:
            return None
        return msg("Correct or remove such rows, or leave the variable untransformed.")


class _Absolute(_Curve):
    def values(self, x: Paired, learnt: Any) -> list[Paired]:
        return [x * Paired(np.sign(x.high))]


class _Logarithm(_Curve):
    def __init__(self, value: Callable[[Floats], Floats], base: float) -> None:
        rate = math.log(base)
        undo = BackTransform(
            lambda z: np.exp(rate * z),
            lambda residual: np.exp(rate * residual),
            lambda z, smearing: np.exp(rate * z) * smearing,
        )
        super().__init__(value, lambda x: 1 / (x * rate), undo)
        self.log_base: float = base

    def remedy(self, argument: Node, value: float) -> Message | None:
        if value < 0:
            return super().remedy(argument, value)
        return msg(
            "A logarithm needs positive values. Use log1p({column}) to allow zeros, or remove "
            "such rows yourself.",
            column=argument.text,
        )

    def step(self, argument: str) -> tuple[Message, float]:
        return msg("each time {name} doubles", name=argument), math.log(2, self.log_base)


class _Centre(_Linear):
    learns = True

    def learn(self, call: Node, over_rows: OverRows) -> Recurrence:
        return _recurrence(call, 0, over_rows)

    def values(self, x: Paired, learnt: Recurrence) -> list[Paired]:
        return [x - Paired(np.array(learnt.centres[0]))]


class _Scale(_Centre):
    def learn(self, call: Node, over_rows: OverRows) -> Recurrence:
        return _recurrence(call, 1, over_rows)

    def values(self, x: Paired, learnt: Recurrence) -> list[Paired]:
        return [super().values(x, learnt)[0] / Paired(np.array(learnt.deviation))]

    def slopes(self, x: Paired, learnt: Recurrence) -> list[Paired]:
        return [Paired(np.ones_like(x.high)) / Paired(np.array(learnt.deviation))]

    def step(self, argument: str) -> tuple[Message, float]:
        return msg("for each standard deviation more of {name}", name=argument), 1


class _Polynomials(Function):
    is_basis = learns = True

    def misuse(self, call: Node) -> Message | None:
        if len(call.parts) == 2 and 1 <= self.width(call) <= MOST_DEGREE:
            return None
        return msg(
            "poly takes a variable and a whole degree from 1 to {limit}, as in poly(x, 2). "
            "For plain powers write x + x^2.",
            limit=MOST_DEGREE,
        )

    def width(self, call: Node) -> int:
        degree = call.parts[1]
        named = degree.kind == "keyword" and degree.value == "degree"
        return whole_number(degree.parts[0] if named else degree) or 0

    def learn(self, call: Node, over_rows: OverRows) -> Recurrence:
        return _recurrence(call, self.width(call), over_rows)

    def values(self, x: Paired, learnt: Recurrence) -> list[Paired]:
        return list(map(Paired, learnt.polynomials(x.high)))

    def slopes(self, x: Paired, learnt: Recurrence) -> list[Paired]:
        return list(map(Paired, learnt.slopes(x.high)))


def _recurrence(call: Node, highest: int, over_rows: OverRows) -> Recurrence:
    recurrence = Recurrence()
    for degree in range(highest + 1):
        moment = over_rows(recurrence.measure, Moment.merge)
        if degree and moment.norm <= (1e-9 * recurrence.norms[1] if degree > 1 else 0):
            raise DataError(
                msg(
                    "{term} needs more than {count} different values of {column}. Use a lower "
                    "degree, or leave the variable out.",
                    term=call.label,
                    count=degree,
                    column=call.parts[0].label,
                )
            )
        recurrence = recurrence.extended(moment)
    return recurrence


class _Factor(Function):
    """Marks a column as a factor, whose columns come from its levels."""

    is_basis = True

    def misuse(self, call: Node) -> Message | None:
        column, *rest = call.parts
        reference_only = all(
            part.kind == "keyword"
            and part.value == "ref"
            and part.parts[0].kind in ("string", "number", "negation")
            and not part.columns
            for part in rest
        )
        if column.kind == "name" and len(rest) <= 1 and reference_only:
            return None
        return msg(
            '{name} takes a column and, optionally, its reference level: {name}(g, ref="a").',
            name=call.value,
        )


def _squared(z: Floats) -> Floats:
    return np.square(np.maximum(z, 0))


FUNCTIONS: dict[str, Function] = {
    "log": _Logarithm(np.log, math.e),
    "log2": _Logarithm(np.log2, 2),
    "log10": _Logarithm(np.log10, 10),
    "log1p": _Curve(
        np.log1p,
        lambda x: 1 / (1 + x),
        BackTransform(np.expm1, np.exp, lambda z, smearing: np.exp(z) * smearing - 1),
    ),
    "exp": _Curve(np.exp, np.exp),
    "sqrt": _Curve(
        np.sqrt,
        lambda x: 0.5 / np.sqrt(x),
        BackTransform(_squared, np.square, lambda z, smearing: _squared(z) + smearing),
    ),
    "abs": _Absolute(np.abs, lambda x: x / np.abs(x)),
    "center": _Centre(),
    "scale": _Scale(),
    "poly": _Polynomials(),
    "I": _Linear(),
    "C": _Factor(),
    "factor": _Factor(),
}
_NO_CALL = Function()


def function_of(node: Node) -> Function:
    """Return the function that a node calls. Any other node has no function's properties."""
    return FUNCTIONS[node.value] if node.kind == "call" else _NO_CALL


def reference_of(factor: Node) -> str | None:
    """Return the reference level asked for with ref=, if any."""
    if not factor.is_factor_call or len(factor.parts) < 2:
        return None
    level = factor.parts[1].parts[0]
    return level.value if level.kind == "string" else level.label
