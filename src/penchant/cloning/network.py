"""A policy's network. The same lines run on NumPy arrays when it acts, and on JAX arrays when it learns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

LEAK, SMALL_TABLE = 0.01, 96


def logits(weights: Mapping[str, Any], numbers: Any, codes: Any) -> Any:
    """Two leaky-ReLU layers, and perhaps a linear path. A code adds a vector to the first, as a one-hot input would."""
    arrays = numbers.__array_namespace__()
    table = weights["codes"]
    if len(table) <= SMALL_TABLE:  # A product then has a cheaper gradient than a lookup.
        coded = (codes[:, :, None] == np.arange(len(table))).sum(axis=1, dtype=np.float32) @ table
    else:
        coded = table[codes].sum(axis=1)
    hidden = numbers @ weights["numbers"] + coded + weights["first"]
    hidden = arrays.maximum(hidden, LEAK * hidden) @ weights["hidden"] + weights["second"]
    deep = arrays.maximum(hidden, LEAK * hidden) @ weights["actions"] + weights["third"]
    return deep + numbers @ weights["linear"] if "linear" in weights else deep
