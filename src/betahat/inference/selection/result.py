"""A selection on a table: its path, the chosen model, and what it is worth on new rows."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from betahat.formula.terms import Formula, Term, read_formula
from betahat.inference.selection.best_subsets import best_subsets, require_few
from betahat.inference.selection.cross_validation import MOST_FOLDS, Validation, cross_validate
from betahat.inference.selection.scope import Scope, Subset
from betahat.inference.selection.stepwise import (
    SelectionPath,
    SelectionRule,
    SelectionStep,
    positions,
    walk,
)
from betahat.inference.submodels import submodel
from betahat.language import msg
from betahat.lazy import cached_property
from betahat.model.estimates import strict
from betahat.model.fit import Fit
from betahat.model.fitting import FitWithRows, fit_table, resolved, schema_for
from betahat.model.sandwich import robust_covariance
from betahat.model.settings import Settings
from betahat.passes.runner import Runner
from betahat.problems import DataError, Finding, UsageError, note, warning
from betahat.table.base import Table
from betahat.table.names import resolve
from betahat.threads import single_threaded_blas


def term_name(term: Term) -> str:
    return ":".join(variable.label for variable in term)


@dataclass(frozen=True, eq=False)
class Selection:
    full: FitWithRows  # with every candidate, and classical errors
    final: FitWithRows
    rule: SelectionRule
    forced: tuple[Term, ...]
    path: SelectionPath
    validation: Validation | None
    folds: int  # as asked for

    @property
    def candidates(self) -> tuple[Term, ...]:
        return self.full.fit.design.formula.terms

    @property
    def has_parts(self) -> bool:
        return any(Scope.of(self.full.fit).parts)

    def figures(self, step: SelectionStep) -> dict[str, float]:
        """Return a step's fit statistics, with R² measured from the full model's baseline."""
        full, (residual, rank) = self.full.fit, step.size
        n, score = full.n, partial(SelectionRule.score, residual=residual, rank=rank, n=full.n)
        # The mean alone explains nothing, rather than a rounding error.
        unexplained = 1.0 if full.design.intercept and rank == 1 else (residual / self._total) ** 2
        constant = n * (math.log(2 * math.pi) + 1) - full.tally.log_weights
        return {
            "n_coefficients": rank,
            "r_squared": 1 - unexplained,
            "adj_r_squared": 1 - unexplained * (n - full.from_mean) / (n - rank),
            "ss_resid": residual * residual,
            "aic": float(score(SelectionRule(criterion="aic"))) + constant + 2,
            "bic": float(score(SelectionRule(criterion="bic"))) + constant + math.log(n),
            "criterion": math.nan if self.rule.criterion == "p" else float(score(self.rule)),
        }

    @cached_property
    def _total(self) -> float:
        full = self.full.fit
        if full.design.intercept:
            return Scope.of(full).size(frozenset()).residual
        if full.from_mean:
            return float(full.sums.moments[1][-1])
        return math.ldexp(full.solution.norms[-1], int(full.solution.exponents[-1]))

    def fits_on_the_way(self) -> list[Fit]:
        """Return the models before the chosen one, except a first one without terms."""
        steps = (self.path.start, *self.path.steps)[:-1]
        return [submodel(self.full.fit, step.terms) for step in steps if step.terms]

    @property
    def apparent_rmse(self) -> float:
        """The root mean squared error on the rows that chose the model."""
        return self.final.fit.solution.residual_norm / math.sqrt(self.final.fit.n)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(self._findings())

    def _findings(self) -> Iterator[Finding]:
        validation, fit = self.validation, self.final.fit
        if len(self.forced) < len(self.candidates):
            yield warning(
                "selection",
                msg(
                    "These terms were chosen by looking at the same rows, so the p-values are too "
                    "small, the intervals too narrow and R² too high. Confirm the model on new "
                    "data."
                ),
            )
        if fit.covariance.robust:
            yield note(
                "selection",
                msg(
                    "The search assumes independent errors of equal variance. Only the chosen "
                    "model has the robust errors."
                ),
            )
        if validation is None and self.folds and not fit.perfect:
            yield warning(
                "small_sample",
                msg(
                    "The selection could not be cross-validated: too few rows remain without a "
                    "fold. Offer fewer terms, or use more --folds."
                ),
            )
        if validation is not None and validation.deficient_folds:
            yield warning(
                "small_sample",
                msg(
                    "In {count} of the {folds} folds a coefficient could not be estimated without "
                    "the rows held out, as when they have all of a level. It was taken as zero, "
                    "which can distort the cross-validated error. Merge rare levels, or try "
                    "another number of --folds.",
                    count=validation.deficient_folds,
                    folds=validation.folds,
                ),
            )

    def to_dict(self) -> dict[str, Any]:
        names = list(map(term_name, self.candidates))
        result: dict[str, Any] = strict(
            {
                "method": self.rule.method,
                "criterion": self.rule.criterion,
                "candidates": names,
                "forced": list(map(term_name, self.forced)),
                "start": self._record(self.path.start),
                "steps": list(map(self._record, self.path.steps)),
                "terms": list(map(term_name, self.path.terms)),
                "cross_validation": self.validation and self.validation.to_dict(names),
            }
        )
        return result

    def _record(self, step: SelectionStep) -> dict[str, Any]:
        return {
            "action": step.action,
            "term": step.term and term_name(step.term),
            "terms": list(map(term_name, step.terms)),
            **self.figures(step),
            **step.test._asdict(),
            "p_value": step.test.p_value,
        }


def select_terms(
    table: Table,
    formula: Formula,
    settings: Settings,
    runner: Runner,
    rule: SelectionRule,
    force: Sequence[str],
    folds: int,
) -> Selection:
    if not isinstance(folds, int) or folds not in (0, *range(2, MOST_FOLDS + 1)):
        raise UsageError(msg("--folds must be 0, or from 2 to {limit}.", limit=MOST_FOLDS))
    named = [term for text in force for term in _named(text, formula, table)]
    if rule.method == "best" and not named:
        require_few(len(formula.terms))  # before any row is read
    full = _fit_all(table, formula, settings, runner)
    scope = Scope.of(full.fit)
    forced = scope.with_parts(scope.subset(named))
    movable = scope.subset(scope.terms) - forced
    first = forced | movable if rule.starts_full else forced

    def choose(rows: Scope) -> Subset:
        if rule.method == "best":
            return rows.subset(best_subsets(rows, rule, forced, every_size=False).terms)
        return deque(positions(rows, rule, first, movable), 1)[0].members

    with single_threaded_blas():  # A search is many small products, which threads only slow.
        best = rule.method == "best"
        path = best_subsets(scope, rule, forced) if best else walk(scope, rule, first, movable)
    final = _final(full, path.terms)
    validation = None
    if folds and not final.fit.perfect:
        with single_threaded_blas():
            validation = cross_validate(
                full, final.fit, choose, folds, starts_full=rule.starts_full
            )
    return Selection(full, final, rule, scope.listed(forced), path, validation, folds)


def _fit_all(table: Table, formula: Formula, settings: Settings, runner: Runner) -> FitWithRows:
    """Fit every candidate with classical errors, on the rows that the robust fit will use."""
    settings = resolved(settings, table.names)
    plain = replace(settings, se=None, lags=None, cluster=None)
    also = schema_for(table, formula, settings).columns
    return replace(fit_table(table, formula, plain, runner=runner, also=also), settings=settings)


def _final(full: FitWithRows, terms: tuple[Term, ...]) -> FitWithRows:
    if not terms and not full.fit.design.intercept:
        raise DataError(
            msg("No term was chosen, and the model has no intercept. Keep it, or --force a term.")
        )
    fit = submodel(full.fit, terms)
    sample = replace(full.sample, design=fit.design)
    if full.settings.error_kind != "classical":
        fit = fit.with_covariance(robust_covariance(fit, sample, full.settings))
    return FitWithRows(fit, sample, full.settings)


def _named(text: str, formula: Formula, table: Table) -> Iterator[Term]:
    """Yield the terms that `text` names, spelt as in a formula or as in a report."""
    known = {frozenset(node.label for node in term): term for term in formula.terms}
    if frozenset([text]) in known:
        yield known[frozenset([text])]
        return
    spelt = read_formula(f"{formula.response.text} ~ {text}", partial(resolve, names=table.names))
    for term in spelt.terms:
        if (labels := frozenset(node.label for node in term)) not in known:
            raise UsageError(
                msg(
                    "{term} cannot be forced, as it is not in the formula. Its terms are {terms}.",
                    term=term_name(term),
                    terms=list(map(term_name, formula.terms)),
                )
            )
        yield known[labels]
