"""Progress of long work, on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]
"""Called with the share of a job that has just been done. The shares add up to 1."""

SECONDS_BETWEEN_LINES = 10.0


def silent(share: float) -> None:
    """Report progress to nobody."""


def part_of(advance: Advance, size: float) -> Advance:
    """Report a job that is `size` of a larger one."""
    return lambda share: advance(share * size)


@contextmanager
def showing(title: str, enabled: bool = True) -> Iterator[Advance]:
    """A bar in a terminal. Elsewhere an occasional line, so that quick jobs print nothing."""
    if not enabled:
        yield silent
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, total=1.0)
            yield lambda share: bar.advance(task, share)
    else:
        yield _Lines(title)


class _Lines:
    def __init__(self, title: str) -> None:
        self.title, self.done, self.printed_at = title, 0.0, time.monotonic()
        self.lock = threading.Lock()

    def __call__(self, share: float) -> None:
        with self.lock:
            self.done += share
            if time.monotonic() - self.printed_at > SECONDS_BETWEEN_LINES:
                self.printed_at = time.monotonic()
                print(f"{self.title}: {self.done:.0%}", file=sys.stderr, flush=True)
