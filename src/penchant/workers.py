"""Where independent jobs run: in threads, in processes or on a Ray cluster. Each way takes and gives the same things.

A job may be run again if its worker dies, so it must give the same result, and write its files whole or not at all.
"""

import logging
import socket
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from penchant.errors import InputError, extra
from penchant.learning.threads import in_threads
from penchant.progress import Advance

Work = Callable[[Any, Advance], Any]
Spread = Callable[[Work, Sequence[Any], Advance], list[Any]]
"""Does the work of each job, and gives the results in order."""
FEW_THREADS, RETRIES, PATIENCE = 3, 5, 5.0


def in_a_few_threads(work: Work, jobs: Sequence[Any], advance: Advance) -> list[Any]:
    """For jobs that each take much memory."""
    return in_threads(work, jobs, advance, FEW_THREADS)


def in_processes(work: Work, jobs: Sequence[Any], advance: Advance) -> list[Any]:
    """For jobs that hold the interpreter's lock."""
    from joblib import Parallel, delayed

    pool = Parallel(-1 if len(jobs) > 2 else 1, return_as="generator")
    return [_received(sent, advance) for sent in pool(delayed(_elsewhere)(work, job) for job in jobs)]


@contextmanager
def workers(cluster: str | None, here: Spread = in_threads) -> Iterator[Spread]:
    """A program that has joined a cluster already keeps its connection."""
    if cluster is None:
        yield here
        return
    ray = extra("ray", "ray")
    if joined := not ray.is_initialized():
        _join(ray, cluster)
    remote = ray.remote(max_retries=RETRIES)(_elsewhere)

    def on_cluster(work: Work, jobs: Sequence[Any], advance: Advance) -> list[Any]:
        shared = ray.put(work)
        try:
            return [_received(ray.get(task), advance) for task in [remote.remote(shared, job) for job in jobs]]
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            raise InputError(
                f"The cluster at {cluster} failed ({str(error).splitlines()[0]}). Run this again."
            ) from error

    try:
        yield on_cluster
    finally:
        if joined:
            ray.shutdown()


def _join(ray: Any, address: str) -> None:
    try:
        if address != "auto":
            # Ray itself would try a wrong address for minutes.
            place = urlsplit(address if "://" in address else f"//{address}")
            if not (place.hostname and place.port):
                raise ValueError("it is not HOST:PORT, or auto")
            socket.create_connection((place.hostname, place.port), PATIENCE).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address!r} ({error}). Start one with ray start.") from error


def _elsewhere(work: Work, job: Any) -> tuple[Any, float, list[Any]]:
    """The result, with the progress and the warnings that the caller would have had."""
    shares: list[float] = []
    with warnings.catch_warnings(record=True) as caught:
        result = work(job, shares.append)
    return result, sum(shares), [each.message for each in caught]


def _received(sent: tuple[Any, float, list[Any]], advance: Advance) -> Any:
    result, share, messages = sent
    for message in messages:
        warnings.warn(message, stacklevel=2)
    advance(share)
    return result
