from pathlib import Path
from typing import Annotated, Any

import typer

import penchant
from penchant.cli.options import IGNORE, LogPath, ModelPath, TablePath, check_tables, refuse_to_overwrite, with_roles


@with_roles(IGNORE)
def predict(
    model: ModelPath,
    log: LogPath,
    output: TablePath,
    people: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from people saved by an earlier run.")
    ] = None,
    save_people: Annotated[Path | None, typer.Option(metavar="FILE", help="Save everyone as they end.")] = None,
    **roles: Any,
) -> None:
    """Write each option's probability, given only that person's earlier decisions."""
    from penchant import storage
    from penchant.formats import tables

    check_tables([output], model, log, people, save_people, *roles["join"] or ())
    if save_people:
        refuse_to_overwrite(save_people, model, log, *roles["join"] or ())
        storage.check_writable(save_people)
    table, after = penchant.Model.load(model).predict_carrying(log, people, save_people is not None, True, roles)
    # People move on last, so that a run that fails can be repeated without counting its decisions twice.
    tables.write(table, output)
    if save_people and after:
        after.save(save_people)
    print(f"Wrote {table.height:,} rows to {output}.")
