"""Loops that numba compiles, and keeps on disk between runs."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

wide: Any = np.int64
"""Within a kernel: an integer as 64 bits, so that what it is passed to is compiled only once."""


def kernel(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    except RuntimeError:  # There is nowhere to write the cache.
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy"))
