"""Who a model was fitted on, as a Bloom filter. It can call a stranger known, rarely, but never the reverse."""

import zlib
from dataclasses import dataclass

import numpy as np
import polars as pl

from penchant.log import cells
from penchant.methods.arrays import mixed

BITS_FOR_A_PERSON, FEWEST_BITS, MOST_BITS, PROBES = 64, 1 << 10, 1 << 24, 8


@dataclass(frozen=True, eq=False)
class Roster:
    people: int
    decisions: int
    words: np.ndarray

    @classmethod
    def of(cls, ids: pl.Series, signatures: np.ndarray, decisions: int) -> "Roster":
        """Each person is noted twice: by id, and by what they did, which survives a change of name."""
        bits = np.zeros(np.clip(BITS_FOR_A_PERSON * len(ids), FEWEST_BITS, MOST_BITS), bool)
        for keys in (_hashed(ids), signatures):
            bits[_places(keys, len(bits))] = True
        return cls(len(ids), decisions, np.packbits(bits).view("<i4"))

    def holds(self, ids: pl.Series, signatures: np.ndarray) -> np.ndarray:
        bits = np.unpackbits(self.words.view(np.uint8))
        by_id, by_deeds = (bits[_places(keys, len(bits))].all(axis=0) for keys in (_hashed(ids), signatures))
        return by_id | by_deeds


def _hashed(ids: pl.Series) -> np.ndarray:
    return np.fromiter((zlib.crc32(text.encode()) for text in cells.as_text(ids)), np.uint64, len(ids))


def _places(keys: np.ndarray, bits: int) -> np.ndarray:
    return mixed(mixed(mixed(keys) + np.arange(PROBES, dtype=np.uint64)[:, None])) % np.uint64(bits)
