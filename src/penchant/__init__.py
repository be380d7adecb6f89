"""Learn how each person decides, and predict a newcomer from their first few decisions."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    __version__: str

    from penchant.analysis.changes import changes as changes
    from penchant.analysis.evaluation import Evaluation as Evaluation
    from penchant.analysis.holding_out import evaluate as evaluate
    from penchant.analysis.inspection import inspect as inspect
    from penchant.analysis.profiles import Profile as Profile
    from penchant.analysis.profiles import profile as profile
    from penchant.analysis.questions import ask as ask
    from penchant.analysis.questions import rank_questions as rank_questions
    from penchant.analysis.recognition import recognise as recognise
    from penchant.analysis.sampling import sample as sample
    from penchant.analysis.scenarios import what_if as what_if
    from penchant.cloning.cloning import clone as clone
    from penchant.cloning.playing import play as play
    from penchant.cloning.policy import Policy as Policy
    from penchant.cloning.recording import Recorder as Recorder
    from penchant.density import Density as Density
    from penchant.errors import InputError as InputError
    from penchant.errors import LeakWarning as LeakWarning
    from penchant.formats.converting import convert as convert
    from penchant.formats.tables import read as read
    from penchant.loading import load as load
    from penchant.log.log import Log as Log
    from penchant.memory.episode import Episode as Episode
    from penchant.memory.memory import Memory as Memory
    from penchant.memory.network import Network as Network
    from penchant.memory.temporal import TemporalMemory as TemporalMemory
    from penchant.methods.crowd import Crowd as Crowd
    from penchant.methods.fitting import action_embeddings as action_embeddings
    from penchant.methods.fitting import fit as fit
    from penchant.methods.model import Model as Model
    from penchant.methods.person import Person as Person
    from penchant.reporting.report import Report as Report
    from penchant.reporting.report import report as report
    from penchant.worlds.simulation import simulate as simulate

# JAX and polars take a second to import, so each name is imported when it is first used.
_HOMES = {
    "Crowd": "methods.crowd",
    "Density": "density",
    "Episode": "memory.episode",
    "Evaluation": "analysis.evaluation",
    "InputError": "errors",
    "LeakWarning": "errors",
    "Log": "log.log",
    "Memory": "memory.memory",
    "Model": "methods.model",
    "Network": "memory.network",
    "Person": "methods.person",
    "Policy": "cloning.policy",
    "Profile": "analysis.profiles",
    "Recorder": "cloning.recording",
    "Report": "reporting.report",
    "TemporalMemory": "memory.temporal",
    "action_embeddings": "methods.fitting",
    "ask": "analysis.questions",
    "changes": "analysis.changes",
    "clone": "cloning.cloning",
    "convert": "formats.converting",
    "evaluate": "analysis.holding_out",
    "fit": "methods.fitting",
    "inspect": "analysis.inspection",
    "load": "loading",
    "play": "cloning.playing",
    "profile": "analysis.profiles",
    "rank_questions": "analysis.questions",
    "read": "formats.tables",
    "recognise": "analysis.recognition",
    "report": "reporting.report",
    "sample": "analysis.sampling",
    "simulate": "worlds.simulation",
    "what_if": "analysis.scenarios",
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
