"""From a log to a fitted model."""

import warnings
from dataclasses import replace
from typing import Any, Unpack, cast

import numpy as np
import polars as pl

from penchant.errors import InputError, LeakWarning, check_seed, listed
from penchant.formats.tables import Table, read
from penchant.learning.chunks import Decisions
from penchant.learning.outcomes import Forecaster
from penchant.learning.transitions import action_vectors
from penchant.learning.weights import Arrays
from penchant.log.conforming import KINDS, conformed
from penchant.log.encoding import Encoder
from penchant.log.leaks import leaks
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords
from penchant.methods import arrays
from penchant.methods.catalogue import METHODS, Choice, choices
from penchant.methods.model import Model
from penchant.methods.neural import NeuralMethod
from penchant.methods.pooled import Pooled
from penchant.methods.recipe import FitKeywords, Recipe
from penchant.methods.roster import Roster
from penchant.progress import Advance, part_of, showing


def fit(
    log: "Table | Log",
    method: str = "personal",
    *,
    seed: int = 0,
    validation: "Table | Log | None" = None,
    progress: bool = True,
    **keywords: Unpack[FitKeywords],
) -> Model:
    """Learn how the people in a log decide. The same log and seed give the same model.

    The paper's methods choose a few settings on the people of `validation` or, without it, on some set aside.
    """
    chosen, roles = choices([method], keywords)
    check_seed(seed)
    log = read(log, **roles)
    if validation is not None and not isinstance(validation, Log):
        validation = read(validation, **roles)
    warn_of_leaks(log)
    if log.outcome is not None:
        _check_outcomes(log, chosen[method])
    with showing(f"Fitting {method}", progress) as advance:
        if log.outcome is None:
            return fitted(log, chosen[method], seed, advance, validation)
        model = fitted(log, chosen[method], seed, part_of(advance, 0.7), validation)
        return forecasting(model, log, seed, part_of(advance, 0.3))


def action_embeddings(
    log: "Table | Log", *, seed: int = 0, progress: bool = True, **roles: Unpack[RoleKeywords]
) -> pl.DataFrame:
    """A vector for each action of a steps log. Actions that lead to like observations and rewards lie close."""
    check_seed(seed)
    log = read(log, **roles)
    if log.layout != "steps" or log.roles.continuous:
        raise InputError(f"{log.name}: action embeddings need a steps log whose actions are labels.")
    _, fixed, decisions, _ = _prepared(log)
    with showing("Learning transitions", progress) as advance:
        vectors = action_vectors(
            Pooled.for_data(decisions, Recipe()).network, fixed, decisions, np.random.default_rng(seed), advance
        )
    columns: dict[str, Any] = {f"embedding_{place}": values for place, values in enumerate(vectors)}
    return pl.DataFrame({"action": log.labels} | columns)


def warn_of_leaks(log: Log) -> None:
    for message in leaks(log):
        warnings.warn(message, LeakWarning, stacklevel=3)


def fitted(log: Log, choice: Choice, seed: int, advance: Advance, validation: Log | None = None) -> Model:
    if log.roles.kind not in choice.kind.takes:
        others = listed(name for name, kind in METHODS.items() if log.roles.kind in kind.takes)
        raise InputError(
            f"{log.name}: here {KINDS[log.roles.kind]}, which {choice.kind.name!r} cannot learn. Use {others}."
        )
    if log.weight is not None and not issubclass(choice.kind, NeuralMethod):
        raise InputError(f"The method {choice.kind.name!r} counts every decision once, so it takes no --weight.")
    encoder, fixed, decisions, roster = _prepared(log)
    method, held = choice.kind.for_data(decisions, choice.recipe), None
    if validation is not None:
        validation = _answered(conformed(validation, log.roles, encoder, log.labels))
        held = arrays.by_content(arrays.decisions_of(validation, encoder, method.shape))
    weights = method.fit(fixed, decisions, held, np.random.default_rng(seed), advance)
    return Model(method, weights, encoder, log.roles, tuple(log.labels) if log.layout == "steps" else (), roster=roster)


def forecasting(
    model: Model, log: Log, seed: int, advance: Advance, informed: bool = True, recurrent: bool = False
) -> Model:
    """The model, unchanged, with a forecaster of the log's outcomes. If `informed`, it reads the model's belief."""
    log, method = _answered(log), cast(NeuralMethod, model.method)
    decisions = arrays.by_content(arrays.decisions_of(log, model.encoder, method.shape))
    readings = method.runner(dict(model.weights)).readings(decisions, None, part_of(advance, 0.5))
    results, rng = cast(np.ndarray, log.outcome)[decisions.index()], np.random.default_rng(seed)
    forecaster = Forecaster.of(method.shape, readings.shape[1] * informed, results, recurrent)
    fixed = {name: model.weights[name] for name in arrays.STATISTICS}
    learned = forecaster.fit(fixed, decisions, readings, results, rng, part_of(advance, 0.5))
    return replace(model, weights={**model.weights, **learned}, forecaster=forecaster)


def _check_outcomes(log: Log, choice: Choice) -> None:
    if not issubclass(choice.kind, NeuralMethod):
        raise InputError(
            f"The method {choice.kind.name!r} cannot forecast an outcome. Choose another, or use --ignore."
        )
    if np.isnan(cast(np.ndarray, log.outcome)[log.answered]).all():
        raise InputError(
            f"{log.name}: column {log.roles.parts['outcome']!r} is blank, so there is no outcome to learn."
        )


def _prepared(log: Log) -> tuple[Encoder, Arrays, Decisions, Roster]:
    log = _answered(log)
    encoder = Encoder.of(log)
    decisions = arrays.decisions_of(log, encoder, arrays.shape_of(log, encoder))
    roster = Roster.of(log.people, marks := arrays.signatures(decisions), len(log))
    return encoder, arrays.statistics_of(decisions), arrays.by_content(decisions, marks), roster


def _answered(log: Log) -> Log:
    if not log.scorable.any():
        raise InputError(
            f"{log.name}: there is nothing to learn from, because no answered decision has two or more options. "
            "Check that the right columns have the right parts."
        )
    return log if log.answered.all() else log.take(log.answered)
