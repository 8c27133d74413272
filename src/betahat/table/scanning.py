"""Searching megabytes of text. Where matches are dense, bytes' own methods are far slower."""

import numpy as np


def count(chunk: bytes, byte: int) -> int:
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == byte))


def holds(chunk: bytes, pattern: bytes) -> bool:
    """Quickest where the pattern's second byte is rare."""
    if pattern[1] not in chunk:
        return False
    data = np.frombuffer(chunk, np.uint8)
    starts = np.flatnonzero(data[1 : max(1, len(data) - len(pattern) + 2)] == pattern[1])
    for offset, byte in enumerate(pattern):
        starts = starts[data[starts + offset] == byte]
    return bool(len(starts))
