"""Where a person's behaviour stops fitting their past."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from penchant.analysis.watching import Watched, blocks, log_likelihoods, need_answers, need_people
from penchant.formats.tables import Table
from penchant.log.log import Log, runs
from penchant.log.roles import RoleKeywords
from penchant.methods.model import Model
from penchant.progress import part_of, showing

SHORTEST, LONGEST, PLACES_IN_A_WINDOW, LEAST_ODDS = 16, 400, 16, 20


def changes(model: Model, log: "Table | Log", *, progress: bool = True, **roles: Unpack[RoleKeywords]) -> pl.DataFrame:
    """The decisions from which a stranger explains what follows far better than the person's own past does.

    `evidence` is the log of that ratio.
    """
    need_people(model, "tell when someone changes")
    log = model.read(log, roles)
    need_answers(log)
    log = log.take(log.answered)
    with showing("Looking for changes", progress) as advance:
        watched = Watched.of(model, log, part_of(advance, 0.1))
        lengths = watched.decisions.lengths
        window = np.clip(lengths // 8, SHORTEST, LONGEST)
        stride = window // PLACES_IN_A_WINDOW
        places = np.flatnonzero((log.seen > 0) & (log.seen % stride[log.person] == 0))
        owner = log.person[places]
        spans = np.minimum(window[owner], lengths[owner] - log.seen[places])
        evidence = np.zeros(len(places))
        for some in blocks(spans * log.size[places]) if len(places) else ():
            windows = replace(watched.decisions, starts=places[some], lengths=spans[some])
            gaps = log_likelihoods(model, windows, None) - watched.log_likelihoods[runs(places[some], spans[some])]
            evidence[some] = np.add.reduceat(gaps, np.cumsum(spans[some]) - spans[some])
            advance(0.9 * len(some) / len(places))
    # If the model is right, a ratio passes c with a chance below 1/c. Each window in a history is another try.
    strong = np.flatnonzero(evidence > np.log(LEAST_ODDS * np.maximum(lengths / window, 1))[owner])
    taken, found = np.zeros(len(log), bool), []
    for each in strong[np.argsort(-evidence[strong], kind="stable")]:
        if not taken[place := places[each]]:
            taken[place - min(log.seen[place], window[owner[each]]) : place + spans[each]] = True
            found.append(each)
    flagged = np.sort(np.array(found, int))
    return log.keys[places[flagged]].with_columns(evidence=evidence[flagged])
