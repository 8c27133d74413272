"""A selection of terms in each group."""

from dataclasses import replace

from betahat.formula.terms import Formula
from betahat.inference.by_group.groups import Groups, fit_groups
from betahat.inference.selection.result import Selection, forced_terms, select_terms
from betahat.prepare.frame import ModelFrame
from betahat.problems import DataError
from betahat.spec.options import ErrorOptions, SelectionRule


def select_in_groups(
    frame: ModelFrame, formula: Formula, rule: SelectionRule, options: ErrorOptions
) -> tuple[Groups, dict[int, Selection]]:
    """Return the groups with their chosen models, and the selection behind each."""
    forced = forced_terms(frame, formula, rule)
    groups = fit_groups(frame, formula, options, classical=True)
    selections, refusals = {}, dict(groups.refusals)
    for group, full in groups.with_rows():
        try:
            selections[group] = select_terms(full, rule, forced, options)
        except DataError as error:
            refusals[group] = DataError(*error.sentences)
    chosen = {group: selection.final.fit for group, selection in selections.items()}
    groups = replace(groups, batched_fits=None, apart=chosen, refusals=refusals)
    return groups.unless_all_refused(), selections
