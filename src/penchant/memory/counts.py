"""Sparse counts: each element of a hierarchy has a hash table from keys to counts, and all lie in one pool.

A slot is a key in its high half and a count in its low half. Keys are positive, so an empty slot is 0. The pool's
first slot says how much of it is taken, and the next few head a list of the free tables of each size.
"""

import numpy as np

from penchant.kernels import kernel, wide

TABLE, BITS, USED, PARENT, CHILD, SIBLING, COUNT, DISTINCT = range(8)
"""The columns of an element: its table, its place in the tree, and how many episodes and leaves lie beneath it."""
COLUMNS, HEADER, LOW = 8, 40, (1 << 32) - 1
FULLEST = 0.7


def new_pool() -> np.ndarray:
    pool = np.zeros(1024, np.int64)
    pool[0] = HEADER
    return pool


@kernel
def _slot(pool: np.ndarray, start: int, bits: int, key: int) -> int:
    place = ((key * 2654435769) & LOW) >> (32 - bits)
    while pool[start + place] != 0 and pool[start + place] >> 32 != key:
        place = (place + 1) & ((1 << bits) - 1)
    return start + place


@kernel
def count_of(pool: np.ndarray, elements: np.ndarray, element: int, key: int) -> int:
    return pool[_slot(pool, wide(elements[element, TABLE]), wide(elements[element, BITS]), wide(key))] & LOW


@kernel
def add(pool: np.ndarray, elements: np.ndarray, element: int, key: int, count: int) -> None:
    """There must be room: see `with_room`."""
    slot = _slot(pool, wide(elements[element, TABLE]), wide(elements[element, BITS]), wide(key))
    if pool[slot] == 0:
        elements[element, USED] += 1
        pool[slot] = wide(key) << 32
    pool[slot] += count


@kernel
def slots_of(pool: np.ndarray, elements: np.ndarray, element: int) -> np.ndarray:
    return pool[elements[element, TABLE] : elements[element, TABLE] + (1 << elements[element, BITS])]


@kernel
def with_room(pool: np.ndarray, elements: np.ndarray, element: int, more: int) -> np.ndarray:
    """The pool, perhaps moved, in which the element can take so many more keys."""
    old, old_bits, needed = elements[element, TABLE], elements[element, BITS], elements[element, USED] + more
    if old and needed <= FULLEST * (1 << old_bits):
        return pool
    bits = 2
    while needed > FULLEST * (1 << bits):
        bits += 1
    start = pool[bits]
    if start:
        pool[bits], pool[start] = pool[start], 0
    else:
        start = pool[0]
        pool[0] += 1 << bits
        if pool[0] > len(pool):
            pool = np.concatenate((pool, np.zeros(pool[0] + pool[0] // 4 - len(pool), np.int64)))
    if old:
        for slot in slots_of(pool, elements, element):
            if slot:
                pool[_slot(pool, start, bits, slot >> 32)] = slot
        release(pool, elements, element)
    elements[element, TABLE], elements[element, BITS] = start, bits
    return pool


@kernel
def release(pool: np.ndarray, elements: np.ndarray, element: int) -> None:
    start, bits = elements[element, TABLE], elements[element, BITS]
    slots_of(pool, elements, element)[:] = 0
    pool[start], pool[bits] = pool[bits], start
    elements[element, TABLE] = 0


@kernel
def with_merged(pool: np.ndarray, elements: np.ndarray, element: int, other: int) -> np.ndarray:
    """Add all of another element's counts to this one's."""
    pool = with_room(pool, elements, element, elements[other, USED])
    for slot in slots_of(pool, elements, other):
        if slot:
            add(pool, elements, element, slot >> 32, slot & LOW)
    elements[element, COUNT] += elements[other, COUNT]
    elements[element, DISTINCT] += elements[other, DISTINCT]
    return pool
