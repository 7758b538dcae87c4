"""How often a trained table model is wrong, on tables that it was neither trained nor calibrated on."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from tqdm.auto import tqdm

from datumwise.corpus.folder import REAL, copied_rows, family, read_corpus_file, stack
from datumwise.corpus.tracks import disguise
from datumwise.corpus.variations import VARIATIONS, vary
from datumwise.detection.calibration import SIZES
from datumwise.detection.flow import detect
from datumwise.detection.verdict import FABRICATED
from datumwise.errors import DatumwiseError
from datumwise.training.origins import possible_origins
from tokenization_datumwise.choice import choose_columns
from tokenization_datumwise.table import Table

_FIELDS = ["table", "size", "variation", "generator", "share"]
_FIELDS += ["stratum", "p_value", "flagged", "overstated", "auc", "mean_score", "right_origin"]
_ROWS = 1000  # of varied and generated tables


def assess(model: Path, tables: Mapping[str, Mapping[str, Path]]) -> pd.DataFrame:
    """One line per table and case: cut to each size, varied in each way, and mixed with each generator's rows."""
    lines = []
    for name, files in tqdm(tables.items(), "Assessing", unit="table", disable=None):
        for case, table, labels in _cases(files, np.random.default_rng(0)):
            result = detect(table.to_frame(), model=model)
            line: dict[str, Any] = {"table": name, **case, "share": labels.mean(), "p_value": result.p_value}
            if share := result.synthetic_share:
                line |= {"flagged": result.verdict == "synthetic", "overstated": share.low > labels.mean()}
                line |= {"stratum": result.stratum or "all", "mean_score": result.row_scores.mean()}
                if result.origin and "generator" in case:
                    (is_fabricated,) = possible_origins([case["generator"]], [FABRICATED])
                    line["right_origin"] = float((result.origin["fabricated"] > 0.5) == is_fabricated)
                lines.append(line | {"auc": roc_auc_score(labels, result.row_scores) if np.ptp(labels) else np.nan})
    if not lines:
        raise DatumwiseError("no table got a verdict: this needs a calibrated table model and tables it has not seen")
    return pd.DataFrame(lines).reindex(columns=_FIELDS)


def _cases(files: Mapping[str, Path], rng: np.random.Generator) -> Iterator[tuple[dict[str, Any], Table, np.ndarray]]:
    def cut(table: Table, size: int) -> Table:
        return table.take(rng.permutation(table.n_rows)[:size])

    real = choose_columns(read_corpus_file(files[REAL]))
    for size in SIZES:
        if size <= real.n_rows:
            yield {"size": size}, cut(real, size), np.zeros(size)
    part = cut(real, _ROWS)
    for variation in VARIATIONS:
        varied, rows = vary(part, variation, rng)
        if not varied.to_frame().equals(part.to_frame()):
            yield {"variation": variation}, varied, np.zeros(len(rows))
    for generator, path in files.items():
        if generator == REAL:
            continue
        twin = disguise(cut(read_corpus_file(path, real), part.n_rows), real, "matched")
        fresh = twin.take(np.flatnonzero(~copied_rows(twin, real)))
        if 2 * fresh.n_rows > twin.n_rows:
            yield {"generator": family(generator)}, twin, np.ones(twin.n_rows)
            n_generated = round(twin.n_rows * rng.uniform(0.1, 0.5))
            mixture = stack([cut(fresh, n_generated), cut(part, twin.n_rows - n_generated)])
            yield {"generator": family(generator)}, mixture, (np.arange(mixture.n_rows) < n_generated).astype(int)


def summarise(lines: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """title -> table"""

    def alarms(flagged: pd.Series) -> pd.Series:
        low, high = binomtest(int(flagged.sum()), len(flagged)).proportion_ci()
        return pd.Series({"tables": len(flagged), "accused": flagged.mean(), "95% low": low, "95% high": high})

    whole, mixed = (lines[rows].groupby("generator") for rows in (lines.share == 1, lines.auc.notna()))
    generators = {
        "tables": whole.size(),
        "flagged when whole": whole.flagged.mean(),
        "flagged when mixed": mixed.flagged.mean(),
        "row AUC": mixed.auc.mean(),
        "share overstated": mixed.overstated.mean(),
        "origin right": whole.right_origin.mean(),
    }
    longest = lines.dropna(subset="size").drop_duplicates("table", keep="last").groupby("stratum")
    strata = longest.flagged.apply(alarms).unstack().assign(**{"mean row score": longest.mean_score.mean()})
    return {
        "Real tables, by size": lines.groupby("size").flagged.apply(alarms).unstack(),
        "Real tables at their largest size, by stratum": strata,
        "Real tables, varied": lines.groupby("variation").flagged.apply(alarms).unstack(),
        "Generators, on the matched track": pd.DataFrame(generators),
    }
