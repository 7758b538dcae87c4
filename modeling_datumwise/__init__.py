"""Datumwise tells whether the rows of a table it has never seen are real or made by a generator.

Names are imported on first use, which keeps PyTorch out of `datumwise --help`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .audit.detection import detect
    from .audit.report import write_report
    from .audit.result import Detection
    from .auto import (
        DatumwiseConfig,
        DatumwiseForSequenceClassification,
        DatumwiseForTableClassification,
        DatumwiseModel,
        DatumwiseTokenizer,
    )
    from .checkpoints import export, load_checkpoint
    from .corpus.builder import build_corpus
    from .corpus.dataset import load_corpus, split_corpus
    from .datums import DatumCache
    from .errors import DatumwiseError
    from .generators import make_generator
    from .generators.base import Generator
    from .pipeline_datumwise import SyntheticRowDetectionPipeline

__all__ = [
    "DatumCache",
    "DatumwiseConfig",
    "DatumwiseError",
    "DatumwiseForSequenceClassification",
    "DatumwiseForTableClassification",
    "DatumwiseModel",
    "DatumwiseTokenizer",
    "Detection",
    "Generator",
    "SyntheticRowDetectionPipeline",
    "build_corpus",
    "detect",
    "export",
    "load_checkpoint",
    "load_corpus",
    "make_generator",
    "split_corpus",
    "write_report",
]

_MODULES = {
    "DatumCache": "datums",
    "DatumwiseError": "errors",
    "Detection": "audit.result",
    "Generator": "generators.base",
    "SyntheticRowDetectionPipeline": "pipeline_datumwise",
    "build_corpus": "corpus.builder",
    "detect": "audit.detection",
    "export": "checkpoints",
    "load_checkpoint": "checkpoints",
    "load_corpus": "corpus.dataset",
    "make_generator": "generators",
    "split_corpus": "corpus.dataset",
    "write_report": "audit.report",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'auto')}"), name)
