"""Datumwise tells whether the rows of a table it has never seen are real or made by a generator.

Names are imported on first use, which keeps PyTorch out of `datumwise --help`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modeling_datumwise.datums import DatumCache
    from modeling_datumwise.pipeline import CellFillingPipeline, SyntheticRowDetectionPipeline

    from .auto import (
        DatumwiseConfig,
        DatumwiseForMaskedDatums,
        DatumwiseForSequenceClassification,
        DatumwiseForTableClassification,
        DatumwiseModel,
        DatumwiseTokenizer,
    )
    from .checkpoints import export, load_checkpoint
    from .corpus.builder import build_corpus
    from .corpus.dataset import load_corpus, split_corpus
    from .detection.cleaning import Cleaning, clean
    from .detection.flow import detect
    from .detection.result import Detection
    from .detection.screening import screen
    from .errors import DatumwiseError
    from .generators import make_generator
    from .generators.base import Generator
    from .report.page import write_report
    from .tables.reading import read_records

__all__ = [
    "CellFillingPipeline",
    "Cleaning",
    "DatumCache",
    "DatumwiseConfig",
    "DatumwiseError",
    "DatumwiseForMaskedDatums",
    "DatumwiseForSequenceClassification",
    "DatumwiseForTableClassification",
    "DatumwiseModel",
    "DatumwiseTokenizer",
    "Detection",
    "Generator",
    "SyntheticRowDetectionPipeline",
    "build_corpus",
    "clean",
    "detect",
    "export",
    "load_checkpoint",
    "load_corpus",
    "make_generator",
    "read_records",
    "screen",
    "split_corpus",
    "write_report",
]

_MODULES = {
    "Cleaning": ".detection.cleaning",
    "CellFillingPipeline": "modeling_datumwise.pipeline",
    "DatumCache": "modeling_datumwise.datums",
    "DatumwiseConfig": ".auto",
    "DatumwiseError": ".errors",
    "DatumwiseForMaskedDatums": ".auto",
    "DatumwiseForSequenceClassification": ".auto",
    "DatumwiseForTableClassification": ".auto",
    "DatumwiseModel": ".auto",
    "DatumwiseTokenizer": ".auto",
    "Detection": ".detection.result",
    "Generator": ".generators.base",
    "SyntheticRowDetectionPipeline": "modeling_datumwise.pipeline",
    "build_corpus": ".corpus.builder",
    "clean": ".detection.cleaning",
    "detect": ".detection.flow",
    "export": ".checkpoints",
    "load_checkpoint": ".checkpoints",
    "load_corpus": ".corpus.dataset",
    "make_generator": ".generators",
    "read_records": ".tables.reading",
    "screen": ".detection.screening",
    "split_corpus": ".corpus.dataset",
    "write_report": ".report.page",
}

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)
