"""Importing this module teaches the Auto classes and `pipeline` about Datumwise, so they need no remote code."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from datumwise.checkpoints import TASK
from datumwise.configuration_datumwise import DatumwiseConfig
from datumwise.modeling_datumwise import (
    DatumwiseForSequenceClassification,
    DatumwiseForTableClassification,
    DatumwiseModel,
)
from datumwise.pipeline_datumwise import SyntheticRowDetectionPipeline
from datumwise.tokenization.tokenization_datumwise import DatumwiseTokenizer

__all__ = [
    "DatumwiseConfig",
    "DatumwiseForSequenceClassification",
    "DatumwiseForTableClassification",
    "DatumwiseModel",
    "DatumwiseTokenizer",
    "SyntheticRowDetectionPipeline",
]

AutoConfig.register(DatumwiseConfig.model_type, DatumwiseConfig)
AutoModel.register(DatumwiseConfig, DatumwiseModel)
AutoModelForSequenceClassification.register(DatumwiseConfig, DatumwiseForSequenceClassification)
AutoTokenizer.register(DatumwiseConfig, DatumwiseTokenizer)
PIPELINE_REGISTRY.register_pipeline(TASK, SyntheticRowDetectionPipeline, AutoModelForSequenceClassification)
