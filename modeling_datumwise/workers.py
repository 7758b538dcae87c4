"""Spreading work over forked processes, as PyTorch's `DataLoader` does.

Unlike threads, they do not wait for the interpreter's lock. They inherit their work and its data, so only results are
copied. Each has one thread, and must not touch an accelerator. This module loads without PyTorch.
"""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 4  # items for each worker that may be under way or done, and not yet collected
_inherited: Any = None  # in a worker, its work and its items


def count_workers() -> int:
    """As many as PyTorch has threads, where forking is safe. Elsewhere a new process would spend seconds on imports."""
    if sys.platform != "linux" or _inherited or multiprocessing.current_process().daemon:
        return 1
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdecimal() and int(wanted) else len(os.sched_getaffinity(0))


@contextmanager
def in_workers(work: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Iterator[Result]]:
    """Like `map`, but the work starts at once, beside the caller's. With 0 workers, it is `map`."""
    if not workers or not len(items):
        yield map(work, items)
        return
    pool = ProcessPoolExecutor(min(workers, len(items)), multiprocessing.get_context("fork"), _start, (work, items))
    with warnings.catch_warnings():  # the idle thread pools of Arrow and OpenBLAS are made anew after a fork
        warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
        waiting = deque(pool.submit(_work_on, place) for place in range(min(len(items), _AHEAD * workers)))

    def results() -> Iterator[Result]:
        try:
            for place in range(len(waiting), len(items)):
                waiting.append(pool.submit(_work_on, place))
                yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except BrokenProcessPool as error:
            raise MemoryError("a worker process was killed, most likely for lack of memory") from error

    try:
        yield results()
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any], items: Sequence[Any]) -> None:
    global _inherited
    _inherited = work, items
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _work_on(place: int) -> Any:
    work, items = _inherited
    return work(items[place])
