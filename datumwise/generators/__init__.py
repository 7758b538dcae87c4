"""Generators of synthetic tables. Each family is a module, imported when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from datumwise.errors import DatumwiseError

if TYPE_CHECKING:
    from .base import Generator

_FAST = {
    "copula": "copula:GaussianCopula",
    "mixture": "mixture:GaussianMixture",
    "cart": "cart:SequentialCart",
    "arf": "arf:AdversarialForest",
    "bayes": "bayes:BayesianNetwork",
    "autoregressive": "autoregressive:Autoregressive",
    "smote": "smote:Smote",
    "independent": "shortcuts:Independent",
    "jitter": "shortcuts:Jitter",
    "invented_column": "shortcuts:InventedColumn",
    "fabricator": "fabricator.generator:Fabricator",
    "synthpop": "imitations:Synthpop",
    "language_model": "imitations:LanguageModel",
    "in_context": "imitations:InContext",
    "modes": "imitations:Modes",
    "chatbot": "chatbot:Chatbot",
}
_SLOW = {"tabddpm": "tabddpm:TabDdpm", "tabsyn": "tabsyn:TabSyn", "ctgan": "ctgan:Ctgan", "tvae": "ctgan:Tvae"}
FAST_GENERATORS, PAPER_GENERATORS = tuple(_FAST), tuple(_SLOW)
GENERATORS = FAST_GENERATORS + PAPER_GENERATORS
HABITS = ("unrounded", "rounded", "clipped")


def generator_class(name: str) -> type[Generator]:
    """A built-in generator by name, or anyone's as `module:Class`."""
    path = f"{__name__}.{(_FAST | _SLOW)[name]}" if name in GENERATORS else name
    module, colon, attribute = path.partition(":")
    if not colon:
        raise DatumwiseError(f"unknown generator {name!r}: choose from {', '.join(GENERATORS)}, or give module:Class")
    try:
        return getattr(import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        extra = ": install Datumwise with its ctgan extra" if name in ("ctgan", "tvae") else ""
        raise DatumwiseError(f"cannot load the generator {name} ({error}){extra}") from error


def make_generator(name: str, **settings: Any) -> Generator:
    kind = generator_class(name)
    if unknown := sorted(settings.keys() - kind.__dataclass_fields__.keys()):
        raise DatumwiseError(f"{name} has no setting {unknown[0]}: choose from {', '.join(kind.__dataclass_fields__)}")
    return kind(**settings)
