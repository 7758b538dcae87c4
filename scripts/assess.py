"""Measure a table model on its validation tables: python scripts/assess.py errors|ablations RECIPE.yaml [key=value ...]

`errors` reads the run that train.py finished. `ablations` trains variants of the recipe under its output folder.
"""

import argparse
import json
from pathlib import Path

from datumwise.corpus.folder import list_corpus
from datumwise.errors import DatumwiseError
from datumwise.tables import write_frame
from datumwise.training.ablation import ablate
from datumwise.training.assessment import assess, summarise
from datumwise.training.recipe import load_recipe
from datumwise.training.run import RECORD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["errors", "ablations"])
    parser.add_argument("recipe")
    parser.add_argument("overrides", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    try:
        recipe = load_recipe(args.recipe, args.overrides)
        if recipe.detector != "table":
            raise DatumwiseError("only a table model gives verdicts to assess")
        if args.what == "ablations":
            tables = ablate(recipe)
        else:
            model = Path(recipe.output) / "final"
            names = json.loads((model / RECORD).read_text(encoding="utf-8"))["tables"]["validation"]
            corpus = {name: files for folder in recipe.corpus.folders for name, files in list_corpus(folder).items()}
            lines = assess(model, {name: corpus[name] for name in names})
            write_frame(lines, model.with_name("assessment.csv"))
            tables = summarise(lines)
    except (DatumwiseError, OSError) as error:
        parser.exit(2, f"assess.py: {error}\n")
    for title, table in tables.items():
        print(f"{title}\n{table.astype(float).round(3).to_string()}\n")


if __name__ == "__main__":
    main()
