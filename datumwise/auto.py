"""Importing this module teaches the Auto classes about Datumwise, so they need no remote code."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from modeling_datumwise.configuration import DatumwiseConfig
from modeling_datumwise.modeling import (
    DatumwiseForSequenceClassification,
    DatumwiseForTableClassification,
    DatumwiseModel,
)
from tokenization_datumwise.tokenizer import DatumwiseTokenizer

__all__ = [
    "DatumwiseConfig",
    "DatumwiseForSequenceClassification",
    "DatumwiseForTableClassification",
    "DatumwiseModel",
    "DatumwiseTokenizer",
]

AutoConfig.register(DatumwiseConfig.model_type, DatumwiseConfig)
AutoModel.register(DatumwiseConfig, DatumwiseModel)
AutoModelForSequenceClassification.register(DatumwiseConfig, DatumwiseForSequenceClassification)
AutoTokenizer.register(DatumwiseConfig, DatumwiseTokenizer)
