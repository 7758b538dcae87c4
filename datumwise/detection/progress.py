"""How far a run has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

OnProgress = Callable[[float], object]  # is told the share of the work that is done


def silent(_share: float) -> None:
    """Shows no progress."""


@contextmanager
def progress_bar(*, hidden: bool = False) -> Iterator[OnProgress]:
    """Shown on a terminal only, and only after a second."""
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc="Scoring", total=1000, bar_format=layout, leave=False, disable=hidden or None, delay=1) as bar:
        yield lambda share: bar.update(round(1000 * share) - bar.n)
