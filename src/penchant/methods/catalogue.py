"""Every method, by name."""

from penchant.errors import InputError, listed, suggestion
from penchant.methods.contract import Method
from penchant.methods.personal import Personal
from penchant.methods.pooled import Pooled

METHODS: dict[str, type[Method]] = {method.name: method for method in (Personal, Pooled)}


def method_named(name: str) -> type[Method]:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}.{suggestion(name, METHODS)} Choose from {listed(METHODS)}.")
    return METHODS[name]
