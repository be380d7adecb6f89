from pathlib import Path
from typing import Annotated, Any

import typer

import penchant
from penchant.cli.options import CODES, ActingAs, EnvKwargs, LogPath, Seed, keywords_in, refuse_to_overwrite, with_roles


@with_roles(CODES)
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

    refuse_to_overwrite(output, log)
    check_writable(output)
    steps = penchant.read(log, **roles)
    policy = penchant.clone(steps, env, recipe=recipe, env_kwargs=keywords_in(env_kwargs), seed=seed)
    (policy if acting_as is None else policy.as_person(acting_as)).save(output)
    print(
        f"Cloned a policy from {steps.answered.sum():,} steps in {steps.new_episode.sum():,} episodes. Saved {output}."
    )
