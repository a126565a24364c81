"""Spreading work over the cores, when there is enough of it to pay for starting processes."""

from __future__ import annotations

import gc
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# About what starting the processes costs.
START_SECONDS = 0.5


def mapped(
    task: Callable[[Item], Result], items: Iterable[Item], count: int, jobs: int
) -> Generator[Result, None, None]:
    """`map` of a pure function over `count` items, in up to `jobs` processes; -1 for all cores.

    The first items are done here, which shows how long the rest would take.
    """
    left, started = iter(items), time.monotonic()
    for done, item in enumerate(left, 1):
        yield _collecting_as(gc.get_threshold(), task, item)
        spent, to_do = time.monotonic() - started, count - done
        if jobs != 1 and to_do > 1 and min(spent, spent / done * to_do / 4) >= START_SECONDS:
            yield from _in_processes(task, left, jobs)


def _in_processes(
    task: Callable[[Item], Result], items: Iterator[Item], jobs: int
) -> Iterator[Result]:
    from joblib import Parallel, delayed

    calls = (delayed(_collecting_as)(gc.get_threshold(), task, item) for item in items)
    with _interrupts_ignored():
        results = Parallel(jobs, return_as="generator")(calls)
    try:
        # `yield from` would close the results before the filter below is in place.
        for result in results:  # noqa: UP028
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):
            # When the caller stops early, joblib warns of the work that it cancels.
            results.close()


def _collecting_as(
    threshold: tuple[int, int, int], task: Callable[[Item], Result], item: Item
) -> Result:
    gc.set_threshold(*threshold)
    result = task(item)
    # What the task left is nearly all garbage now; in the middle of the next, little would be.
    gc.collect(0)
    return result


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """Processes started meanwhile inherit this, so they leave Ctrl-C to the one that ends them."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
