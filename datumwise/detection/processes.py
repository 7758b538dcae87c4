"""The processes that `accelerate launch` started for one command."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from datumwise.errors import DatumwiseError, cause_of

_PATIENCE = timedelta(days=7)  # one process may wait for another's long file


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    size: int = 1

    def gather(self, item: Any) -> list[Any]:
        """Every process's item, in the order of their ranks."""
        if self.size == 1:
            return [item]
        from accelerate.utils import gather_object

        return gather_object([item])

    def spread(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """`map`, where each process works on every n-th item, and all get every result. An error reaches them all."""
        for start in range(0, len(items), self.size):
            own: tuple[Any, str | None] = None, None
            try:
                if start + self.rank < len(items):
                    own = work(items[start + self.rank]), None
            except Exception as error:
                own = None, cause_of(error)
            for result, cause in self.gather(own)[: len(items) - start]:
                if cause:
                    raise DatumwiseError(cause)
                yield result

    def merge(self, scores: np.ndarray) -> np.ndarray:
        """The scores of all processes, from one's own with NaN for the rest."""
        if self.size == 1:
            return scores
        import torch

        scores = np.nan_to_num(scores, nan=-1)
        torch.distributed.all_reduce(torch.from_numpy(scores), torch.distributed.ReduceOp.MAX)
        return np.where(scores < 0, np.nan, scores)

    def assign(self, sizes: Sequence[int]) -> list[int | None]:
        """The rank that takes each file, or None for a file so large that all share its rows."""
        ranks: list[int | None] = [None] * len(sizes)
        loads, rest = [0] * self.size, sum(sizes)
        for place in sorted(range(len(sizes)), key=lambda place: -sizes[place]):
            if sizes[place] * self.size > 1.5 * rest and not any(loads):
                rest -= sizes[place]
            else:
                ranks[place] = rank = loads.index(min(loads))
                loads[rank] += 1 + sizes[place]
        return ranks


@contextmanager
def join_processes() -> Iterator[Processes]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Processes()
        return
    import torch
    from accelerate import PartialState

    state = PartialState(cpu=True, timeout=_PATIENCE)  # only results pass, so a GPU's backend would gain nothing
    if torch.cuda.is_available():
        torch.cuda.set_device(state.local_process_index % torch.cuda.device_count())
    yield Processes(state.process_index, state.num_processes)
    state.wait_for_everyone()
    state.destroy_process_group()
