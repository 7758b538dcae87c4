"""Importing this module teaches the Auto classes about Datumwise, so they need no remote code."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from datumwise.configuration_datumwise import DatumwiseConfig
from datumwise.modeling_datumwise import (
    DatumwiseForSequenceClassification,
    DatumwiseForTableClassification,
    DatumwiseModel,
)
from datumwise.tokenization.tokenization_datumwise import DatumwiseTokenizer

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
