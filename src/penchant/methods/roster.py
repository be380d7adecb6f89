"""Who a model was fitted on, as a Bloom filter. It can call a stranger known, rarely, but never the reverse."""

import zlib
from dataclasses import dataclass

import numpy as np
import polars as pl

from penchant.log import cells
from penchant.methods.arrays import mixed

BITS_FOR_A_PERSON, FEWEST_BITS, MOST_BITS, PROBES = 64, 1 << 10, 1 << 24, 8
MOST_PEOPLE = 3_000_000


@dataclass(frozen=True, eq=False)
class Roster:
    people: int
    decisions: int
    words: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, people: int, decisions: int) -> "Roster":
        """Far too many people would fill the filter, so then their keys are not needed."""
        bits = np.full(np.clip(BITS_FOR_A_PERSON * people, FEWEST_BITS, MOST_BITS), people > MOST_PEOPLE)
        for some in np.array_split(keys.ravel(), 1 + keys.size // 100_000):
            bits[_places(some, len(bits))] = True
        return cls(people, decisions, np.packbits(bits).view("<i4"))

    def holds(self, keys: np.ndarray) -> np.ndarray:
        bits = np.unpackbits(self.words.view(np.uint8))
        return np.any([bits[_places(own, len(bits))].all(axis=0) for own in keys], axis=0)


def keys_of(ids: pl.Series, signatures: np.ndarray) -> np.ndarray:
    """Each person is noted twice: by id, and by what they did, which survives a change of name."""
    hashes = np.fromiter((zlib.crc32(text.encode()) for text in cells.as_text(ids).to_list()), np.uint64, len(ids))
    return np.stack([hashes, signatures])


def _places(keys: np.ndarray, bits: int) -> np.ndarray:
    return mixed(mixed(mixed(keys) + np.arange(PROBES, dtype=np.uint64)[:, None])) % np.uint64(bits)
