"""The character tokenizer: a row becomes one `[CLS]<column>:<value>` datum per cell."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import BatchEncoding, TokenizersBackend

from .canonical import canonical_name, canonical_text
from .columns import choose_columns
from .profile import Profile
from .table import Table

PAD, CLS = "[PAD]", "[CLS]"


class DatumwiseTokenizer(TokenizersBackend):
    """One token per ASCII character and one per UTF-8 byte of any other, so nothing is unknown.

    Names and values are cut separately, to `max_name_length` and `max_value_length` tokens. A table model's
    tokenizer also gives the statistics that `cell_features` and `column_features` name.
    """

    model_input_names = ["input_ids", "attention_mask"]  # noqa: RUF012
    _auto_class = "AutoTokenizer"
    _tokenizer: Any

    def __init__(
        self,
        max_name_length: int = 24,
        max_value_length: int = 32,
        cell_features: Sequence[str] = (),
        column_features: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        self.cell_features, self.column_features = list(cell_features), list(column_features)
        self.max_name_length, self.max_value_length = max_name_length, max_value_length
        tokens = [PAD, CLS, *sorted(pre_tokenizers.ByteLevel.alphabet())]
        self._tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, merges=[]))
        self._tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        self._tokenizer.decoder = decoders.ByteLevel()
        kwargs |= {"pad_token": PAD, "cls_token": CLS, "split_special_tokens": True}
        saved = ("max_name_length", "max_value_length", "cell_features", "column_features")
        super().__init__(**{key: getattr(self, key) for key in saved}, **kwargs)

    def prepare(self, table: Any) -> Table:
        """A whole table as it is scored: spellings settled, keys and free text left out, columns in a fixed order."""
        return choose_columns(Table.of(table))

    def profile(self, table: Any) -> Profile:
        """The context that a table model needs: statistics of a whole table, without labels."""
        return Profile(self.prepare(table))

    def __call__(
        self,
        rows: Any,
        *,
        context: Profile | None = None,
        packed: bool = False,
        padding: bool | str = True,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        """Tokenize rows, which may come from different tables.

        Args:
            rows: a dict, a list of dicts or of `(name, value)` lists, a DataFrame or a list of them, an Arrow table,
                a dataset or one of its batches.
            context: for a table model, the `profile` of the one table that the rows come from.
            packed: list each distinct datum once. `input_ids` is then [datums, tokens], and `datum_index`
                [rows, columns] points into it, with -1 for padding. Otherwise `input_ids` is [rows, columns, tokens].
            padding: `"max_length"` pads every datum to the longest possible one, not to the longest in the batch.
        """
        if isinstance(rows, Mapping) and not all(np.ndim(cells) for cells in rows.values()):
            rows = [rows]
        statistics: dict[str, np.ndarray] = {}
        if self.cell_features:
            rows, statistics = self._read_in_context(rows, context)
        names, values, index = _distinct_datums(rows)
        input_ids = self._encode(names, values, full_width=padding == "max_length")
        if packed:
            arrays = {"input_ids": input_ids, "attention_mask": input_ids != self.pad_token_id, "datum_index": index}
        else:
            input_ids = np.pad(input_ids, [(0, 1), (0, 0)], constant_values=self.pad_token_id)[index]
            arrays = {"input_ids": input_ids, "attention_mask": (input_ids != self.pad_token_id).astype(np.int64)}
        arrays |= statistics
        if return_tensors is None:
            return BatchEncoding({key: array.tolist() for key, array in arrays.items()})
        return BatchEncoding(arrays, tensor_type=return_tensors)

    def _read_in_context(self, rows: Any, context: Profile | None) -> tuple[Table, dict[str, np.ndarray]]:
        if context is None:
            raise ValueError("a table model reads rows in their table's light: pass context=tokenizer.profile(table)")
        if not context.column_features:
            raise ValueError("the context's table has too few distinct rows or usable columns to be profiled")
        table = context.select(rows)
        return table, {
            "cell_features": context.cell_features(table, self.cell_features),
            "column_features": np.column_stack([context.column_features[name] for name in self.column_features])[None],
        }

    def _encode(self, names: list[str], values: list[str], *, full_width: bool) -> np.ndarray:
        """[datums, tokens]"""
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        name_ids = self._character_ids(places, self.max_name_length)[[places[name] for name in names]]
        value_ids = self._character_ids(values, self.max_value_length)
        cls, colon = (np.full((len(names), 1), token) for token in map(self._tokenizer.token_to_id, (CLS, ":")))
        gapped = np.hstack([cls, name_ids, colon, value_ids])
        used = gapped != self.pad_token_id
        width = 2 + self.max_name_length + self.max_value_length if full_width else None
        return self._left_align(gapped[used], used.sum(1), width)

    def _character_ids(self, texts: Iterable[str], limit: int) -> np.ndarray:
        encodings = self._tokenizer.encode_batch_fast([text[:limit] for text in texts], add_special_tokens=False)
        ids = [encoding.ids for encoding in encodings]
        lengths = np.fromiter(map(len, ids), np.int64)
        return self._left_align(np.fromiter(chain.from_iterable(ids), np.int64), lengths)[:, :limit]

    def _left_align(self, ids: np.ndarray, lengths: np.ndarray, width: int | None = None) -> np.ndarray:
        width = width or lengths.max(initial=0)
        padded = np.full((len(lengths), width), self.pad_token_id, np.int64)
        padded[np.arange(width) < lengths[:, None]] = ids
        return padded


def _distinct_datums(rows: Any) -> tuple[list[str], list[str], np.ndarray]:
    """The names and values of the distinct datums, and each cell's place among them, [rows, columns]."""
    if isinstance(rows, str):
        raise TypeError("expected rows of a table, such as a list of dicts or a DataFrame, not a string")
    if not isinstance(rows, Sequence):
        table = Table.of(rows, conventions={})
        sizes = np.array([len(column.values) for column in table.columns], np.int64)
        names = [column.name for column in table.columns for _ in column.values]
        values = [value for column in table.columns for value in column.values]
        return names, values, table.codes + (sizes.cumsum() - sizes)

    places: dict[tuple[str, str], int] = {}
    indices = [
        [places.setdefault((canonical_name(name), canonical_text(value)), len(places)) for name, value in cells]
        for item in rows
        for cells in _cells_by_row(item)
    ]
    index = np.full((len(indices), max(map(len, indices), default=0)), -1)
    for padded, row in zip(index, indices, strict=True):
        padded[: len(row)] = row
    return [name for name, _ in places], [value for _, value in places], index


def _cells_by_row(item: Any) -> list[Iterable[tuple[Any, Any]]]:
    """The rows of one list item, which is a row or a table."""
    if isinstance(item, Mapping):
        return [item.items()]
    if isinstance(item, list | tuple):
        return [item]
    columns = Table.of(item, conventions={}).columns
    names = [column.name for column in columns]
    return [zip(names, row, strict=True) for row in zip(*(each.values[each.codes] for each in columns), strict=True)]
