"""Ways from demonstrations to a policy's weights: which examples are drawn, and how long they are studied."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from penchant.cloning import network
from penchant.cloning.demonstrations import Demonstrations
from penchant.cloning.outputs import Labels
from penchant.cloning.planning import FREE
from penchant.cloning.steering import planned_worth
from penchant.cloning.tracking import corrections
from penchant.cloning.training import Examples, Imitation, trained
from penchant.formats.tables import read
from penchant.learning.training import Budget
from penchant.learning.weights import Arrays
from penchant.memory.temporal import TemporalMemory
from penchant.progress import Advance, part_of

Recipe = Callable[[Demonstrations, np.random.Generator, Advance], Arrays]

STRIDE, BATCH, RATE = 50, 128, 0.01
CELL = 0.25
"""The width of a bin of a continuous column, in its standard deviations."""
IMAGINED_WEIGHT, LEAST_EVIDENCE, EXACT, ATTEMPTS = 0.5, 3000, 1e7, 3
AMOUNT_EVIDENCE = 3000
"""An amount that is shown to a fine precision says far more than a label does."""
PAPER_SAMPLES, PAPER_WIDTH, PAPER_BATCH, PAPER_EPOCHS, PAPER_RATE, PAPER_DECAY = 2000, 32, 256, 300, 1e-3, 1e-4


def modern(
    shown: Demonstrations, rng: np.random.Generator, advance: Advance, balanced: bool = True, steering: bool = True
) -> Arrays:
    """Every observation in memory is drawn equally often. Where a model can be learned, so is a plan for all others."""
    pointers = _remembered(shown)[1] if balanced else np.arange(len(shown.action))
    rows, action, weight = shown.rows, shown.action, 1 / np.bincount(pointers)[pointers]
    weight = weight if shown.log.weight is None else weight * shown.log.weight
    grid = shown.on_grid()
    worth = planned_worth(grid, rng) if grid and steering else None
    if grid and worth is not None:
        unseen = grid.shown == FREE
        rows, action = (
            np.vstack([rows, grid.grid.rows[unseen] + shown.lows]),
            np.append(action, worth[unseen].argmax(axis=1)),
        )
        weight = np.append(weight, np.full(unseen.sum(), IMAGINED_WEIGHT))
    elif steering and shown.plain and not any(column.count for column in shown.inputs.columns):
        imagined, steers = corrections(rows, action, ~np.roll(shown.log.new_episode, -1), rng)
        rows, action = np.vstack([rows, imagined]), np.append(action, steers)
        weight = np.append(weight, np.full(len(steers), IMAGINED_WEIGHT * weight.sum() / max(len(steers), 1)))
    examples = _examples(shown, rows, action, weight, np.arange(len(rows)), rng)
    size = len(grid.shown) if grid else len(shown.action)
    steps = STRIDE * int(np.clip(0.8 * size**0.6, 8, max(200, 3 * size / BATCH / STRIDE)))
    objective = _objective(shown, 64 if size <= 200 else 128, noisy=worth is None)
    if grid is None or worth is None:
        count = max(len(shown.action), LEAST_EVIDENCE) * (1 if isinstance(shown.outputs, Labels) else AMOUNT_EVIDENCE)
        return trained(objective, examples, count, Budget(steps, BATCH, RATE, STRIDE), rng, advance)

    # A plan is only as good as its weakest step, so study goes on until every clear-cut state is right.
    states, right = grid.grid.states((rows - shown.lows).astype(int)), np.zeros(worth.shape)
    np.add.at(right, (states, action), 1)
    clear, everywhere = right.max(axis=1) == right.sum(axis=1), shown.inputs.encoded(1.0 * grid.grid.rows + shown.lows)
    for attempt in range(ATTEMPTS):
        budget = Budget(steps << attempt, BATCH, RATE, STRIDE)
        weights = trained(objective, examples, EXACT, budget, rng, part_of(advance, 0.9 * 0.1**attempt))
        if (network.logits(weights, *everywhere).argmax(axis=1) == right.argmax(axis=1))[clear].all():
            break
    return weights


def paper(shown: Demonstrations, rng: np.random.Generator, advance: Advance, balance: str | None) -> Arrays:
    """The paper's learner, on pairs sampled from memory and balanced by `balance`, or with None on the log itself."""
    return paper_learner(shown, paper_examples(shown, rng, balance), PAPER_EPOCHS, rng, advance)


def paper_learner(
    shown: Demonstrations, examples: Examples, epochs: int, rng: np.random.Generator, advance: Advance
) -> Arrays:
    steps = epochs * -(-len(examples.action) // PAPER_BATCH)
    budget = Budget(steps, PAPER_BATCH, PAPER_RATE, STRIDE if steps % STRIDE == 0 else 1, plain=True)
    return trained(_objective(shown, PAPER_WIDTH, noisy=False), examples, 1 / PAPER_DECAY, budget, rng, advance)


def paper_examples(shown: Demonstrations, rng: np.random.Generator, balance: str | None) -> Examples:
    steps, action = np.arange(len(shown.action)), shown.action
    if balance:
        memory, pointers = _remembered(shown)

        def drawn(count: int, **cue: int) -> list[tuple[int, int]]:
            samples = memory.models.network(memory.models.root).sample(count, cue, seed=int(rng.integers(2**31)))
            return [(sample["O0"], sample["A0"]) for sample in samples]

        if balance == "actions":
            pairs = drawn(PAPER_SAMPLES)
            counts = np.bincount([taken for _, taken in pairs], minlength=shown.outputs.size)
            pairs += [pair for taken in np.unique(action) for pair in drawn(counts.max() - counts[taken], A0=taken)]
        else:
            cues, times = np.unique(rng.choice(np.unique(pointers), PAPER_SAMPLES), return_counts=True)
            pairs = [pair for cue, count in zip(cues, times, strict=True) for pair in drawn(count, O0=cue)]
        # A pointer stands for a bin of continuous values, so one of the steps that fell in it supplies them.
        (pointer, action), order = np.array(pairs).T, np.argsort(pointers, kind="stable")
        first = np.searchsorted(pointers[order], pointer)
        steps = order[first + rng.integers(np.bincount(pointers)[pointer])]
    return replace(_examples(shown, shown.rows[steps], action, np.ones(len(steps)), steps, rng), allowed=None)


RECIPES: dict[str, Recipe] = {
    "default": modern,
    "balanced": partial(modern, steering=False),
    "resampled": partial(modern, balanced=False, steering=False),
    "paper": partial(paper, balance="actions"),
    "paper-observations": partial(paper, balance="observations"),
    "baseline": partial(paper, balance=None),
}


def people_of(shown: Demonstrations) -> int:
    return len(shown.log.people) * (len(shown.log.people) > 1)


def _remembered(shown: Demonstrations) -> tuple[TemporalMemory, np.ndarray]:
    """A memory of the steps, and each one's observation pointer."""
    numbers, codes = shown.inputs.encoded(shown.rows)
    # Bins of equal mass would hide how lopsided the demonstrations are.
    cells = np.where(codes[:, 1:] > 0, codes[:, 1:], np.round(numbers / CELL))
    columns = {f"column {place}": values for place, values in enumerate(cells.T)}
    memory = TemporalMemory(length=1)
    return memory, np.array(memory.insert(read(pl.DataFrame(columns | {"action": shown.action if shown.plain else 0}))))


def _objective(shown: Demonstrations, width: int, noisy: bool) -> Imitation:
    inputs = shown.inputs
    return Imitation(len(inputs.columns), inputs.vocabulary + people_of(shown), shown.outputs, width, noisy)


def _examples(
    shown: Demonstrations,
    rows: np.ndarray,
    action: np.ndarray,
    weight: np.ndarray,
    steps: np.ndarray,
    rng: np.random.Generator,
) -> Examples:
    """`steps` beyond the log are imagined. Of several people, each example comes with its person and without."""
    imagined, allowed, person = max(0, steps.max() + 1 - len(shown.action)), shown.allowed, np.zeros(len(rows), int)
    if allowed is not None:
        allowed = np.pad(allowed, ((0, imagined), (0, 0)), constant_values=True)[steps]
    again = np.tile(np.arange(len(rows)), 2 if people_of(shown) else 1)
    if people_of(shown):
        person = np.append(
            person, 1 + np.append(shown.log.person, rng.integers(people_of(shown), size=imagined))[steps]
        )
    numbers, codes = shown.inputs.encoded(rows[again], person)
    return Examples(numbers, codes, action[again], weight[again], None if allowed is None else allowed[again])
