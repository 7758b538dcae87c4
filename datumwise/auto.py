"""Importing this module teaches the Auto classes about Datumwise, so they need no remote code."""

from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from modeling_datumwise.configuration import DatumwiseConfig
from modeling_datumwise.modeling import (
    DatumwiseForMaskedDatums,
    DatumwiseForSequenceClassification,
    DatumwiseForTableClassification,
    DatumwiseModel,
)
from tokenization_datumwise.tokenizer import DatumwiseTokenizer

__all__ = [
    "DatumwiseConfig",
    "DatumwiseForMaskedDatums",
    "DatumwiseForSequenceClassification",
    "DatumwiseForTableClassification",
    "DatumwiseModel",
    "DatumwiseTokenizer",
]

AutoConfig.register(DatumwiseConfig.model_type, DatumwiseConfig)
AutoModel.register(DatumwiseConfig, DatumwiseModel)
AutoModelForMaskedLM.register(DatumwiseConfig, DatumwiseForMaskedDatums)
# Of several classes, Transformers takes the one that a checkpoint names, or else the first.
AutoModelForSequenceClassification.register(
    DatumwiseConfig, (DatumwiseForSequenceClassification, DatumwiseForTableClassification)
)
AutoTokenizer.register(DatumwiseConfig, DatumwiseTokenizer)
