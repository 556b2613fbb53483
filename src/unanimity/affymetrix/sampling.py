"""R's random sample (version 3.6 or later) after `set.seed(1)`, which fixes GCRMA's slope."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

# From a larger population, R redraws duplicates rather than keep a pool.
_LARGEST_POOL = 10**7


def r_sample(population: int, size: int) -> np.ndarray:
    """`sample(population, size) - 1`, for a size of at most the population."""
    words = _words()
    drawn: dict[int, None] = {}
    moved: dict[int, int] = {}
    while len(drawn) < size:
        if population > _LARGEST_POOL:
            drawn[_below(population, words)] = None
        else:
            last = population - len(drawn) - 1
            slot = _below(last + 1, words)
            drawn[moved.get(slot, slot)] = None
            moved[slot] = moved.get(last, last)
    return np.array(list(drawn), np.int64)


def _words() -> Iterator[int]:
    """The top 16 bits of each output of a Mersenne Twister that is seeded R's way."""
    seeds = [1]
    for _ in range(51 + 624):
        seeds.append((69069 * seeds[-1] + 1) % 2**32)
    twister = np.random.MT19937()
    key = np.array(seeds[-624:], np.uint32)
    twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
    while True:
        yield from (twister.random_raw(4096) >> np.uint64(16)).tolist()


def _below(limit: int, words: Iterator[int]) -> int:
    bits = (limit - 1).bit_length()
    while True:
        value = 0
        for _ in range(bits // 16 + 1):
            value = value << 16 | next(words)
        value &= (1 << bits) - 1
        if value < limit:
            return value
