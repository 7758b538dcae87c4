"""The real tables behind the p-value: holding them out, and scoring them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from datumwise.corpus.folder import REAL, read_corpus_file
from datumwise.corpus.folds import shuffled, table_sources
from datumwise.detection.verdict import SIZES, table_logit, why_inconclusive
from datumwise.errors import DatumwiseError
from modeling_datumwise.modeling import DatumwiseForTableClassification
from modeling_datumwise.scoring import score_table
from tokenization_datumwise.choice import choose_columns
from tokenization_datumwise.table_profile import Profile
from tokenization_datumwise.tokenizer import DatumwiseTokenizer


def split_off_calibration(
    folders: Sequence[Mapping[str, Mapping[str, Path]]], counts: Sequence[int], siblings: Sequence[Sequence[str]]
) -> tuple[dict[str, Path], list[str]]:
    """`counts[i]` real tables of folder i, for the p-value alone, and the names of all tables unrelated to them."""
    if len(counts) > len(folders):
        raise DatumwiseError("bags.calibration_tables has more counts than there are corpus folders")
    sources = table_sources({name for folder in folders for name in folder}, siblings)
    sizes = Counter(sources.values())
    alone = {name for name, source in sources.items() if sizes[source] == 1}
    held_out: dict[str, Path] = {}
    for folder, count in zip(folders, counts, strict=False):
        goal = len(held_out) + count
        for name in shuffled(folder.keys() & alone - held_out.keys())[::-1]:  # the splits start from the other end
            if len(held_out) < goal and is_usable(folder[name][REAL]):
                held_out[name] = folder[name][REAL]
        if len(held_out) < goal:
            raise DatumwiseError(
                f"bags.calibration_tables asks for {count} tables, and the folder has too few usable ones"
            )
    return held_out, sorted(sources.keys() - held_out.keys())


def is_usable(path: Path) -> bool:
    return not why_inconclusive(Profile(choose_columns(read_corpus_file(path))))


def calibration_scores(
    model: DatumwiseForTableClassification, tokenizer: DatumwiseTokenizer, paths: Sequence[Path]
) -> dict[str, list[float]]:
    """The real tables' logits, with each table cut to at most each of `SIZES` rows."""
    scores: dict[str, list[float]] = {str(size): [] for size in SIZES}
    for path in tqdm(paths, "Calibrating", unit="table", disable=None):
        table = read_corpus_file(path)
        rows = np.random.default_rng(0).permutation(table.n_rows)
        by_length: dict[int, list[float]] = {}
        for size in SIZES:
            if (length := min(size, len(rows))) not in by_length:
                profile = tokenizer.profile(table.take(rows[:length]))
                judged = not why_inconclusive(profile)
                by_length[length] = [float(table_logit(score_table(model, tokenizer, profile)[0]))] if judged else []
            scores[str(size)] += by_length[length]
    return {size: sorted(round(score, 4) for score in each) for size, each in scores.items()}
