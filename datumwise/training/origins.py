"""Where a synthetic table comes from, as a table model learns to tell it."""

from collections.abc import Sequence

from datumwise.corpus.mixtures import MADE_UP, SCRIPT
from datumwise.detection.verdict import FABRICATED

_GENERATORS = {
    FABRICATED: (MADE_UP, SCRIPT, "fabricator"),
    "resampling": ("cart", "synthpop", "smote", "jitter", "independent"),
    "statistical": ("copula", "mixture", "bayes", "arf", "autoregressive"),
    "neural": ("tabsyn", "tabddpm", "ctgan", "tvae", "modes"),
    "language_model": ("language_model", "chatbot"),
}
ORIGINS = list(_GENERATORS)


def possible_origins(generators: Sequence[str], origins: Sequence[str]) -> list[bool]:
    """Which of `origins` would be right for rows from these generators. An unknown one is of any family."""
    known = {generator: origin for origin, members in _GENERATORS.items() for generator in members}
    families = [origin for origin in origins if origin != FABRICATED]
    possible = {origin for each in generators for origin in ([known[each]] if each in known else families)}
    return [origin in possible for origin in origins]
