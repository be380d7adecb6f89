from pathlib import Path
from typing import Annotated, Any

import typer

import penchant
from penchant.cli.options import CODES, SWITCHES, Cluster, refuse_to_overwrite, with_roles
from penchant.errors import InputError


@with_roles(CODES, SWITCHES)
def convert(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A table, a dataset, replays or a policy.", readable=False)
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="TARGET", help="A table, a Minari dataset such as name-v0, or .onnx."),
    ],
    window: Annotated[float, typer.Option(metavar="SECONDS", help="For replays: the length of a step.")] = 1.0,
    cluster: Cluster = None,
    **roles: Any,
) -> None:
    """Write data from any format as a tidy table or for Minari, or a policy as ONNX."""
    from penchant import storage

    refuse_to_overwrite(output, source, *roles["join"] or ())
    if (storage.kind_of(source) == "policy") != (output.suffix.lower() == ".onnx"):
        raise InputError("A policy converts to a file ending in .onnx, and nothing else does.")
    if output.suffix.lower() == ".onnx":
        penchant.Policy.load(source).export(output)
        print(f"Wrote {output}.")
    else:
        print(
            f"Wrote {penchant.convert(source, output, window=window, cluster=cluster, **roles).height:,} rows "
            f"to {output}."
        )
