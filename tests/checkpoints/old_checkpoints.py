"""Small table models with seeded weights, in the files that releases 0.1.0 to 0.3.0 wrote."""

import json
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import datumwise

# The names in the tokenizer of 0.3.0's table model: those of cells, an empty line, and those of columns.
CELL_STATISTICS, COLUMN_STATISTICS = (
    names.split() for names in Path(__file__).with_name("statistics_of_format_2.txt").read_text().split("\n\n")
)

# The files of code had these names then.
CODE = {
    "architectures": ["DatumwiseForTableClassification"],
    "auto_map": {
        "AutoConfig": "configuration_datumwise.DatumwiseConfig",
        "AutoModel": "modeling_datumwise.DatumwiseModel",
        "AutoModelForSequenceClassification": "modeling_datumwise.DatumwiseForTableClassification",
    },
    "custom_pipelines": {
        "synthetic-row-detection": {
            "impl": "pipeline_datumwise.SyntheticRowDetectionPipeline",
            "pt": ["AutoModelForSequenceClassification"],
        }
    },
}


def write_format_2(folder):
    """With priors, and with every statistic of the table model that 0.3.0 bundled."""
    config = {
        "model_type": "datumwise",
        "format_version": 2,
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_attention_heads": 2,
        "num_datum_layers": 0,
        "num_row_layers": 1,
        "max_position_embeddings": 20,
        "head_norm": "layer",
        "num_cell_features": len(CELL_STATISTICS),
        "num_column_features": len(COLUMN_STATISTICS),
        "context_size": 8,
        "context_dropout": 0.2,
        "num_priors": 2,
        "prior_size": 8,
        "calibration_scores": {"500": [-1.0, 0.0, 99.0], "2000": [-2.0, -1.0, 0.0, 99.0]},
        "share_levels": [0.05, 0.95],
    }
    write_model(folder, config)
    write_tokenizer(folder, CELL_STATISTICS, COLUMN_STATISTICS)


def write_model(folder, config):
    """Each weight is seeded by its name, so renaming or reshaping one changes the outputs."""
    shapes = datumwise.DatumwiseForTableClassification(datumwise.DatumwiseConfig(**config)).state_dict()
    weights = {}
    for name, weight in shapes.items():
        mean = 1 if name.endswith(("norm.weight", "scale")) else 0
        rng = np.random.RandomState(zlib.crc32(name.encode()))
        weights[name] = rng.normal(mean, 0.3, weight.shape).astype(np.float32)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CODE | config))


def write_tokenizer(folder, cell_statistics, column_statistics):
    tokens = ["[PAD]", "[CLS]", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    backend = Tokenizer(models.BPE(vocabulary, merges=[]))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(tokens[:2])
    backend.save(str(folder / "tokenizer.json"))
    config = {
        "auto_map": {"AutoTokenizer": ["tokenization_datumwise.DatumwiseTokenizer", None]},
        "backend": "tokenizers",
        "cell_features": cell_statistics,
        "cls_token": "[CLS]",
        "column_features": column_statistics,
        "is_local": True,
        "local_files_only": False,
        "max_name_length": 0,
        "max_value_length": 18,
        "model_max_length": 1000000000000000019884624838656,
        "pad_token": "[PAD]",
        "split_special_tokens": True,
        "tokenizer_class": "DatumwiseTokenizer",
        "vocab": vocabulary,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
