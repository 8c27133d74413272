"""A backport of Python 3.12's `cached_property`, which takes no lock.

In 3.11 one lock serves every instance of a class, so threads with nothing in common take turns.
"""

import functools
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

__all__ = ["cached_property"]

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    class cached_property(functools.cached_property):
        def __init__(self, func):
            super().__init__(func)
            self.lock = nullcontext()
