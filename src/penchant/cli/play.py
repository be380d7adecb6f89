import json
from pathlib import Path
from typing import Annotated

import typer

import penchant
from penchant.cli.options import ActingAs, AsJson, EnvKwargs, Seed, keywords_in


def play(
    policy: Annotated[Path, typer.Argument(metavar="POLICY", help="A file saved by clone.", readable=False)],
    env: Annotated[str, typer.Option(metavar="ID", help="The Gymnasium task to play.")],
    env_kwargs: EnvKwargs = None,
    episodes: Annotated[int, typer.Option(help="How many episodes.")] = 200,
    stochastic: Annotated[bool, typer.Option("--stochastic", help="Draw each action, not the likeliest.")] = False,
    acting_as: ActingAs = None,
    as_json: AsJson = False,
    seed: Seed = 0,
) -> None:
    """Score a policy: its mean return, with a 95% interval."""
    loaded = penchant.Policy.load(policy)
    result = penchant.play(
        loaded if acting_as is None else loaded.as_person(acting_as),
        env,
        episodes=episodes,
        deterministic=not stochastic,
        env_kwargs=keywords_in(env_kwargs),
        seed=seed,
    )
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)
