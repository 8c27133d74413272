"""Whether there are rows enough for the model."""

from collections.abc import Iterator

from betahat.language import msg, msg_n
from betahat.model.fit import Fit
from betahat.problems import Finding, note, warning

FEW_DF = 10
_VERY_FEW_DF = 3
_ROWS_PER_SLOPE = 5


def size_findings(fit: Fit) -> Iterator[Finding]:
    crowded = fit.n < _ROWS_PER_SLOPE * fit.df_model
    if fit.perfect or not (crowded or fit.df_resid < FEW_DF):
        return
    sentences = [
        msg_n(
            "There are only {n:data} observations for {count} coefficient.",
            "There are only {n:data} observations for {count} coefficients.",
            fit.rank,
            n=fit.n,
        )
    ]
    if crowded:
        sentences.append(
            msg(
                "Predictors unrelated to the response would reach an R² of about {value:2f} by "
                "chance, so read the adjusted R².",
                value=fit.df_model / (fit.df_model + fit.df_resid),
            )
        )
    if fit.df_resid < FEW_DF:
        sentences.append(msg("So few residuals can reveal only a gross fault."))
    serious = fit.df_resid < max(_VERY_FEW_DF, fit.df_model / 2)
    yield (warning if serious else note)("small_sample", *sentences)
