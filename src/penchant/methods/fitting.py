"""From a log to a fitted model."""

import warnings
from typing import Unpack

import numpy as np

from penchant.errors import InputError, LeakWarning, check_seed
from penchant.formats.tables import Table, read
from penchant.log.encoding import Encoder
from penchant.log.leaks import leaks
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords
from penchant.methods import arrays
from penchant.methods.catalogue import method_named
from penchant.methods.contract import Method
from penchant.methods.model import Model
from penchant.progress import Advance, showing


def fit(
    log: "Table | Log", method: str = "personal", *, seed: int = 0, progress: bool = True, **roles: Unpack[RoleKeywords]
) -> Model:
    """Learn how the people in a log decide. The same log and seed give the same model."""
    kind = method_named(method)
    check_seed(seed)
    log = read(log, **roles)
    warn_of_leaks(log)
    with showing(f"Fitting {method}", progress) as advance:
        return fitted(log, kind, seed, advance)


def warn_of_leaks(log: Log) -> None:
    for message in leaks(log):
        warnings.warn(message, LeakWarning, stacklevel=3)


def fitted(log: Log, kind: type[Method], seed: int, advance: Advance) -> Model:
    if not log.scorable.any():
        raise InputError(
            f"{log.name}: there is nothing to learn from, because no answered decision has two or more options. "
            "Check that the right columns have the right parts."
        )
    log = log if log.answered.all() else log.take(log.answered)
    encoder = Encoder.of(log)
    decisions = arrays.decisions_of(log, encoder, arrays.shape_of(log, encoder))
    fixed, decisions = arrays.statistics_of(decisions), arrays.by_content(decisions)
    method = kind.for_data(decisions)
    weights = method.fit(fixed, decisions, np.random.default_rng(seed), advance)
    return Model(method, weights, encoder, log.roles, tuple(log.labels) if log.layout == "steps" else ())
