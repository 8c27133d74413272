"""COMPUTE, IF, DO IF, SELECT IF and RECODE."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from betahat.arrays import Mask
from betahat.language import msg
from betahat.spss.data.dataset import Dataset, MissingRanges, new_names, within
from betahat.spss.data.expressions import CaseFunction, Parser, constant
from betahat.spss.data.operators import truth
from betahat.spss.data.pending import Pass, Transformation
from betahat.spss.session import Session, Step
from betahat.spss.syntax.statements import SyntaxFileError
from betahat.spss.syntax.tokens import Names, Tokens, Value

_ALWAYS: CaseFunction = partial(constant, 1.0)


def _queue(
    parser: Parser, apply: Callable[[Pass], Pass], *sets: str, selects: bool = False
) -> Step:
    step = Transformation(parser.tokens.statement.line, apply, sets, parser.looks_back, selects)
    return lambda session: session.queued(step)


def compute(tokens: Tokens) -> Step:
    return _assignment(Parser(tokens), _ALWAYS)


def compute_if(tokens: Tokens) -> Step:
    parser = Parser(tokens)
    return _assignment(parser, parser.expression())


def _assignment(parser: Parser, condition: CaseFunction) -> Step:
    target = parser.tokens.name()
    parser.tokens.expect("=")
    value = parser.expression()

    def apply(state: Pass) -> Pass:
        data = state.data
        where = state.active & (truth(condition(data)) == 1)
        return state.with_data(data.assigned(target, value(data)[where], where))

    return _queue(parser, apply, target)


def select_if(tokens: Tokens) -> Step:
    parser = Parser(tokens)
    condition = parser.expression()

    def apply(state: Pass) -> Pass:
        return state.keeping(~state.active | (truth(condition(state.data)) == 1))

    return _queue(parser, apply, selects=True)


def branch(tokens: Tokens, *, first: bool = False, last: bool = False) -> Step:
    """Parse DO IF, ELSE IF or ELSE. A case whose condition is missing skips later branches too."""
    parser = Parser(tokens)
    condition = _ALWAYS if last else parser.expression()

    def apply(state: Pass) -> Pass:
        outer = state.branches if first else state.branches[:-1]
        left = state.active if first else state.branches[-1][1]
        holds = truth(condition(state.data))
        return Pass(state.data, (*outer, (left & (holds == 1), left & (holds == 0))))

    return _queue(parser, apply)


def end_if(tokens: Tokens) -> Step:
    return _queue(Parser(tokens), lambda state: Pass(state.data, state.branches[:-1]))


@dataclass(frozen=True)
class _Rule:
    intervals: MissingRanges
    keywords: frozenset[str]
    result: Value | None  # None stands for COPY

    def matches(self, data: Dataset, name: str) -> Mask:
        """Mark the cases that the rule matches. A range includes the user-missing codes in it."""
        found = within(data.raw(name), self.intervals) | ("ELSE" in self.keywords)
        if "MISSING" in self.keywords:
            found |= data.is_missing(name)
        if "SYSMIS" in self.keywords:
            found |= np.isnan(data.numbers(name, codes=True))
        return found


def recode(tokens: Tokens) -> Step:
    groups: list[tuple[Names, list[_Rule], Names | None]] = []
    while not groups or tokens.take("/"):
        names, rules = tokens.names(), [_rule(tokens)]
        while tokens.at("("):
            rules.append(_rule(tokens))
        groups.append((names, rules, tokens.names() if tokens.keyword("INTO") else None))

    def run(session: Session) -> Session:
        for names, rules, into in groups:
            sources = session.data.listed(names)
            targets = sources if into is None else _targets(session.data, into, len(sources))
            apply = partial(_recoded, list(zip(sources, targets, strict=True)), rules)
            session = session.queued(Transformation(tokens.statement.line, apply, targets))
        return session

    return run


def _rule(tokens: Tokens) -> _Rule:
    tokens.expect("(")
    intervals, keywords = [], set()
    for _ in tokens.until("="):
        if keyword := tokens.keyword("ELSE", "MISSING", "SYSMIS"):
            keywords.add(keyword)
        else:
            intervals.append(tokens.interval())
    tokens.expect("=")
    word = tokens.keyword("COPY", "SYSMIS")
    result = tokens.value() if word is None else None if word == "COPY" else np.nan
    tokens.expect(")")
    return _Rule(tuple(intervals), frozenset(keywords), result)


def _targets(data: Dataset, into: Names, count: int) -> list[str]:
    exist = all(name in data for item in into.items if isinstance(item, tuple) for name in item)
    targets = [
        name
        for item in into.items
        for name in (data.listed if exist and isinstance(item, tuple) else new_names)(
            Names((item,))
        )
    ]
    if len(targets) != count:
        raise SyntaxFileError(msg("INTO needs one variable for each that is recoded."))
    return targets


def _recoded(pairs: list[tuple[str, str]], rules: list[_Rule], state: Pass) -> Pass:
    """Recode each case by the first rule that matches. Where none does, the target is unchanged."""
    data = state.data
    for source, target in pairs:
        before, left = data, state.active
        for rule in rules:
            where = left & rule.matches(before, source)
            new = before.raw(source) if rule.result is None else constant(rule.result, before)
            data, left = data.assigned(target, new[where], where), left & ~where
    return state.with_data(data)
