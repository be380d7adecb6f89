"""Arguments and options that several commands share."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from penchant.errors import InputError

LogPath = Annotated[Path, typer.Argument(metavar="LOG", help="A table of decisions, or a dataset.", readable=False)]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file saved by fit.", readable=False)]
TablePath = Annotated[Path, typer.Option("--output", "-o", metavar="TABLE", help="Its extension sets the format.")]
Kinds = Annotated[int | None, typer.Option(help="Sort people into this many kinds, and not as many as stand apart.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Ray cluster, such as head:6379.")]
Scratch = Annotated[Path | None, typer.Option(metavar="DIR", help="Where a streamed log's working files go.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Form = Annotated[str, typer.Option(metavar="NAME", help="For the paper's methods: scored, standard or pairwise.")]
Alpha = Annotated[float, typer.Option(help="For the paper's methods: the order of the Rényi loss.")]
Smoothing = Annotated[
    float, typer.Option(help="For the paper's methods: the share of the target spread over all options.")
]
Alternate = Annotated[bool, typer.Option("--alternate", help="Train embeddings and weights in turns.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
EnvKwargs = Annotated[str | None, typer.Option(metavar="JSON", help="Keywords for making the Gymnasium task.")]
ActingAs = Annotated[str | None, typer.Option("--as", metavar="PERSON", help="Act as this one of the log's people.")]
METHOD_NAMES = "personal, pooled, clusters, mixture, embedding, shift, lstm, embedding-lstm or memory"

PARTS = {
    "person": "Who decided.",
    "episode": "The game, day or session that a decision belongs to.",
    "step": "Which decision: a number or a timestamp.",
    "option": "The name of the option, in a table with a row per option.",
    "chosen": "1 for the option taken, in a table with a row per option.",
    "action": "What was done, in a table with a row per decision.",
    "reward": "What the decision brought.",
    "available": "Whether the option was on offer, or the list of allowed actions.",
    "outcome": "An episode's final result. Naming it has fit learn to forecast it.",
    "weight": "How much the decision counts, as in a weighted survey.",
}
IGNORE = {"ignore": "Leave this out."}
CODES = IGNORE | {"categorical": "Numbers that are codes."}
MARKS = CODES | {
    "increasing": "More of this never makes an option less likely.",
    "decreasing": "More of this never makes an option more likely.",
}


SWITCHES = {
    "several": "A decision may take any number of its options.",
    "continuous": "Actions are amounts, even if they are whole numbers.",
    "compound": "A list in the action has one label for each part, as in MultiDiscrete.",
}


def with_roles(
    marks: dict[str, str], switches: Mapping[str, str] = {}
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a flag for each column role. It receives them as `**roles`."""

    def flag(name: str, kind: Any, text: str, metavar: str = "COLUMN") -> inspect.Parameter:
        annotation = Annotated[kind, typer.Option(f"--{name}", metavar=metavar, help=text)]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

    def switch(name: str, text: str) -> inspect.Parameter:
        annotation = Annotated[bool, typer.Option(f"--{name}", help=text)]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=annotation)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def flagged(**arguments: Any) -> None:
            command(**arguments)

        own = list(inspect.signature(command).parameters.values())[:-1]
        own += [flag(name, str | None, text) for name, text in PARTS.items()]
        own += [flag(name, list[str] | None, f"{text} Repeatable.") for name, text in marks.items()]
        own += [
            flag("wide", list[str] | None, "For a row per decision: the options, as a,b or as 1=a,2=b.", "OPTIONS"),
            flag("join", list[Path] | None, "A table of facts about people or options. Repeatable.", "TABLE"),
            flag("sheet", str | None, "The sheet of a workbook.", "NAME"),
        ]
        own += [switch(name, text) for name, text in switches.items()]
        flagged.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        flagged.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return flagged

    return decorate


def keywords_in(text: str | None) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(keywords := json.loads(text or "{}"), dict):
            return keywords
    raise InputError(f"""--env-kwargs is {text!r:.80}. It must be a JSON object, such as '{{"is_slippery": false}}'.""")


def check_tables(targets: list[Path | None], *inputs: Path | None) -> None:
    from penchant.formats import tables

    for place, target in enumerate(targets):
        if target:
            refuse_to_overwrite(target, *inputs, *targets[:place])
            tables.check_writable(target)


def refuse_to_overwrite(target: Path, *others: Path | None) -> None:
    for other in filter(None, others):
        one, two = target.expanduser(), other.expanduser()
        if two.is_dir() and one.resolve().is_relative_to(two.resolve()) and not any(two.rglob("*.SC2Replay")):
            raise InputError(f"{target}: this would become part of the input {other}. Write it somewhere else.")
        if one.resolve() == two.resolve() or (one.exists() and two.exists() and one.samefile(two)):
            raise InputError(
                f"{target}: this command already uses that file, and would overwrite it. Choose another name."
            )
