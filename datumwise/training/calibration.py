"""Scoring the real tables behind the p-values of a verdict and of a group."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from scipy.special import logit
from tqdm.auto import tqdm

from datumwise.corpus.folder import read_corpus_file
from datumwise.detection.calibration import DEFAULT_ALPHA, FALLBACK_ALPHA, SIZES, STRATA, nearest_size, tables_needed
from datumwise.detection.detector import Detector
from datumwise.detection.places import fit_group_spread
from datumwise.detection.verdict import verdict_logit, why_inconclusive
from modeling_datumwise.scoring import score_rows
from tokenization_datumwise.table_profile import Profile

ScoresBySize = dict[int, dict[str, list[float]]]  # and then by stratum


def calibrate(detector: Detector, paths: Sequence[Path]) -> None:
    """Set the model's `calibration_scores` and `group_spread` from these real tables."""
    config, tokenizer = detector.classifier.config, detector.tokenizer
    scores: ScoresBySize = defaultdict(lambda: {stratum: [] for stratum in STRATA})
    row_logits = []
    for path in tqdm(paths, "Calibrating", unit="table", disable=None):
        table = tokenizer.prepare(read_corpus_file(path))
        whole = tokenizer.profile(table, prepared=True)
        row_logits.append(logit(score_rows(detector.classifier, tokenizer, table, profile=whole)))
        for size, profile in cut_to_sizes(whole):
            found = detector.score_table(profile, profile.sample.n_rows)
            scores[size][found.stratum].append(round(verdict_logit(found, config), 3))
    config.calibration_scores, config.group_spread = as_lists(scores), fit_group_spread(row_logits)


def as_lists(scores: ScoresBySize) -> dict[str, list[float]]:
    """The logits by size, and by stratum where each has enough of them. No table is in a list twice."""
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


def cut_to_sizes(whole: Profile) -> Iterator[tuple[int, Profile]]:
    """For each of `SIZES` that the table reaches, a profile of about that many distinct rows."""
    for size in SIZES:
        if why_inconclusive(whole) or size > nearest_size(whole.sample.n_rows, SIZES):
            return
        if not why_inconclusive(profile := whole.parts(size, most=1)[0]):
            yield size, profile
