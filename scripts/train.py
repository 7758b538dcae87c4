"""Train a detector: accelerate launch scripts/train.py RECIPE.yaml [key=value ...]"""

import argparse
import json
import os

from datumwise.errors import DatumwiseError
from datumwise.training.recipe import load_recipe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", help="a YAML file, such as recipes/quick.yaml")
    parser.add_argument("overrides", nargs=argparse.REMAINDER, help="such as corpus.folder=my_corpus epochs=3")
    args = parser.parse_args()
    try:
        recipe = load_recipe(args.recipe, args.overrides)
        from datumwise.training.run import train

        record = train(recipe)
    except DatumwiseError as error:
        parser.exit(2, f"train.py: {error}\n")
    if os.environ.get("RANK", "0") == "0":
        figures = {part: record[part] for part in ("validation", "test") if part in record}
        print(json.dumps({"model": f"{recipe.output}/final", **figures}))


if __name__ == "__main__":
    main()
