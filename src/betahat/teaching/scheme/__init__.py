"""The marking scheme: each figure, how it follows from earlier ones, and its usual slips."""

from betahat.teaching.scheme.estimation import estimates, variation
from betahat.teaching.scheme.inference import errors, intervals_and_tests, overall, prediction
from betahat.teaching.scheme.items import Entry
from betahat.teaching.working import Working


def scheme(working: Working) -> dict[str, Entry]:
    """Return the entries by name, in the order of the working."""
    parts = (estimates, variation, errors, intervals_and_tests, overall, prediction)
    return {entry.name: entry for part in parts for entry in part(working)}
