"""Pretrained text encoders as encoders of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, AutoTokenizer

from datumwise.errors import ModelError, one_line
from datumwise.training.rows import Record

Tokens = dict[str, list[int]]  # `input_ids`, and whatever else has an entry for each token

MAX_TOKENS = 1024
_STEP = 32  # tokens


def row_text(record: Record) -> str:
    return ",".join(f"{name}:{value}" for name, value in zip(record["names"], record["values"], strict=True))


class FirstToken(nn.Module):
    """The last state of each row's first token. Rows of about one length go through together, to spare padding."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, **inputs: Tensor) -> Tensor:
        lengths, order = (-(-inputs["attention_mask"].sum(1) // _STEP) * _STEP).sort(stable=True)
        widths, counts = (each.tolist() for each in lengths.unique_consecutive(return_counts=True))
        states = [
            self.model(**{name: each[rows, :width] for name, each in inputs.items()}).last_hidden_state[:, 0]
            for width, rows in zip(widths, order.split(counts), strict=True)
        ]
        return torch.cat(states)[order.argsort()]


@dataclass(frozen=True)
class TextEncoder:
    """A pretrained model, and the way it reads a row."""

    model: FirstToken
    width: int
    pad_token_id: int
    tokenize: Callable[[Record], Tokens]

    def pad(self, rows: Sequence[Tokens]) -> dict[str, Tensor]:
        masked = [row | {"attention_mask": [1] * len(row["input_ids"])} for row in rows]
        return {
            name: pad_sequence(
                [torch.tensor(row[name]) for row in masked], True, self.pad_token_id * (name == "input_ids")
            )
            for name in masked[0]
        }

    def inputs(self, records: Sequence[Record]) -> dict[str, Tensor]:
        return self.pad(list(map(self.tokenize, records)))


def load_pretrained(name: str) -> tuple[Any, Any]:
    """A Hugging Face encoder, or the encoder half of a larger model, and its tokenizer."""
    try:
        # Without dropout, which on a CPU rules out fused attention and makes fine-tuning several times as slow.
        config = AutoConfig.from_pretrained(name)
        config.update(
            {key: 0.0 for key, value in vars(config).items() if "dropout" in key and isinstance(value, float)}
        )
        model = AutoModel.from_pretrained(name, config=config, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot load the encoder {name}: {one_line(error)}") from error
    if tokenizer.pad_token_id is None:
        raise ModelError(f"{name} has no padding token: the benchmark needs an encoder such as BERT or BART")
    return model.get_encoder() if model.config.is_encoder_decoder else model, tokenizer


def load_text_encoder(name: str, max_tokens: int = MAX_TOKENS) -> TextEncoder:
    """It reads `<column>:<value>,<column>:<value>`, cut to `max_tokens` or the model's longest input."""
    model, tokenizer = load_pretrained(name)
    limit = min(max_tokens, tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", MAX_TOKENS))

    def tokenize(record: Record) -> Tokens:
        text = row_text(record)
        return {"input_ids": tokenizer(text, truncation=True, max_length=limit, split_special_tokens=True).input_ids}

    return TextEncoder(FirstToken(model), model.config.hidden_size, tokenizer.pad_token_id, tokenize)
