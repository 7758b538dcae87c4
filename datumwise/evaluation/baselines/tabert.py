"""TaBERT with K=1 (Yin et al., 2020): its way of writing a row, and its official checkpoint."""

import json
import pickle
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, BertConfig, BertModel

from datumwise.errors import ModelError, one_line
from datumwise.training.rows import Record
from tokenization_datumwise.canonical import NUMBER

from .encoders import FirstToken, TextEncoder, Tokens

_MAX_TOKENS, _MAX_VALUE, _MAX_CONTEXT = 512, 5, 256
_UNUSED = ("cls.", "pooler.", "embeddings.position_ids")


def tabert_encoder(model: Any, tokenizer: Any, contexts: Mapping[str, str]) -> TextEncoder:
    """A BERT that reads `[CLS] context [SEP] name | type | value [SEP] name | type | value [SEP]`.

    A table that `contexts` lacks gets a sentence with its name. Each row is a table of its own, so a cell's type
    follows from its value.
    """

    @lru_cache(1 << 16)
    def pieces(text: str) -> list[int]:
        return tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False).input_ids

    def tokenize(record: Record) -> Tokens:
        context = contexts.get(record["table"], f"A table about {record['table'].replace('_', ' ')}.")
        first = [tokenizer.cls_token_id, *pieces(context)[:_MAX_CONTEXT], tokenizer.sep_token_id]
        second: list[int] = []
        for name, value in zip(record["names"], record["values"], strict=True):
            kind = "real" if NUMBER.fullmatch(value) else "text"
            cell = [*pieces(f"{name} | {kind} |"), *pieces(value)[:_MAX_VALUE], tokenizer.sep_token_id]
            if len(first) + len(second) + len(cell) >= _MAX_TOKENS:
                break
            second += cell
        return {"input_ids": first + second, "token_type_ids": [0] * len(first) + [1] * len(second)}

    return TextEncoder(FirstToken(model), model.config.hidden_size, tokenizer.pad_token_id, tokenize)


def load_tabert(folder: str | Path) -> tuple[BertModel, Any]:
    """The model and tokenizer from a folder with `tb_config.json` and one `.bin` file. Every weight must be there."""
    folder = Path(folder).expanduser()
    try:
        settings = json.loads((folder / "tb_config.json").read_text(encoding="utf-8"))
        if settings.keys() & {"num_vertical_layers", "num_vertical_attention_heads"}:
            raise ValueError("it has vertical attention, and the benchmark needs the K=1 model")
        if len(files := list(folder.glob("*.bin"))) != 1:
            raise ValueError(f"expected one .bin file, and found {len(files)}")
        stored = torch.load(files[0], "cpu", weights_only=True)
        weights = {name.removeprefix("_bert_model.").removeprefix("bert."): each for name, each in stored.items()}
        base = settings.get("base_model_name", "bert-base-uncased")
        base = f"google-bert/{base}" if base in ("bert-base-uncased", "bert-large-uncased") else base
        model = BertModel(BertConfig.from_pretrained(base), add_pooling_layer=False)
        model.load_state_dict({name: each for name, each in weights.items() if not name.startswith(_UNUSED)})
        return model.eval(), AutoTokenizer.from_pretrained(base)
    except (OSError, ValueError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise ModelError(f"cannot load TaBERT from {folder}: {one_line(error)}") from error
