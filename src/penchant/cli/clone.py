from pathlib import Path
from typing import Annotated, Any

import typer

import penchant
from penchant.cli.options import (
    CODES,
    SWITCHES,
    ActingAs,
    EnvKwargs,
    LogPath,
    Seed,
    keywords_in,
    refuse_to_overwrite,
    with_roles,
)


@with_roles(CODES, SWITCHES)
def clone(
    log: LogPath,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="POLICY", help="Where to save the policy.")],
    env: Annotated[
        str | None, typer.Option(metavar="ID", help="The Gymnasium task whose observations the policy will take.")
    ] = None,
    env_kwargs: EnvKwargs = None,
    recipe: Annotated[
        str, typer.Option(metavar="NAME", help="default, balanced, resampled, paper, paper-observations or baseline.")
    ] = "default",
    acting_as: ActingAs = None,
    seed: Seed = 0,
    **roles: Any,
) -> None:
    """Learn a policy from a steps log of demonstrations, and save it."""
    from penchant.storage import check_writable

    refuse_to_overwrite(output, log, *roles["join"] or ())
    check_writable(output)
    policy = penchant.clone(log, env, recipe=recipe, env_kwargs=keywords_in(env_kwargs), seed=seed, **roles)
    (policy if acting_as is None else policy.as_person(acting_as)).save(output)
    print(f"Saved {policy!r} as {output}.")
