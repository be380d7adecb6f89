"""From a log of demonstrations to a policy."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from penchant.cloning.demonstrations import Demonstrations
from penchant.cloning.outputs import Amounts, outputs_of
from penchant.cloning.policy import Policy
from penchant.cloning.recipes import RECIPES, people_of
from penchant.errors import InputError, check_seed, listed, suggestion
from penchant.formats.tables import Table, read
from penchant.log import cells
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords
from penchant.progress import showing
from penchant.worlds import tasks


def clone(
    log: "Table | Log",
    env: "str | tasks.Env | None" = None,
    *,
    recipe: str = "default",
    env_kwargs: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: bool = True,
    **roles: Unpack[RoleKeywords],
) -> Policy:
    """Learn to act as the demonstrators in a steps log did. Of `env`, only its spaces and its decoder are used."""
    if recipe not in RECIPES:
        raise InputError(f"There is no recipe {recipe!r}.{suggestion(recipe, RECIPES)} Choose from {listed(RECIPES)}.")
    if env is None and env_kwargs:
        raise InputError("--env-kwargs needs an --env to go to.")
    check_seed(seed)
    made = None if env is None else tasks.make(env, env_kwargs)
    if made is not None and not isinstance(log, Log):
        # The action space says what whole numbers, and lists of them, stand for.
        outputs = outputs_of(made)
        roles["continuous"] = isinstance(outputs, Amounts)
        roles["compound"] = not roles["continuous"] and bool(outputs.shape)
    shown = Demonstrations.of(read(log, **roles), made)
    if not shown.plain and recipe.startswith("paper"):
        raise InputError("The paper's recipes need each action to be one label. Use the default.")
    with showing("Cloning", progress) as advance:
        weights = RECIPES[recipe](shown, np.random.default_rng(seed), advance)
    people = tuple(cells.as_text(shown.log.people)) if people_of(shown) else ()
    return Policy(shown.inputs, shown.outputs, weights, shown.binding, people)
