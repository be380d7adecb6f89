"""Independent jobs on all cores. Compiled code releases the interpreter's lock, so threads are enough."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")
Advance = Callable[[float], None]
MOST_THREADS = 8


def in_threads(
    work: Callable[[Job, Advance], Result], jobs: Iterable[Job], advance: Advance, most: int = MOST_THREADS
) -> list[Result]:
    """After an error or Ctrl-C, each job stops when it next reports progress."""
    if len(jobs := list(jobs)) == 1:
        return [work(jobs[0], advance)]
    stopped = Event()

    def report(share: float) -> None:
        if stopped.is_set():
            raise CancelledError
        advance(share)

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with ThreadPoolExecutor(min(cores, most)) as pool:
        try:
            return list(pool.map(lambda job: work(job, report), jobs))
        finally:
            stopped.set()
