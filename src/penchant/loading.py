"""Opening a saved file of any kind."""

from typing import Any

import penchant
from penchant import storage

KINDS = {"policy": "Policy", "memory": "Memory", "temporal memory": "TemporalMemory"}


def load(path: storage.PathLike) -> Any:
    """Open a saved model, policy or memory. Loading runs no code from the file."""
    return getattr(penchant, KINDS.get(storage.kind_of(path), "Model")).load(path)
