"""Scoring the real tables behind the p-value."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm.auto import tqdm

from datumwise.corpus.folder import read_corpus_file
from datumwise.detection.calibration import DEFAULT_ALPHA, FALLBACK_ALPHA, SIZES, STRATA, nearest_size, tables_needed
from datumwise.detection.detector import Detector
from datumwise.detection.verdict import verdict_logit, why_inconclusive
from tokenization_datumwise.table import Table
from tokenization_datumwise.table_profile import Profile


def calibration_scores(detector: Detector, paths: Sequence[Path]) -> dict[str, list[float]]:
    """The real tables' logits by size, and by stratum where each has enough of them. No table is in a list twice."""
    scores: dict[int, dict[str, list[float]]] = defaultdict(lambda: {stratum: [] for stratum in STRATA})
    for path in tqdm(paths, "Calibrating", unit="table", disable=None):
        for size, profile in cut_to_sizes(detector, read_corpus_file(path)):
            found = detector.score_table(profile, profile.sample.n_rows)
            scores[size][found.stratum].append(round(verdict_logit(found, detector.classifier.config), 3))

    counts = {size: sum(map(len, strata.values())) for size, strata in scores.items()}
    most = max(counts.values(), default=0)
    # A size that few tables reach is left out. Longer tables are then judged in parts of the largest one that is left.
    needed = next((each for each in map(tables_needed, (DEFAULT_ALPHA, FALLBACK_ALPHA)) if each <= most), most)
    lists: dict[str, list[float]] = {}
    for size in sorted(size for size in scores if counts[size] >= needed):
        if min(map(len, scores[size].values())) >= tables_needed(DEFAULT_ALPHA):
            lists |= {f"{stratum}/{size}": sorted(each) for stratum, each in scores[size].items()}
        else:
            lists[str(size)] = sorted(score for each in scores[size].values() for score in each)
    return lists


def cut_to_sizes(detector: Detector, table: Table) -> Iterator[tuple[int, Profile]]:
    """For each of `SIZES` that the table reaches, a profile of about that many distinct rows."""
    whole = detector.tokenizer.profile(table)
    for size in SIZES:
        if why_inconclusive(whole) or size > nearest_size(whole.sample.n_rows, SIZES):
            return
        if not why_inconclusive(profile := whole.parts(size, most=1)[0]):
            yield size, profile
