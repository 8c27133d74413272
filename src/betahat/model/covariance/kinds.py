"""The class of each kind of standard error, by the name that `se` and saved models give it."""

from betahat.model.covariance.classical import Covariance
from betahat.model.covariance.cluster import Clustered
from betahat.model.covariance.hac import NeweyWest
from betahat.model.covariance.heteroscedastic import HC0, HC1, HC2, HC3
from betahat.spec.options import ErrorOptions, RowOptions

KINDS: dict[str, type[Covariance]] = {
    each.kind: each for each in (Covariance, HC0, HC1, HC2, HC3, NeweyWest, Clustered)
}


def chosen_kind(roles: RowOptions, options: ErrorOptions) -> type[Covariance]:
    return Clustered if roles.cluster is not None else KINDS[options.se or "classical"]
