"""The character tokenizer: a row becomes one `[CLS]<column>:<value>` datum per cell."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import BatchEncoding, TokenizersBackend

from .canonical import canonical_name, canonical_text
from .choice import choose_columns
from .frames import cell_text
from .registry import Level
from .table import AnyTable, Table
from .table_profile import VERSION, Profile, profile_table, statistic_names

PAD, CLS = "[PAD]", "[CLS]"

# Each byte's token. In the backend's vocabulary, the visible ones follow the two special tokens, and then the others.
_BYTE_ORDER = sorted(range(256), key=lambda byte: byte == 32 or not chr(byte).isprintable())
_BYTE_IDS = 2 + np.argsort(_BYTE_ORDER).astype(np.int16)


class DatumwiseTokenizer(TokenizersBackend):
    """One token per ASCII character and one per UTF-8 byte of any other, so nothing is unknown.

    Names and values are cut separately, to `max_name_length` and `max_value_length` tokens. A table model's
    tokenizer also gives the statistics that `cell_features` and `column_features` name, from a profile of
    `profile_version`.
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
        profile_version: int = 1,
        **kwargs: Any,
    ) -> None:
        if not 1 <= profile_version <= VERSION:
            raise ValueError(f"there is no profile of version {profile_version}: upgrade datumwise")
        self.profile_version = profile_version
        self.cell_features = _current_names(cell_features, "cell")
        self.column_features = _current_names(column_features, "column")
        self.max_name_length, self.max_value_length = max_name_length, max_value_length
        tokens = [PAD, CLS, *sorted(pre_tokenizers.ByteLevel.alphabet())]
        self._tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, merges=[]))
        self._tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        self._tokenizer.decoder = decoders.ByteLevel()
        kwargs |= {"pad_token": PAD, "cls_token": CLS, "split_special_tokens": True}
        super().__init__(**self.settings, **kwargs)

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that decide what the tokenizer gives."""
        keys = ("max_name_length", "max_value_length", "cell_features", "column_features", "profile_version")
        return {key: getattr(self, key) for key in keys}

    def prepare(self, table: Any) -> Any:
        """A whole table as it is scored: spellings settled, keys and free text left out, columns in a fixed order."""
        return choose_columns(table if isinstance(table, AnyTable) else Table.of(table))

    def profile(self, table: Any, *, prepared: bool = False) -> Profile:
        """Statistics of a whole table, without labels, which a table model's tokenizer needs as its `context`."""
        return profile_table(table if prepared else self.prepare(table), self.profile_version)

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
            rows, statistics = self._read_statistics(rows, context)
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

    def _read_statistics(self, rows: Any, profile: Profile | None) -> tuple[Table, dict[str, np.ndarray]]:
        if profile is None:
            raise ValueError("a table model reads rows in their table's light: pass context=tokenizer.profile(table)")
        if not profile.column_features:
            raise ValueError("the table has too few distinct rows or usable columns to be profiled")
        table = profile.select(rows)
        return table, {
            "cell_features": profile.cell_features(table, self.cell_features),
            "column_features": np.column_stack([profile.column_features[name] for name in self.column_features])[None],
        }

    def _encode(self, names: np.ndarray, values: np.ndarray, *, full_width: bool) -> np.ndarray:
        """[datums, tokens]"""
        places, distinct = pd.factorize(names)
        heads = [name.encode()[: self.max_name_length] + b":" for name in distinct]
        head_ids, head_lengths = self._byte_ids(heads, 1 + self.max_name_length)
        value_ids, value_lengths = self._byte_ids(list(map(str.encode, values)), self.max_value_length)
        starts = 1 + head_lengths[places]
        input_ids = np.full(
            (len(values), 2 + self.max_name_length + self.max_value_length), self.pad_token_id, np.int16
        )
        input_ids[:, 0], input_ids[:, 1 : 1 + head_ids.shape[1]] = self.cls_token_id, head_ids[places]
        for start in 1 + np.unique(head_lengths):
            input_ids[starts == start, start : start + self.max_value_length] = value_ids[starts == start]
        return input_ids[:, : None if full_width else (starts + value_lengths).max(initial=0)].astype(np.int64)

    def _byte_ids(self, texts: list[bytes], width: int) -> tuple[np.ndarray, np.ndarray]:
        """[texts, width], cut or padded, and the lengths."""
        lengths = np.fromiter(map(len, texts), np.int64, len(texts)).clip(max=width)
        letters = np.array(texts, f"S{width + 1}")[:, None].view(np.uint8)[:, :width]
        return np.where(np.arange(width) < lengths[:, None], _BYTE_IDS.take(letters), self.pad_token_id), lengths


def _current_names(names: Sequence[str], level: Level) -> list[str]:
    """Checkpoints of formats 1 and 2 call a row's match its twin."""
    current = [name.replace("twin", "match") for name in names]
    if unknown := sorted(set(current) - set(statistic_names(level))):
        raise ValueError(f"there is no {level} statistic {unknown[0]}: check its spelling, or upgrade datumwise")
    return current


def _distinct_datums(rows: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The names and values of the distinct datums, and each cell's place among them, [rows, columns]."""
    if isinstance(rows, str):
        raise TypeError("expected rows of a table, such as a list of dicts or a DataFrame, not a string")
    if not isinstance(rows, Sequence):
        table = Table.of(rows, conventions={})
        sizes = np.array([len(column.values) for column in table.columns], np.int64)
        names = np.repeat(np.array([column.name for column in table.columns], object), sizes)
        values = np.concatenate([np.empty(0, object), *(column.values for column in table.columns)])
        return names, values, table.codes + (sizes.cumsum() - sizes)

    places: dict[tuple[str, str], int] = {}
    name_of = cache(canonical_name)

    @cache
    def place(name: str, value: str | None) -> int:
        return places.setdefault((name_of(name), canonical_text(value)), len(places))

    indices = [
        [place(str(name), None if value is None else cell_text(value)) for name, value in cells]
        for item in rows
        for cells in _cells_by_row(item)
    ]
    index = np.full((len(indices), max(map(len, indices), default=0)), -1)
    for padded, row in zip(index, indices, strict=True):
        padded[: len(row)] = row
    names, values = np.array(list(places), object).reshape(-1, 2).T
    return names, values, index


def _cells_by_row(item: Any) -> list[Iterable[tuple[Any, Any]]]:
    """The rows of one list item, which is a row or a table."""
    if isinstance(item, Mapping):
        return [item.items()]
    if isinstance(item, list | tuple):
        return [item]
    columns = Table.of(item, conventions={}).columns
    names = [column.name for column in columns]
    return [zip(names, row, strict=True) for row in zip(*(each.values[each.codes] for each in columns), strict=True)]
