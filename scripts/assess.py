"""Measure error rates, what each part of a table model adds, and what is usual among real tables."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from datumwise.checkpoints import locate
from datumwise.corpus.folder import list_corpus
from datumwise.corpus.sources import find_tables
from datumwise.errors import DatumwiseError
from datumwise.evaluation import thresholds
from datumwise.evaluation.ablation import ablate
from datumwise.evaluation.assessment import assess, summarise
from datumwise.evaluation.findings import measure_shares, plant_faults
from datumwise.evaluation.forgery_rates import forgery_rates, usable
from datumwise.files import atomic, check_output, write_json
from datumwise.forensics.thresholds import to_json
from datumwise.tables import check_format, write_frame
from datumwise.training.recipe import load_recipe
from datumwise.training.run import RECORD

Tables = dict[str, pd.DataFrame]  # by title


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    errors = commands.add_parser("errors", help="run detect on the tables of corpora that the model has not seen")
    errors.set_defaults(run=_errors)
    errors.add_argument("model")
    errors.add_argument("corpora", nargs="+")
    errors.add_argument("--validation", action="store_true", help="take the model's validation tables instead")
    errors.add_argument("--cases", type=Path, help="write every case to this CSV file")
    ablations = commands.add_parser("ablations", help="train variants of a recipe under its output folder")
    ablations.set_defaults(run=lambda args: ablate(load_recipe(args.recipe, args.overrides)))
    ablations.add_argument("recipe")
    ablations.add_argument("overrides", nargs=argparse.REMAINDER)
    for name, run, purpose in (
        ("thresholds", _thresholds, "set the thresholds of the tests for irregularities"),
        ("findings", _findings, "count how common each finding about a column is"),
        ("forgeries", _forgeries, "forge a site in each table, and see which tests find it"),
        ("faults", _faults, "plant a fault in a column of each table, and see whether the evidence names it"),
    ):
        command = commands.add_parser(name, help=purpose)
        command.set_defaults(run=run)
        command.add_argument("folders", nargs="+", help="of real tables")
        if run in (_thresholds, _findings):
            command.add_argument("--output", type=Path, required=True, metavar="OUT.json")
    args = parser.parse_args()
    try:
        tables = args.run(args)
    except (DatumwiseError, OSError) as error:
        parser.exit(2, f"assess.py: {error}\n")
    for title, table in tables.items():
        print(f"{title}\n{table.astype(float).round(3).to_string()}\n")


def _errors(args: argparse.Namespace) -> Tables:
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


def _thresholds(args: argparse.Namespace) -> Tables:
    check_output(args.output, [])
    strengths = thresholds.measure_strengths(thresholds.read_samples(args.folders))
    tables = thresholds.summarise(strengths)
    by_size = {str(size): thresholds.fit_thresholds(part) for size, part in strengths.groupby("size")}
    with atomic(args.output) as partial:
        partial.write_text(to_json(by_size), encoding="utf-8")
    return tables


def _findings(args: argparse.Namespace) -> Tables:
    check_output(args.output, [])
    shares = measure_shares(thresholds.read_samples(args.folders, with_cuts=False))
    write_json(args.output, shares.to_dict())
    return {"Real tables with a finding": shares.to_frame("share")}


def _forgeries(args: argparse.Namespace) -> Tables:
    return {"Forged sites": forgery_rates(_frames(args.folders))}


def _faults(args: argparse.Namespace) -> Tables:
    return {"Planted faults": plant_faults(_frames(args.folders))}


def _frames(folders: list[str]) -> Iterator[pd.DataFrame]:
    return usable(table.load() for folder in folders for table in find_tables(folder).values())


if __name__ == "__main__":
    main()
