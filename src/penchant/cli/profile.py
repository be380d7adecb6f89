from pathlib import Path
from typing import Annotated, Any

import typer

import penchant
from penchant.cli.options import IGNORE, Kinds, LogPath, ModelPath, TablePath, check_tables, with_roles


def _table(text: str) -> Any:
    return typer.Option(metavar="TABLE", help=f"Also write {text}.")


@with_roles(IGNORE)
def profile(
    model: ModelPath,
    log: LogPath,
    output: TablePath,
    price: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Add willingness to pay, in this feature.")
    ] = None,
    kinds: Kinds = None,
    population: Annotated[Path | None, _table("each effect's mean, spread and reliability")] = None,
    by_person: Annotated[Path | None, _table("each person's kind, log-likelihood and belief")] = None,
    constants: Annotated[Path | None, _table("each person's leaning to each option, and to repeating")] = None,
    **roles: Any,
) -> None:
    """Write the effect of each feature on each person, and show the population and its kinds."""
    from penchant.formats import tables

    targets = {"effects": output, "population": population, "people": by_person, "constants": constants}
    check_tables([*targets.values()], model, log, *roles["join"] or ())
    result = penchant.profile(penchant.Model.load(model), log, price=price, kinds=kinds, **roles)
    print(result)
    for name, target in targets.items():
        if target:
            tables.write(getattr(result, name), target)
