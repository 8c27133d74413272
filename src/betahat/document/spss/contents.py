"""Which tables are wanted, and how each model came about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from betahat.diagnostics.bivariate import Bivariate
from betahat.diagnostics.casewise import SUMMARISED, Casewise
from betahat.inference.comparison.change import Change
from betahat.language import Text
from betahat.model.fit import Fit

# SPSS's own keywords, of /STATISTICS and /DESCRIPTIVES.
USUAL_STATISTICS = frozenset(
    {"R", "ANOVA", "COEFF", "OUTS", "CHANGE", "CI", "ZPP", "TOL", "COLLIN"}
)
USUAL_DESCRIPTIVES = frozenset({"MEAN", "STDDEV", "CORR", "SIG", "N"})


@dataclass(frozen=True)
class Move:
    """What led to a model from the one before it."""

    entered: Sequence[Text]
    removed: Sequence[Text]
    method: Text
    note: Text | None = None
    subsets: Sequence[tuple[Sequence[Text], Change]] = ()  # of METHOD=TEST


@dataclass(frozen=True, eq=False)
class Contents:
    statistics: frozenset[str] = USUAL_STATISTICS
    descriptives: frozenset[str] = USUAL_DESCRIPTIVES
    moves: Sequence[Move] = ()  # by default, what tells each model from the one before
    full: Fit | None = None  # with every variable on offer; by default, the model with the most
    bivariate: Bivariate | None = None  # by default, that of `full`
    durbin_watson: float | None = None
    order: str | None = None  # the column that ordered the cases for it
    # The first listing is for Casewise Diagnostics, and any others for Outlier Statistics.
    casewise: Casewise | None = None
    summarised: Sequence[str] = SUMMARISED
    case_names: tuple[Text, Mapping[int, Text]] | None = None  # heading, and by row
