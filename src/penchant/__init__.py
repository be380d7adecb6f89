"""Learn how each person decides, and predict a newcomer from their first few decisions."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from penchant.analysis.evaluation import Evaluation as Evaluation
    from penchant.analysis.evaluation import evaluate as evaluate
    from penchant.errors import InputError as InputError
    from penchant.errors import LeakWarning as LeakWarning
    from penchant.formats.tables import read as read
    from penchant.log.log import Log as Log
    from penchant.methods.fitting import action_embeddings as action_embeddings
    from penchant.methods.fitting import fit as fit
    from penchant.methods.model import Model as Model
    from penchant.methods.model import load as load
    from penchant.methods.person import Person as Person
    from penchant.worlds.scheduling import simulate as simulate

# JAX and polars take a second to import, so each name is imported when it is first used.
_HOMES = {
    "Evaluation": "analysis.evaluation",
    "InputError": "errors",
    "LeakWarning": "errors",
    "Log": "log.log",
    "Model": "methods.model",
    "Person": "methods.person",
    "action_embeddings": "methods.fitting",
    "evaluate": "analysis.evaluation",
    "fit": "methods.fitting",
    "load": "methods.model",
    "read": "formats.tables",
    "simulate": "worlds.scheduling",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("penchant")
        if name not in _HOMES:
            raise AttributeError(f"module 'penchant' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"penchant.{_HOMES[name]}"), name)
        return globals()[name]
