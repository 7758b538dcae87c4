"""AUC and accuracy, as an `evaluate` metric that needs no download."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score
from transformers import EvalPrediction

from datumwise.detection.verdict import table_logit


class DetectionMetric(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="AUC and accuracy of logits that are positive for synthetic.",
            citation="",
            features=datasets.Features(
                {"predictions": datasets.Value("float64"), "references": datasets.Value("int8")}
            ),
        )

    def _compute(self, predictions: Sequence[float], references: Sequence[int]) -> dict[str, float]:
        return measure(np.asarray(predictions), np.asarray(references))


def measure(logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    return {"auc": float(roc_auc_score(labels, logits)), "accuracy": float(((logits > 0) == labels).mean())}


def row_metrics(prediction: EvalPrediction) -> dict[str, float]:
    """With the loss over all rows. `Trainer`'s own is a mean over batches, which counts the rows that are repeated
    to fill the last batch of each process."""
    logits, labels = np.ravel(prediction.predictions), np.ravel(prediction.label_ids)
    cross_entropy = np.logaddexp(0, logits) - labels * logits
    return _evaluate(logits, labels) | {"loss": float(cross_entropy.mean())}


def table_metrics(prediction: Any) -> dict[str, float]:
    """`auc` and `accuracy` are over all rows. `mixed_auc` is over the rows of bags that hold both kinds, and
    `table_auc` tells clean bags from the others."""
    (logits, share_logits, *_), (labels, shares) = prediction.predictions, prediction.label_ids
    mixed = (shares > 0) & (shares < 1)
    return _evaluate(logits, labels) | {
        "mixed_auc": _evaluate(logits[mixed], labels[mixed])["auc"],
        "table_auc": _evaluate(table_logit(share_logits), shares > 0)["auc"],
    }


def _evaluate(logits: ArrayLike, labels: ArrayLike) -> dict[str, float]:
    metric = DetectionMetric(keep_in_memory=True)
    return metric.compute(predictions=np.ravel(logits), references=np.ravel(labels).astype(np.int8))
