"""The flags that a table probably needs, going by its headers."""

import re
import shlex
from collections.abc import Mapping, Sequence

USUAL_NAMES = {
    "person": r"(person|respondent|resp|subject|subj|participant|user|player|customer|"
    r"household|hh|panel|operator)_?(id)?|id",
    "episode": r"(episode|game|match|block|run|trip|demo)_?(id|index)?",
    "step": r"(step|trial|round|task|situation|question|set|frame|choice_?situation)_?(id|index)?|"
    r"(ch|choice|obs)_?id|t|timestamp",
    "option": r"(option|alt|alternative|item|product)_?(id)?",
    "decided": r"chosen|choice|chose|choose|selected|picked|response|decision|answer|action|move|act|outcome|y",
}


def proposed(columns: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for part, pattern in USUAL_NAMES.items():
        free = (name for name in columns if name not in {*found.values(), *given.values()} or given.get(part) == name)
        matches = [name for name in free if re.fullmatch(pattern, re.sub(r"[. -]", "_", name.strip()), re.IGNORECASE)]
        if matches and part not in given:
            found[part] = min(matches, key=lambda name: name.strip().casefold() in ("y", "outcome", "t"))
    if (decided := found.pop("decided", None)) and not given.keys() & {"chosen", "action"}:
        stems = [re.sub(r"^[^\W_]+[._]|[._][^\W_]+$|\d+$", "", name, count=1) for name in columns]
        wide = len(stems) - len(set(stems)) >= 2 and not decided.casefold().startswith(("act", "move"))
        found["chosen" if "option" in found or "option" in given or wide else "action"] = decided
    return {part: name for part, name in found.items() if name.strip().casefold() != part}


def advice(columns: Sequence[str], given: Mapping[str, str]) -> str:
    flags = " ".join(f"--{part} {shlex.quote(name)}" for part, name in proposed(columns, given).items())
    return f" Perhaps: {flags}" if flags.isprintable() and flags else ""
