"""A policy's network. The same lines run on NumPy arrays when it acts, and on JAX arrays when it learns."""

from collections.abc import Mapping
from typing import Any

LEAK = 0.01


def logits(weights: Mapping[str, Any], numbers: Any, codes: Any) -> Any:
    """Two leaky-ReLU layers, and perhaps a linear path. A code adds a vector to the first, as a one-hot input would."""
    arrays = numbers.__array_namespace__()
    hidden = numbers @ weights["numbers"] + weights["codes"][codes].sum(axis=1) + weights["first"]
    hidden = arrays.maximum(hidden, LEAK * hidden) @ weights["hidden"] + weights["second"]
    deep = arrays.maximum(hidden, LEAK * hidden) @ weights["actions"] + weights["third"]
    return deep + numbers @ weights["linear"] if "linear" in weights else deep
