"""The `synthetic-row-detection` and `fill-cells` pipelines. Each takes a whole table, and forms its own batches."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from transformers import Pipeline

from .filling import guess_column
from .scoring import score_rows


class TablePipeline(Pipeline):
    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False
    tokenizer: Any


class SyntheticRowDetectionPipeline(TablePipeline):
    """Gives `{"score": probability of being synthetic}` for each row of a table, as `datumwise detect` does.

    The input is a DataFrame, Arrow table, dataset, dict of columns or list of dicts. In a list, rows with the same keys
    make one table.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.model.config.is_detector:
            raise ValueError("this model is no detector of synthetic rows")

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


class CellFillingPipeline(TablePipeline):
    """Gives two DataFrames of the table's shape: `filled`, with a guess in each missing cell, and `surprise`, the nats
    by which each other cell surprises the model, given the rest of its row."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not hasattr(self.model, "masked_head"):
            raise ValueError("this model has no masked head: use a base model, such as datumwise-base")

    def __call__(self, inputs: Any, *, batch_size: int | None = None, **kwargs: Any) -> Any:  # type: ignore[override]
        return self.run_single(inputs, {}, self._forward_params | self._sanitize_parameters(**kwargs)[1], {})

    def _sanitize_parameters(self, columns: Sequence[Any] | None = None, **kwargs: Any) -> tuple[dict, dict, dict]:
        return {}, {} if columns is None else {"columns": [columns] if isinstance(columns, str) else columns}, {}

    def preprocess(self, input_: Any, **parameters: Any) -> Any:
        return self.tokenizer.frame(input_)

    def _forward(self, input_tensors: Any, **parameters: Any) -> Any:
        frame, columns = input_tensors, parameters.get("columns", input_tensors.columns)
        if unknown := [name for name in columns if name not in frame.columns]:
            raise ValueError(f"the table has no column {unknown[0]!r}")
        profile = self.tokenizer.profile(frame, ignore=())
        table, filled = profile.select(frame), frame.copy()
        surprise = pd.DataFrame(np.nan, frame.index, frame.columns)
        for place in np.flatnonzero(frame.columns.isin(columns)).tolist():
            sources, surprise.iloc[:, place] = guess_column(self.model, self.tokenizer, profile, table, place)
            filled.isetitem(place, frame.iloc[sources, place].set_axis(frame.index))
        return {"filled": filled, "surprise": surprise}

    def postprocess(self, model_outputs: Any, **parameters: Any) -> dict[str, pd.DataFrame]:
        return model_outputs
