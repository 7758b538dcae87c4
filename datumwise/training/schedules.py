"""How the strength of gradient reversal rises from 0 to 1 as training progresses from 0 to 1."""

import math
from collections.abc import Callable


def cosine(progress: float) -> float:
    """The paper's gentler schedule. It gives no formula, so this is the plain half cosine."""
    return (1 - math.cos(math.pi * progress)) / 2


def ganin(progress: float) -> float:
    """Ganin and Lempitsky's schedule, with their rate of 10."""
    return 2 / (1 + math.exp(-10 * progress)) - 1


SCHEDULES: dict[str, Callable[[float], float]] = {"cosine": cosine, "ganin": ganin}
