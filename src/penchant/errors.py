"""What penchant raises and warns with."""

import difflib
from collections.abc import Iterable
from importlib import import_module
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """Something the user supplied cannot be used. The message names the place and the remedy."""


class LeakWarning(UserWarning):
    """A feature seems to give away the decision that it should only help to predict."""


def listed(names: Iterable[object], most: int = 12) -> str:
    """Quote a few names for a message."""
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that proposes the nearest known name, or nothing."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def extra(module: str, name: str) -> Any:
    """A package that only some features need."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"This needs {module}. Install penchant with its extra: penchant[{name}].") from error


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}. It must be a whole number, 0 or more.")
