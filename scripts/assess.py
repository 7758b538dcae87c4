"""Measure a table model's error rates, or what each of its parts adds."""

import argparse
import json
from pathlib import Path

import pandas as pd

from datumwise.checkpoints import locate
from datumwise.corpus.folder import list_corpus
from datumwise.errors import DatumwiseError
from datumwise.evaluation.ablation import ablate
from datumwise.evaluation.assessment import assess, summarise
from datumwise.files import check_output
from datumwise.tables import check_format, write_frame
from datumwise.training.recipe import load_recipe
from datumwise.training.run import RECORD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="what", required=True)
    errors = commands.add_parser("errors", help="run detect on the tables of corpora that the model has not seen")
    errors.add_argument("model")
    errors.add_argument("corpora", nargs="+")
    errors.add_argument("--validation", action="store_true", help="take the model's validation tables instead")
    errors.add_argument("--cases", type=Path, help="write every case to this CSV file")
    ablations = commands.add_parser("ablations", help="train variants of a recipe under its output folder")
    ablations.add_argument("recipe")
    ablations.add_argument("overrides", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    try:
        tables = _errors(args) if args.what == "errors" else ablate(load_recipe(args.recipe, args.overrides))
    except (DatumwiseError, OSError) as error:
        parser.exit(2, f"assess.py: {error}\n")
    for title, table in tables.items():
        print(f"{title}\n{table.astype(float).round(3).to_string()}\n")


def _errors(args: argparse.Namespace) -> dict[str, pd.DataFrame]:
    model = locate(args.model)
    parts = json.loads((model / RECORD).read_text(encoding="utf-8"))["tables"]
    corpus = {name: files for folder in args.corpora for name, files in list_corpus(folder).items()}
    if args.cases:
        check_format(args.cases)
        check_output(args.cases, [path for files in corpus.values() for path in files.values()])
    seen = {name for part, names in parts.items() if part != "test" for name in names}
    names = corpus.keys() & parts["validation"] if args.validation else corpus.keys() - seen
    lines = assess(model, {name: corpus[name] for name in sorted(names)})
    if args.cases:
        write_frame(lines, args.cases)
    return summarise(lines)


if __name__ == "__main__":
    main()
