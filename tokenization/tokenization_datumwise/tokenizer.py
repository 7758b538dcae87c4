"""The character tokenizer: a row becomes one `[CLS]<column>:<value>` datum per cell."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import BatchEncoding, TokenizersBackend

from .canonical import canonical_name, canonical_text
from .choice import choose_columns
from .collation import collate
from .column import Column
from .frames import as_frame, cell_text
from .hints import class_features
from .registry import Level
from .table import AnyTable, Table
from .table_profile import VERSION, Profile, profile_table, statistic_names
from .value_profile import NUM_COLUMN_FEATURES, NUM_VALUE_FEATURES, ValueProfile, datum_keys, own_features

PAD, CLS = "[PAD]", "[CLS]"
MASK, NUMBER = "[MASK]", "[NUMBER]"  # a base model's alone. Each stands in place of a whole value.

# What `Trainer` and the models take as labels, and what an earlier `Dataset.map` of a tokenizer has left in a dataset.
NO_CELLS = (
    *("label", "labels", "label_ids", "domain_ids"),
    *("input_ids", "attention_mask", "cell_features", "column_features"),
    *("value_features", "datum_keys", "class_features"),
)

# Each byte's token. In the backend's vocabulary, the visible ones follow the two special tokens, and then the others.
_BYTE_ORDER = sorted(range(256), key=lambda byte: byte == 32 or not chr(byte).isprintable())
_BYTE_IDS = 2 + np.argsort(_BYTE_ORDER).astype(np.int16)


class DatumwiseTokenizer(TokenizersBackend):
    """One token per ASCII character and one per UTF-8 byte of any other, so nothing is unknown.

    Names and values are cut separately, to `max_name_length` and `max_value_length` tokens. A table model's
    tokenizer also gives the statistics that `cell_features` and `column_features` name, from a profile of
    `profile_version`. With `reads_values`, a number or date is one token, and its size is among `value_features`.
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
        reads_values: bool = False,
        **kwargs: Any,
    ) -> None:
        if not 1 <= profile_version <= VERSION:
            raise ValueError(f"there is no profile of version {profile_version}: upgrade datumwise")
        self.profile_version, self.reads_values = profile_version, reads_values
        self.cell_features = _current_names(cell_features, "cell")
        self.column_features = _current_names(column_features, "column")
        self.max_name_length, self.max_value_length = max_name_length, max_value_length
        tokens = [PAD, CLS, *sorted(pre_tokenizers.ByteLevel.alphabet()), *[MASK, NUMBER] * reads_values]
        self._tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, merges=[]))
        self._tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        self._tokenizer.decoder = decoders.ByteLevel()
        kwargs |= {"pad_token": PAD, "cls_token": CLS, "split_special_tokens": True}
        if reads_values:
            kwargs |= {"mask_token": MASK, "reads_values": True}
        super().__init__(**self.settings, **kwargs)

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that decide what a detector's tokenizer gives."""
        keys = ("max_name_length", "max_value_length", "cell_features", "column_features", "profile_version")
        return {key: getattr(self, key) for key in keys}

    def frame(self, table: Any) -> pd.DataFrame:
        """Any kind of table that the tokenizer takes, as a DataFrame with its cells as they were."""
        return as_frame(table)

    def prepare(self, table: Any) -> Any:
        """A whole table as it is scored: spellings settled, keys and free text left out, columns in a fixed order."""
        return choose_columns(table if isinstance(table, AnyTable) else Table.of(table))

    def profile(self, table: Any, *, prepared: bool = False, ignore: Collection[str] = NO_CELLS) -> Any:
        """Statistics of a whole table, without the columns named in `ignore`, for use as the tokenizer's `context`."""
        table = _without(table, ignore)
        if self.reads_values:
            return ValueProfile(table if isinstance(table, AnyTable) else Table.of(table))
        return profile_table(table if prepared else self.prepare(table), self.profile_version)

    def __call__(
        self,
        rows: Any,
        *,
        context: Any = None,
        mask: str | None = None,
        ignore: Collection[str] = NO_CELLS,
        packed: bool = False,
        padding: bool | str | None = None,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        """Tokenize rows, which may come from different tables.

        Args:
            rows: a dict, a list of dicts or of `(name, value)` lists, a DataFrame or a list of them, an Arrow table,
                a dataset or one of its batches. One dict gives lists without the axis of rows, or tensors of one row.
            context: the `profile` of the one table that the rows come from. A table model needs it, and a base model
                is the better for it.
            mask: for a base model, a column whose values are hidden. Their classes are given as `labels`.
            ignore: columns that are left out. A table from `prepare` is read whole.
            packed: list each distinct datum once. `input_ids` is then [datums, tokens], and `datum_index`
                [rows, columns] points into it, with -1 for padding. Otherwise `input_ids` is [rows, columns, tokens].
            padding: `"max_length"` pads every datum to the longest possible one, not to the longest in the batch. That
                is the default for lists of rows, so that those of several calls can be stacked.
            truncation, max_length: names and values are always cut to the tokenizer's limits. `max_length` also cuts
                each whole datum, unless `truncation` is false.
        """
        is_one_row = isinstance(rows, Mapping) and not all(np.ndim(cells) for cells in rows.values())
        rows = [rows] if is_one_row else rows
        by_row = return_tensors is None and not packed
        if mask is not None and not (self.reads_values and context):
            raise ValueError("mask needs a base model's tokenizer, and context=tokenizer.profile(table)")
        arrays: dict[str, np.ndarray] = {}
        if self.cell_features:
            rows, arrays = self._read_statistics(rows, context)
        elif self.reads_values and context:
            rows = context.select(_without(rows, ignore))
        names, values, index = _distinct_datums(rows, ignore)
        if self.reads_values:
            input_ids, index, arrays = self._read_values(rows, names, values, index, context, mask)
        else:
            input_ids = self._encode(names, values)

        if padding != "max_length" and not (padding is None and by_row):
            input_ids = input_ids[:, : np.count_nonzero(input_ids.any(0))]
        if truncation not in (False, "do_not_truncate"):
            input_ids = input_ids[:, :max_length]
        input_ids = input_ids.astype(np.int64)
        if packed:
            tokens = {"input_ids": input_ids, "attention_mask": input_ids != self.pad_token_id, "datum_index": index}
        else:
            input_ids = _by_cell(input_ids, index)
            tokens = {"input_ids": input_ids, "attention_mask": (input_ids != self.pad_token_id).astype(np.int64)}
        arrays = tokens | arrays
        if return_tensors is not None:
            return BatchEncoding(arrays, tensor_type=return_tensors)
        if by_row and self.cell_features:  # each row takes its table's statistics along, into whichever batch
            arrays["column_features"] = arrays["column_features"][None].repeat(len(index), 0)
        return BatchEncoding(
            {key: array[0 if is_one_row and by_row else ...].tolist() for key, array in arrays.items()}
        )

    def pad(self, encoded_inputs: Any, *args: Any, return_tensors: Any = None, **kwargs: Any) -> BatchEncoding:
        """Collate tokenized rows, as `DataCollatorWithPadding` does. Columns and tokens are padded to the most."""
        arrays = collate(encoded_inputs)
        if return_tensors is None:
            return BatchEncoding({key: array.tolist() for key, array in arrays.items()})
        return BatchEncoding(arrays, tensor_type=return_tensors)

    def _read_values(
        self,
        rows: Any,
        names: np.ndarray,
        values: np.ndarray,
        index: np.ndarray,
        profile: ValueProfile | None,
        mask: str | None,
    ) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """The tokens of the distinct datums, now that numbers share theirs, each cell's datum, and the other inputs."""
        columns = rows.columns if profile else [Column("", "", values, index)]
        features, keys = np.zeros((len(values), NUM_VALUE_FEATURES), np.float32), np.zeros(len(values), np.int64)
        stand_ins, arrays, start = np.zeros(len(values), np.int16), {}, 0
        for column in columns:
            part, start = slice(start, start + len(column.values)), start + len(column.values)
            own = own_features(column)
            features[part, : own.shape[1]] = own
            keys[part] = datum_keys(column.name if profile else names, column)
            stand_ins[part] = np.isfinite(column.quantities) * self.convert_tokens_to_ids(NUMBER)
            if profile:
                features[part, own.shape[1] :] = profile.columns[column.label].place_features(column)
            if profile and column.label == mask:
                features[part, :-NUM_COLUMN_FEATURES], keys[part], stand_ins[part] = 0, 0, self.mask_token_id
                arrays["class_features"] = class_features(profile, rows, column.label)
                arrays["labels"] = profile.columns[column.label].classes(column)[column.codes]
        if mask is not None and not arrays:
            raise ValueError(f"the rows have no column {mask!r} to mask")
        arrays |= {"value_features": _by_cell(features, index), "datum_keys": _by_cell(keys, index)}

        values = np.where(stand_ins > 0, "", values)
        places, _ = pd.factorize(pd.factorize(names)[0] * (len(values) + len(self)) + _codes(values, stand_ins))
        first = np.unique(places, return_index=True)[1]
        input_ids = self._encode(names[first], values[first])
        stood_in = np.flatnonzero(stand_ins[first])
        input_ids[stood_in, np.count_nonzero(input_ids[stood_in], axis=1)] = stand_ins[first][stood_in]
        return input_ids, np.append(places, -1)[index], arrays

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

    def _encode(self, names: np.ndarray, values: np.ndarray) -> np.ndarray:
        """[datums, tokens], as wide as the longest possible datum"""
        places, distinct = pd.factorize(names)
        heads = [name.encode()[: self.max_name_length] + b":" for name in distinct]
        head_ids, head_lengths = self._byte_ids(heads, 1 + self.max_name_length)
        value_ids, _ = self._byte_ids(list(map(str.encode, values)), self.max_value_length)
        starts = 1 + head_lengths[places]
        input_ids = np.full(
            (len(values), 2 + self.max_name_length + self.max_value_length), self.pad_token_id, np.int16
        )
        input_ids[:, 0], input_ids[:, 1 : 1 + head_ids.shape[1]] = self.cls_token_id, head_ids[places]
        for start in 1 + np.unique(head_lengths):
            input_ids[starts == start, start : start + self.max_value_length] = value_ids[starts == start]
        return input_ids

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


def _by_cell(by_datum: np.ndarray, index: np.ndarray) -> np.ndarray:
    """[datums, ...] -> [rows, columns, ...], with zeros for padding"""
    return np.concatenate([by_datum, np.zeros((1, *by_datum.shape[1:]), by_datum.dtype)])[index]


def _codes(values: np.ndarray, stand_ins: np.ndarray) -> np.ndarray:
    """A number for each distinct text, and for each token that stands in place of one."""
    return np.where(stand_ins > 0, len(values) + stand_ins.astype(np.int64), pd.factorize(values)[0])


def _without(table: Any, ignore: Collection[str]) -> Any:
    """A table without the columns of these names, in any letter case."""
    if isinstance(table, AnyTable):
        return table
    frame, ignored = as_frame(table), _canonical_names(ignore)
    kept = [canonical_name(name) not in ignored for name in frame.columns]
    return frame if all(kept) else frame.loc[:, kept]


def _canonical_names(names: Collection[str]) -> set[str]:
    return set(map(canonical_name, [names] if isinstance(names, str) else names))


def _distinct_datums(rows: Any, ignore: Collection[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The names and values of the distinct datums, and each cell's place among them, [rows, columns]."""
    if isinstance(rows, str):
        raise TypeError("expected rows of a table, such as a list of dicts or a DataFrame, not a string")
    if not isinstance(rows, Sequence):
        table = Table.of(_without(rows, ignore), conventions={})
        sizes = np.array([len(column.values) for column in table.columns], np.int64)
        names = np.repeat(np.array([column.name for column in table.columns], object), sizes)
        values = np.concatenate([np.empty(0, object), *(column.values for column in table.columns)])
        return names, values, table.codes + (sizes.cumsum() - sizes)

    places: dict[tuple[str, str], int] = {}
    name_of, ignored = cache(canonical_name), _canonical_names(ignore)

    @cache
    def place(name: str, value: str | None) -> int:
        return places.setdefault((name_of(name), canonical_text(value)), len(places))

    indices = [
        [
            place(str(name), None if value is None else cell_text(value))
            for name, value in cells
            if name_of(str(name)) not in ignored
        ]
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
