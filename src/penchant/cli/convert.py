from pathlib import Path
from typing import Annotated

import typer

import penchant
from penchant.cli.options import refuse_to_overwrite


def convert(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A folder of StarCraft II replays.", readable=False)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="TARGET", help="A .csv, .tsv or .parquet file.")],
    window: Annotated[float, typer.Option(metavar="SECONDS", help="For replays: the length of a step.")] = 1.0,
) -> None:
    """Write data from another format as a log."""
    from penchant.formats import tables

    refuse_to_overwrite(output, source)
    tables.check_writable(output)
    table = penchant.convert(source, window=window)
    tables.write(table, output)
    print(f"Wrote {table.height:,} rows to {output}.")
