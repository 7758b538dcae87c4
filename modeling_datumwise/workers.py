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
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

_MAX_WORKERS = 32  # each holds its own piece of work in memory
_inherited: Any = None  # in a worker, its work and its items


def count_workers() -> int:
    """As many as PyTorch has threads, where forking is safe. Elsewhere a new process would spend seconds on imports."""
    if sys.platform != "linux" or _inherited or multiprocessing.current_process().daemon:
        return 1
    if torch := sys.modules.get("torch"):
        return min(torch.get_num_threads(), _MAX_WORKERS)
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(wanted) if wanted.isdecimal() and int(wanted) else len(os.sched_getaffinity(0)), _MAX_WORKERS)


@contextmanager
def in_workers[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], workers: int, *, ahead: int = 64
) -> Iterator[Iterator[Result]]:
    """Like `map`, but the work starts at once, beside the caller's. With 0 workers, it is `map`.

    Args:
        ahead: how many results of each worker may wait to be collected.
    """
    if not workers or not len(items):
        yield map(work, items)
        return
    pool = ProcessPoolExecutor(min(workers, len(items)), multiprocessing.get_context("fork"), _start, (work, items))
    with one_blas_thread(), warnings.catch_warnings():
        # The idle thread pools of Arrow and OpenBLAS are made anew after a fork.
        warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
        waiting = deque(pool.submit(_work_on, place) for place in range(min(len(items), ahead * workers)))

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
    except BaseException:  # such as Ctrl+C, after which nobody waits for what is under way
        pool.terminate_workers()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def map_in_workers[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` on all cores, for results too large to pile up."""
    workers = count_workers()
    with in_workers(work, items, workers if min(workers, len(items)) > 1 else 0, ahead=1) as results:
        yield from results


@contextmanager
def aside[Result](work: Callable[[], Result], *, is_worth_it: bool = True) -> Iterator[Callable[[], Result]]:
    """Yields a function that gives the work's result. Where there is a core to spare, a worker has started on it."""
    with in_workers(lambda _: work(), [None], int(is_worth_it and count_workers() > 1)) as results:
        yield lambda: next(results)


def one_blas_thread() -> AbstractContextManager[object]:
    """NumPy's own threads would spin beside ours."""
    return nullcontext() if _thread_pools() is None else _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    """Finding them takes milliseconds."""
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:  # the Hub's copy of this file asks for no further package
        return None
    return ThreadpoolController()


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
