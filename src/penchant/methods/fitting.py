"""From a log to a fitted model."""

import warnings
from dataclasses import replace
from typing import Any, Unpack, cast

import numpy as np
import polars as pl

from penchant.errors import InputError, LeakWarning, check_seed, listed
from penchant.formats.shards import sharded
from penchant.formats.tables import Table, read
from penchant.learning.outcomes import Forecaster
from penchant.learning.transitions import action_vectors
from penchant.log.conforming import KINDS, conformed
from penchant.log.leaks import leaks
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords
from penchant.methods import arrays
from penchant.methods.arrays import answered, prepared
from penchant.methods.catalogue import METHODS, Choice, choices
from penchant.methods.checkpoints import Checkpoint, fingerprint, keeping
from penchant.methods.model import Model
from penchant.methods.neural import NeuralMethod
from penchant.methods.pooled import Pooled
from penchant.methods.recipe import FitKeywords, Recipe
from penchant.methods.roster import Roster, keys_of
from penchant.methods.streaming import Stream
from penchant.progress import Advance, part_of, showing, silent
from penchant.storage import PathLike
from penchant.workers import in_a_few_threads, workers


def fit(
    log: "Table | Log",
    method: str = "personal",
    *,
    seed: int = 0,
    validation: "Table | Log | None" = None,
    checkpoint: PathLike | None = None,
    cluster: str | None = None,
    scratch: PathLike | None = None,
    progress: bool = True,
    **keywords: Unpack[FitKeywords],
) -> Model:
    """Learn how the people in a log decide. The same log and seed give the same model.

    The paper's methods choose a few settings on the people of `validation` or, without it, on some set aside.
    A long fit saves its progress to `checkpoint`, and goes on from there. Large Parquet logs are streamed, by way of
    the folder `scratch`. `cluster` is the address of a Ray cluster to work on.
    """
    chosen, roles = choices([method], keywords)
    check_seed(seed)
    choice, kept = chosen[method], Checkpoint.at(checkpoint, chosen[method], seed)
    streams = validation is None and choice.kind.streams(choice.recipe)
    with (
        workers(cluster, in_a_few_threads) as spread,
        showing(f"Fitting {method}", progress) as advance,
        sharded(
            log if streams else None, roles, spread, part_of(advance, 0.05), scratch, kept.path if kept else None
        ) as shards,
    ):
        if shards:
            stream = Stream.of(shards, spread, part_of(advance, 0.15))
            _check(stream.sample, choice)
            with keeping(kept, lambda: stream.fingerprint):
                model = streamed(stream, choice, seed, part_of(advance, 0.8))
            return model if stream.sample.outcome is None else forecasting(model, stream.sample, seed, silent)
        read_log = read(log, **roles)
        held = validation if validation is None or isinstance(validation, Log) else read(validation, **roles)
        _check(read_log, choice)

        def work(log: Log, advance: Advance) -> Model:
            with keeping(kept, lambda: [fingerprint(log), held and fingerprint(held)]):
                model = fitted(log, choice, seed, part_of(advance, 1 if log.outcome is None else 0.7), held)
                return model if log.outcome is None else forecasting(model, log, seed, part_of(advance, 0.3))

        return spread(work, [read_log], advance)[0] if cluster else work(read_log, advance)


def _check(log: Log, choice: Choice) -> None:
    warn_of_leaks(log)
    if log.outcome is not None:
        _check_outcomes(log, choice)


def action_embeddings(
    log: "Table | Log", *, seed: int = 0, progress: bool = True, **roles: Unpack[RoleKeywords]
) -> pl.DataFrame:
    """A vector for each action of a steps log. Actions that lead to like observations and rewards lie close."""
    check_seed(seed)
    log = read(log, **roles)
    if log.layout != "steps" or log.roles.continuous:
        raise InputError(f"{log.name}: action embeddings need a steps log whose actions are labels.")
    _, fixed, decisions = prepared(answered(log))
    decisions = arrays.by_content(decisions)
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
    log = answered(log)
    encoder, fixed, decisions = prepared(log)
    roster = Roster.of(keys_of(log.people, marks := arrays.signatures(decisions)), len(log.people), len(log))
    decisions = arrays.by_content(decisions, marks)
    method, held = choice.kind.for_data(decisions, choice.recipe), None
    if validation is not None:
        validation = answered(conformed(validation, log.roles, encoder, log.labels))
        held = arrays.by_content(arrays.decisions_of(validation, encoder, method.shape))
    weights = method.fit(fixed, decisions, held, np.random.default_rng(seed), advance)
    return Model(method, weights, encoder, log.roles, actions_of(log), roster=roster)


def streamed(stream: Stream, choice: Choice, seed: int, advance: Advance) -> Model:
    method = cast(NeuralMethod, choice.kind.for_data(stream.decisions, choice.recipe))
    weights = stream.trained(method, method.with_statistics(stream.fixed, stream.decisions), seed, advance)
    return Model(method, weights, stream.encoder, stream.sample.roles, actions_of(stream.sample), roster=stream.roster)


def actions_of(log: Log) -> tuple[Any, ...]:
    return tuple(log.labels) if log.layout == "steps" else ()


def forecasting(
    model: Model, log: Log, seed: int, advance: Advance, informed: bool = True, recurrent: bool = False
) -> Model:
    """The model, unchanged, with a forecaster of the log's outcomes. If `informed`, it reads the model's belief."""
    log, method = answered(log), cast(NeuralMethod, model.method)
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
