"""SPSS's operators and functions, with its rules for missing values. NaN is missing."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import special

from betahat.arrays import Floats, Mask
from betahat.language import msg
from betahat.spss.data.dataset import CaseValues, is_text, mixed_types
from betahat.spss.syntax.statements import SyntaxFileError

CellFunction = Callable[..., CaseValues]
_FUZZ = 2.0**-47  # RND and TRUNC forgive the last six bits, as SPSS does by default


def numeric(function: CellFunction) -> CellFunction:
    """Wrap a function to refuse text, and to give missing for an undefined or infinite result."""

    def apply(*arguments: CaseValues) -> Floats:
        if any(map(is_text, arguments)):
            raise mixed_types()
        with np.errstate(all="ignore"):
            result = function(*arguments)
        return np.where(np.isfinite(result), result, np.nan)

    return apply


def truth(values: CaseValues) -> Floats:
    if is_text(values) or ((values != 0) & (values != 1) & ~np.isnan(values)).any():
        raise SyntaxFileError(
            msg("A condition has values other than 0 and 1. Write a comparison, such as x > 0.")
        )
    return values


def _absent(values: CaseValues) -> Mask:
    return np.zeros(len(values), bool) if is_text(values) else np.isnan(values)


def _compare(relation: CellFunction, a: CaseValues, b: CaseValues) -> Floats:
    if is_text(a) != is_text(b):
        raise mixed_types()
    return np.where(_absent(a) | _absent(b), np.nan, relation(a, b))


def _both(a: CaseValues, b: CaseValues) -> Floats:
    return np.where((truth(a) == 0) | (truth(b) == 0), 0.0, a * b)


def _either(a: CaseValues, b: CaseValues) -> Floats:
    return np.where((truth(a) == 1) | (truth(b) == 1), 1.0, a + b)


def _power(a: Floats, b: Floats) -> Floats:
    return np.where(np.isnan(a + b) | ((a == 0) & (b == 0)), np.nan, a**b)


def _zero_over_missing(divide: CellFunction, a: Floats, b: Floats) -> Floats:
    return np.where((a == 0) & np.isnan(b), 0.0, divide(a, b))


RELATIONS: dict[str, CellFunction] = {
    sign: partial(_compare, relation)
    for relation, signs in {
        operator.eq: ("=", "EQ"),
        operator.ne: ("<>", "~=", "¬=", "NE"),
        operator.lt: ("<", "LT"),
        operator.le: ("<=", "LE"),
        operator.gt: (">", "GT"),
        operator.ge: (">=", "GE"),
    }.items()
    for sign in signs
}
OR: dict[str, CellFunction] = {"OR": _either, "|": _either}
AND: dict[str, CellFunction] = {"AND": _both, "&": _both}
SUMS = {"+": numeric(operator.add), "-": numeric(operator.sub)}
PRODUCTS = {
    "*": numeric(lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b)),
    "/": numeric(partial(_zero_over_missing, np.divide)),
}
POWERS = {"**": numeric(_power)}


def _whole(lift: float, values: Floats, multiple: Floats | float = 1.0) -> Floats:
    ratio = values / multiple
    whole = np.floor(np.abs(ratio) + lift + np.minimum(np.abs(ratio) * _FUZZ, 1e-3))
    return np.asarray(np.copysign(whole, ratio) * multiple + 0.0)


def _among(tests: list[Floats]) -> Floats:
    """Return true where any test is true, and missing only where all are missing."""
    return np.asarray(reduce(np.fmax, tests))


def _any(value: CaseValues, *candidates: CaseValues) -> Floats:
    return _among([RELATIONS["="](value, candidate) for candidate in candidates])


def _range(value: CaseValues, *ends: CaseValues) -> Floats:
    pairs = list(zip(ends[::2], ends[1::2], strict=True))
    found = _among([RELATIONS[">="](value, a) * RELATIONS["<="](value, b) for a, b in pairs])
    return np.where(_among([RELATIONS[">"](a, b) for a, b in pairs]) == 1, np.nan, found)


def across(summary: Callable[..., Floats], fewest: int) -> CellFunction:
    """Make a function that summarises each case's valid arguments, if it has at least `fewest`."""

    def summarise(*arguments: Floats) -> Floats:
        stacked = np.array(arguments)
        enough = (~np.isnan(stacked)).sum(axis=0) >= fewest
        result = np.full(len(enough), np.nan)
        result[enough] = summary(stacked[:, enough], axis=0) if enough.any() else ()
        return result

    return numeric(summarise)


def _variation(values: Floats, axis: int) -> Floats:
    return np.asarray(np.nanstd(values, axis, ddof=1) / np.nanmean(values, axis))


# Each summary function, with the fewest valid arguments that it needs.
SUMMARIES: dict[str, tuple[Callable[..., Any], int]] = {
    "SUM": (np.nansum, 1),
    "MEAN": (np.nanmean, 1),
    "MEDIAN": (np.nanmedian, 1),
    "MIN": (np.nanmin, 1),
    "MAX": (np.nanmax, 1),
    "SD": (partial(np.nanstd, ddof=1), 2),
    "VARIANCE": (partial(np.nanvar, ddof=1), 2),
    "CFVAR": (_variation, 2),
}

MANY = 10**6
_ONE, _TWO = range(1, 2), range(2, 3)
# Each function, with the numbers of arguments that it takes.
FUNCTIONS: dict[str, tuple[CellFunction, range]] = {
    "ABS": (numeric(np.abs), _ONE),
    "SQRT": (numeric(np.sqrt), _ONE),
    "EXP": (numeric(np.exp), _ONE),
    "LN": (numeric(np.log), _ONE),
    "LG10": (numeric(np.log10), _ONE),
    "SIN": (numeric(np.sin), _ONE),
    "COS": (numeric(np.cos), _ONE),
    "ARSIN": (numeric(np.arcsin), _ONE),
    "ARTAN": (numeric(np.arctan), _ONE),
    "RND": (numeric(partial(_whole, 0.5)), range(1, 3)),
    "TRUNC": (numeric(partial(_whole, 0.0)), range(1, 3)),
    "MOD": (numeric(partial(_zero_over_missing, np.fmod)), _TWO),
    "CDF.CHISQ": (numeric(lambda x, df: special.chdtr(df, x)), _TWO),
    "SIG.CHISQ": (numeric(lambda x, df: special.chdtrc(df, x)), _TWO),
    "NMISS": (numeric(lambda *values: np.isnan(values).sum(axis=0)), range(1, MANY)),
    "NVALID": (numeric(lambda *values: np.isfinite(values).sum(axis=0)), range(1, MANY)),
    "MISSING": (numeric(np.isnan), _ONE),
    "SYSMIS": (numeric(np.isnan), _ONE),
    "ANY": (_any, range(2, MANY)),
    "RANGE": (_range, range(3, MANY, 2)),
}
