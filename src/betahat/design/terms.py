"""How each term is coded into columns, and what those columns are called."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product

from betahat.design.factors import Factor
from betahat.formula.functions import function_of
from betahat.formula.nodes import Node
from betahat.formula.terms import MOST_COLUMNS, Formula, too_wide
from betahat.lazy import cached_property
from betahat.problems import DataError

INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class TermVariable:
    """One variable of a term."""

    variable: Node
    factor: Factor | None = None
    every_level: bool = False  # the reference has a column too, as no other term stands for it

    @property
    def width(self) -> int:
        if self.factor is not None:
            return len(self.factor.levels) - (not self.every_level)
        return function_of(self.variable).width(self.variable)

    def names(self, label: str) -> list[str]:
        if self.factor is not None:
            return [f"{label}[{level}]" for level in self.factor.levels[not self.every_level :]]
        return [label] if self.width == 1 else [f"{label}[{k + 1}]" for k in range(self.width)]


@dataclass(frozen=True)
class CodedTerm:
    parts: tuple[TermVariable, ...]
    start: int  # its first coefficient

    @property
    def variables(self) -> tuple[Node, ...]:
        return tuple(part.variable for part in self.parts)

    @property
    def name(self) -> str:
        return ":".join(variable.label for variable in self.variables)

    @property
    def columns(self) -> tuple[str, ...]:
        """The data columns that the term reads."""
        return tuple(dict.fromkeys(name for node in self.variables for name in node.columns))

    @cached_property
    def coefficients(self) -> range:
        """The places of its coefficients. The first part's levels vary fastest, as in R."""
        return range(self.start, self.start + math.prod(part.width for part in self.parts))

    def names(self, labels: Sequence[str] | None = None) -> list[str]:
        """Name the term's coefficients, with `labels` standing for the variables if given."""
        labels = labels or [variable.label for variable in self.variables]
        each = [part.names(label) for part, label in zip(self.parts, labels, strict=True)]
        return [":".join(reversed(names)) for names in product(*reversed(each))]


def code_terms(
    formula: Formula, factors: Mapping[Node, Factor], *, every_level: bool = False
) -> tuple[CodedTerm, ...]:
    """Use treatment coding: a factor drops its reference if the rest of its term is present."""
    coded: list[CodedTerm] = []
    # The factors of the terms so far, filed under those terms' numeric variables.
    spanned: dict[frozenset[Node], list[frozenset[Node]]] = {}
    if formula.intercept:
        spanned[frozenset()] = [frozenset()]
    start = int(formula.intercept)
    for term in formula.terms:
        own = frozenset(variable for variable in term if variable in factors)
        earlier = spanned.setdefault(frozenset(term) - own, [])
        parts = tuple(
            TermVariable(
                node, factors[node], every_level or not any(own - {node} <= e for e in earlier)
            )
            if node in own
            else TermVariable(node)
            for node in term
        )
        earlier.append(own)
        coded.append(CodedTerm(parts, start))
        start = coded[-1].coefficients.stop
        if start > MOST_COLUMNS + 1:
            raise DataError(too_wide())
    return tuple(coded)


def coefficient_names(terms: tuple[CodedTerm, ...], intercept: bool) -> tuple[str, ...]:
    names = [INTERCEPT] if intercept else []
    plain = [term.names() for term in terms]
    counts = Counter(chain(names, *plain))
    for term, own in zip(terms, plain, strict=True):
        # A column that is itself called "x^2" keeps its backticks beside the real square.
        clashes = any(counts[name] > 1 for name in own)
        names += term.names([variable.text for variable in term.variables]) if clashes else own
    return tuple(names)
