from pathlib import Path
from typing import Annotated, Any

import typer

import penchant
from penchant.cli.options import IGNORE, Kinds, LogPath, ModelPath, refuse_to_overwrite, with_roles


@with_roles(IGNORE)
def report(
    model: ModelPath,
    log: LogPath,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PAGE.html", help="Where to write the page.")],
    kinds: Kinds = None,
    show: Annotated[
        list[str] | None, typer.Option(metavar="PERSON", help="In a large log, show this person in full. Repeatable.")
    ] = None,
    **roles: Any,
) -> None:
    """Write one offline page on how predictable a log's people are, and how they differ."""
    from penchant.storage import check_writable

    refuse_to_overwrite(output, model, log, *roles["join"] or ())
    check_writable(output)
    result = penchant.report(penchant.Model.load(model), log, kinds=kinds, **roles)
    result.save(output, show or ())
    print(f"{result}\n\nWrote {output}.")
