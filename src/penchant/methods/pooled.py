"""One network for everyone, with no history and no belief."""

from dataclasses import dataclass

from penchant.methods.paper import PaperMethod


@dataclass(frozen=True)
class Pooled(PaperMethod):
    name = "pooled"
