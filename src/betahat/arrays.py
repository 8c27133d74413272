"""The array types used throughout, and their product."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def cross(a: Floats, b: Floats) -> Floats:
    """Return a @ b.T without holding the GIL, which `@` keeps when its result is small."""
    return np.asarray(np.dot(a, b.T))
