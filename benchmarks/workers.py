"""Jobs in a process for each core."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any


def on_all_cores(work: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
    context = multiprocessing.get_context("spawn")
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else [None] * (os.cpu_count() or 1)
    free = context.Queue()
    for core in cores:
        free.put(core)
    with context.Pool(len(cores), _keep_to_one_core, (free,)) as pool:
        yield from pool.imap(work, jobs)


def _keep_to_one_core(free: Any) -> None:
    """Otherwise each worker's libraries start a thread for every core."""
    if (core := free.get()) is not None:
        os.sched_setaffinity(0, {core})
