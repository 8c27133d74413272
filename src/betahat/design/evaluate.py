"""The values of a numeric expression for a batch of rows."""

import operator
from collections.abc import Mapping

import numpy as np

from betahat.engine.decimals import Decimals
from betahat.engine.paired import Paired
from betahat.formula.functions import function_of
from betahat.formula.nodes import Node, whole_number
from betahat.language import msg
from betahat.problems import DataError
from betahat.table.base import Batch, numbers

MOST_EXACT_POWER = 64
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class Evaluator:
    """Evaluates expressions: arithmetic in two parts, and functions such as log in float64."""

    def __init__(
        self, batch: Batch, learned: Mapping[str, object], decimals: Mapping[str, Decimals]
    ) -> None:
        self.batch, self.learned, self.decimals = batch, learned, decimals
        self._known: dict[Node, Paired] = {}

    def columns(self, variable: Node) -> list[Paired]:
        if function_of(variable).is_basis:
            return self._call(variable, self.value(variable.parts[0]))
        return [self.value(variable)]

    def value(self, node: Node) -> Paired:
        if node not in self._known:
            if node.kind == "name":
                values, decimals = numbers(self.batch, node.value), self.decimals.get(node.value)
                self._known[node] = decimals.restore(values) if decimals else Paired(values)
            else:
                parts = [self.value(part) for part in node.parts]
                with np.errstate(all="ignore"):
                    self._known[node] = self._apply(node, parts)
                self.check(node.label, self._known[node], node)
        return self._known[node]

    def _apply(self, node: Node, parts: list[Paired]) -> Paired:
        match node.kind:
            case "number":
                values = np.full(len(self.batch), float(node.value))
                return Decimals.of(values[:1]).restore(values)
            case "negation":
                return -parts[0]
            case "power":
                exponent = whole_number(node.parts[1])
                if exponent and exponent <= MOST_EXACT_POWER:
                    return parts[0] ** exponent
                return Paired(parts[0].high ** parts[1].high)
            case "call":
                return self._call(node, parts[0])[0]
        result = parts[0]
        for sign, part in zip(node.value, parts[1:], strict=True):
            result = _OPERATORS[sign](result, part)
        return result

    def _call(self, node: Node, x: Paired) -> list[Paired]:
        return function_of(node).values(x, self.learned.get(node.text))

    def check(self, label: str, values: Paired, node: Node | None = None) -> None:
        """Refuse a result that is not a number: leaving its row out would be a silent choice."""
        bad = ~np.isfinite(values.high)
        if not bad.any():
            return
        first = int(np.argmax(bad))
        row = int(self.batch.rows[first])
        if node is not None and node.kind == "call":
            inner = node.parts[0]
            value = float(self.value(inner).high[first])
            if remedy := function_of(node).remedy(inner, value):
                cause = msg(
                    "{term} cannot be taken in {row:row}, where {column} is {value:data}.",
                    term=label,
                    row=row,
                    column=inner.label,
                    value=value,
                )
                raise DataError(cause, remedy)
        raise DataError(
            msg(
                "{term} is infinite or undefined in {row:row}. Correct that row, or change the "
                "term or its units.",
                term=label,
                row=row,
            )
        )
