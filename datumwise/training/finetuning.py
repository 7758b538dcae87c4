"""`datumwise finetune`: from a folder of real tables to a checkpoint that is tuned to them and calibrated on them."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib.resources import files
from pathlib import Path
from typing import Any

from datumwise.corpus.builder import build_corpus
from datumwise.corpus.folder import REAL, list_corpus
from datumwise.errors import DatumwiseError

from .recipe import load_recipe
from .run import train
from .split import is_usable
from .task import starting_model

_LEAST_FOR_TRAINING = 3  # two to learn from, and one to validate on
_FOR_FIVE_PERCENT = 19


def finetune(
    folder: str | Path,
    output: str | Path,
    *,
    generators: Sequence[str],
    encoding: str | None = None,
    overrides: Sequence[str] = (),
) -> Path:
    """Returns the checkpoint's folder. Running it again goes on where it stopped."""
    folder, output = Path(folder).expanduser(), Path(output).expanduser()
    if output.resolve().is_relative_to(folder.resolve()):
        raise DatumwiseError(f"cannot write {output}: it lies in the folder of real tables")
    recipe = load_recipe(str(files("datumwise.training") / "finetune.yaml"), overrides)
    recipe.output, recipe.corpus.folder = str(output / "run"), str(output / "corpus")
    recipe.bags.cache = str(output / "cache")  # bags hold cells, which should not end up anywhere else
    starting_model(recipe)

    # The real tables come first, so that too few of them are refused before the slow part.
    options: dict[str, Any] = {"max_rows": 6000, "seed": recipe.seed, "jobs": recipe.bags.jobs, "encoding": encoding}
    if failures := build_corpus(folder, output / "corpus", generators=[], **options).failures:
        raise DatumwiseError(
            "cannot read {}: {}".format(*min((file.partition("/")[0], why) for file, why in failures.items()))
        )
    usable = sum(is_usable(paths[REAL]) for paths in list_corpus(output / "corpus").values())
    if usable <= _LEAST_FOR_TRAINING:
        raise DatumwiseError(
            f"fine-tuning needs {_LEAST_FOR_TRAINING + 1} tables of 100 rows and 3 columns, and {folder} has {usable}"
        )
    if not recipe.bags.calibration_tables:
        enough = usable >= _FOR_FIVE_PERCENT + _LEAST_FOR_TRAINING
        held_out = max(_FOR_FIVE_PERCENT, usable // 2) if enough else min(usable // 2, usable - _LEAST_FOR_TRAINING)
        recipe.bags.calibration_tables = [held_out]
    if (held_out := sum(recipe.bags.calibration_tables)) < _FOR_FIVE_PERCENT:
        print(
            f"With {held_out} calibration tables no p-value is below {1 / (held_out + 1):.3f}, so this model flags "
            f"nothing at the default --alpha. That takes {_FOR_FIVE_PERCENT + _LEAST_FOR_TRAINING} tables in all.",
            file=sys.stderr,
        )
    for file, cause in build_corpus(folder, output / "corpus", generators=generators, **options).failures.items():
        print(f"The corpus lacks {file}: {cause}", file=sys.stderr)
    with redirect_stdout(sys.stderr):
        train(recipe)
    return output / "run" / "final"
