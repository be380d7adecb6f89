"""Loopy belief propagation on the Bethe cluster graph, and sampling from what it finds.

There is a cluster for each variable and one for each table. A table is sparse: its rows are the combinations of values
that have a probability. Parents' values that no row mentions give the variable its `usual` distribution.
"""

from typing import NamedTuple

import numpy as np

from penchant.kernels import kernel


class Tables(NamedTuple):
    """A network as flat arrays, its variables ordered parents first. Each `..._at` array marks where runs start.

    A value is a place in `usual`. A link joins a table to a variable: its parents' links come first, then its own.
    """

    values_at: np.ndarray
    usual: np.ndarray
    links_at: np.ndarray
    linked: np.ndarray
    """Per link: its variable."""
    messages_at: np.ndarray
    rows_at: np.ndarray
    chances: np.ndarray
    cells_at: np.ndarray
    cells: np.ndarray
    """Per row and link: the place of the row's value among the messages. A table's rows are sorted."""
    sparse: np.ndarray
    """Per table: whether some parents' values have no row."""


@kernel
def propagate(
    tables: Tables, evidence: np.ndarray, tolerance: float, most_sweeps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each value's belief, and the last messages. Sweeps go down and up until no message moves by `tolerance`."""
    values_at, _, links_at, linked, messages_at, _, _, _, _, _ = tables
    count, room = len(values_at) - 1, messages_at[-1]
    beliefs, to_variable, to_table, fresh = evidence.copy(), np.ones(room), np.empty(room), np.empty(room)
    for sweep in range(most_sweeps):
        moved = 0.0
        for place in range(count):
            table = count - 1 - place if sweep % 2 else place
            # A variable's belief is its evidence times all its messages, so dividing by one leaves the others.
            for link in range(links_at[table], links_at[table + 1]):
                shift, total = values_at[linked[link]] - messages_at[link], 0.0
                for cell in range(messages_at[link], messages_at[link + 1]):
                    to_table[cell], fresh[cell] = beliefs[cell + shift] / to_variable[cell], 0.0
                    total += to_table[cell]
                for cell in range(messages_at[link], messages_at[link + 1]):
                    to_table[cell] /= total
            _send(tables, table, to_table, fresh)
            for link in range(links_at[table], links_at[table + 1]):
                shift, total = values_at[linked[link]] - messages_at[link], 1e-300
                for cell in range(messages_at[link], messages_at[link + 1]):
                    total += max(fresh[cell], 0.0)
                for cell in range(messages_at[link], messages_at[link + 1]):
                    message = max(fresh[cell] / total, 1e-100)
                    moved = max(moved, abs(message - to_variable[cell]))
                    to_variable[cell], beliefs[cell + shift] = message, to_table[cell] * message
        if moved < tolerance:
            break
    for variable in range(count):
        total = 0.0
        for value in range(values_at[variable], values_at[variable + 1]):
            total += beliefs[value]
        for value in range(values_at[variable], values_at[variable + 1]):
            beliefs[value] /= total
    return beliefs, to_variable


@kernel
def _send(tables: Tables, table: int, incoming: np.ndarray, outgoing: np.ndarray) -> None:
    """To each variable: the table times its other incoming messages, summed over the other variables."""
    values_at, usual, links_at, _, messages_at, rows_at, chances, cells_at, cells, sparse = tables
    parents, own = links_at[table + 1] - links_at[table] - 1, messages_at[links_at[table + 1] - 1]
    shift, usually, unmentioned = values_at[table] - own, 0.0, 1.0
    if sparse[table]:
        for cell in range(own, messages_at[links_at[table + 1]]):
            usually += usual[cell + shift] * incoming[cell]
        for cell in range(messages_at[links_at[table]], own):
            outgoing[cell] = usually
    for row in range(rows_at[table], rows_at[table + 1]):
        start, weight = cells_at[table] + (row - rows_at[table]) * (parents + 1), chances[row]
        for parent in range(parents):
            weight *= incoming[cells[start + parent]]
        outgoing[cells[start + parents]] += weight
        unmentioned -= weight
        weight *= incoming[cells[start + parents]] - usually
        for parent in range(parents):
            if weight:
                outgoing[cells[start + parent]] += weight / incoming[cells[start + parent]]
    if sparse[table] and unmentioned > 1e-14:
        for cell in range(own, messages_at[links_at[table + 1]]):
            outgoing[cell] += unmentioned * usual[cell + shift]


@kernel
def sample(tables: Tables, evidence: np.ndarray, count: int, tries: int, seed: int) -> np.ndarray:
    """(sample, variable): each is drawn, parents first, from its posterior table given the drawn parents.

    Evidence can couple parents in ways that those tables miss. So each sample is picked from `tries` such draws, by
    how much likelier the network finds it than the tables did.
    """
    values_at, usual, links_at, _, messages_at, _, chances, _, _, _ = tables
    np.random.seed(seed)  # numba's own generator, not NumPy's
    support, to_variable = propagate(tables, evidence, 1e-6, 50)
    variables = len(values_at) - 1
    for variable in range(variables):
        for value in range(values_at[variable], values_at[variable + 1]):
            support[value] /= to_variable[messages_at[links_at[variable + 1] - 1] + value - values_at[variable]]
    samples, drawn = np.empty((count, variables), np.int64), np.empty(variables, np.int64)
    for number in range(count):
        best = -np.inf
        for attempt in range(tries):
            merit = np.random.gumbel(0.0, 1.0)
            for variable in range(variables):
                low, high = _rows_given(tables, variable, drawn)
                listed, total, shift = low < high, 0.0, values_at[variable] - messages_at[links_at[variable + 1] - 1]
                for row in range(low, high) if listed else range(values_at[variable], values_at[variable + 1]):
                    value = _cell(tables, variable, row, -1) + shift if listed else row
                    weight = (chances[row] if listed else usual[row]) * support[value]
                    total += weight
                    if np.random.random() * total <= weight:
                        drawn[variable] = value - values_at[variable]
                value = values_at[variable] + drawn[variable]
                merit += np.log(total * evidence[value] / support[value])
            if attempt == 0 or merit > best:
                best = merit
                for variable in range(variables):
                    samples[number, variable] = drawn[variable]
    return samples


@kernel
def _cell(tables: Tables, table: int, row: int, link: int) -> int:
    width = tables.links_at[table + 1] - tables.links_at[table]
    return tables.cells[tables.cells_at[table] + (row - tables.rows_at[table]) * width + link % width]


@kernel
def _rows_given(tables: Tables, table: int, drawn: np.ndarray) -> tuple[int, int]:
    """The run of a table's rows that has the drawn parents' values."""
    low, high = tables.rows_at[table], tables.rows_at[table + 1]
    for parent in range(tables.links_at[table + 1] - tables.links_at[table] - 1):
        link = tables.links_at[table] + parent
        wanted = tables.messages_at[link] + drawn[tables.linked[link]]
        low = _first_from(tables, table, parent, low, high, wanted)
        high = _first_from(tables, table, parent, low, high, wanted + 1)
    return low, high


@kernel
def _first_from(tables: Tables, table: int, parent: int, low: int, high: int, wanted: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if _cell(tables, table, middle, parent) < wanted:
            low = middle + 1
        else:
            high = middle
    return low
