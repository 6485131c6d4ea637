"""Spreads independent jobs over all cores.

The jobs are mostly short calls into C, over which threads would fight for the GIL and gain nothing.
So the workers are forks: they start at once and inherit their input, and only results are pickled.
A process that has other threads cannot fork safely, and gets threads.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from edge import host

T = TypeVar("T")
R = TypeVar("R")
_inherited: tuple[Callable[[Any], Any], Sequence[Any]]  # in a worker


def _adopt(function: Callable[[T], R], items: Sequence[T]) -> None:
    global _inherited
    _inherited = function, items
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    host.end_with_parent()


def _work(index: int) -> Any:
    function, items = _inherited
    return function(items[index])


def on_all_cores(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """As `map`. The function must not use a database or a connection that is open already."""
    cores = min(len(os.sched_getaffinity(0)), len(items))
    if cores < 2:
        yield from map(function, items)
        return
    import multiprocessing  # slow to import, and one assessment has no need of it
    from concurrent import futures

    pool: futures.Executor
    if threading.active_count() > 1 or multiprocessing.current_process().daemon:
        pool = futures.ThreadPoolExecutor(cores)
        results = pool.map(function, items)
    else:
        forking = multiprocessing.get_context("fork")
        pool = futures.ProcessPoolExecutor(cores, forking, _adopt, (function, items))
        results = pool.map(_work, range(len(items)), chunksize=len(items) // (32 * cores) + 1)
    try:
        yield from results
    finally:
        pool.shutdown(cancel_futures=True)
