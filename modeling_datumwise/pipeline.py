"""The `synthetic-row-detection` pipeline."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from transformers import Pipeline

from .scoring import score_rows


class SyntheticRowDetectionPipeline(Pipeline):
    """Gives `{"score": probability of being synthetic}` for each row of a table, as `datumwise detect` does.

    The input is a whole table: a DataFrame, Arrow table, dataset, dict of columns or list of dicts. In a list, rows
    with the same keys make one table. The pipeline forms its own batches.
    """

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False
    tokenizer: Any

    def __call__(self, inputs: Any, *, batch_size: int | None = None, **kwargs: Any) -> Any:  # type: ignore[override]
        if isinstance(inputs, Mapping) and not all(np.ndim(cells) for cells in inputs.values()):
            return self([inputs], **kwargs)[0]
        parameters = self._forward_params | self._sanitize_parameters(**kwargs)[1]
        if not isinstance(inputs, list | tuple):
            return self.run_single(inputs, {}, parameters, {})
        tables: dict[frozenset[object], list[int]] = {}
        for place, row in enumerate(inputs):
            if not isinstance(row, Mapping):
                raise TypeError(f"a list must hold one dict per row, not {type(row).__name__}")
            tables.setdefault(frozenset(row), []).append(place)
        results: dict[int, dict[str, float]] = {}
        for places in tables.values():
            results.update(zip(places, self.run_single([inputs[i] for i in places], {}, parameters, {}), strict=True))
        return [results[place] for place in range(len(inputs))]

    def _sanitize_parameters(self, bf16: bool | None = None, **kwargs: Any) -> tuple[dict, dict, dict]:
        return {}, {} if bf16 is None else {"bf16": bf16}, {}

    def preprocess(self, input_: Any, **parameters: Any) -> Any:
        return self.tokenizer.prepare(input_)

    def _forward(self, input_tensors: Any, **parameters: Any) -> Any:
        table, tokenizer = input_tensors, self.tokenizer
        profile = tokenizer.profile(table, prepared=True) if tokenizer.cell_features else None
        if not table.columns or (profile and not profile.column_features):
            raise ValueError(f"too few distinct rows or usable columns to score; left out: {table.ignored or 'none'}")
        return score_rows(self.model, tokenizer, table, profile=profile, **parameters)

    def postprocess(self, model_outputs: Any, **parameters: Any) -> list[dict[str, float]]:
        return [{"score": score} for score in model_outputs.tolist()]
