import shutil

import pandas as pd
import pytest
from conftest import people
from hypothesis import given
from hypothesis import strategies as st

import datumwise
from datumwise.corpus.fidelity import two_sample_auc
from datumwise.corpus.folds import split_tables
from datumwise.corpus.tracks import TRACKS, disguise
from tokenization_datumwise.table import Table


def test_each_table_and_track_is_half_real_with_equal_generators(corpus_folder):
    rows = datumwise.load_corpus(corpus_folder, tracks=TRACKS, rows_per_table=101).to_pandas()
    counts = rows.groupby(["table", "track", "generator"]).size().unstack()
    assert len(counts) == 9 * 3
    assert counts.drop_duplicates().to_dict("records") == [{"copula": 25, "independent": 25, "real": 50}]
    assert (rows.label == (rows.generator != "real")).all()


def test_copied_rows_are_no_synthetic_examples(tmp_path, frame):
    (tmp_path / "t").mkdir()
    frame.to_csv(tmp_path / "t" / "real.csv", index=False)
    pd.concat([frame[:300], people(100, seed=1)]).iloc[:, ::-1].to_csv(tmp_path / "t" / "copier.csv", index=False)
    rows = datumwise.load_corpus(tmp_path).to_pandas()
    assert rows.label.value_counts().to_dict() == {0: 100, 1: 100}


def test_a_twin_with_other_columns_is_named(tmp_path, corpus_folder):
    folder = shutil.copytree(corpus_folder / "table0", tmp_path / "t")
    (folder / "odd.csv").write_text("a,b\n1,2\n")
    with pytest.raises(datumwise.DatumwiseError, match=r"odd\.csv lacks columns"):
        datumwise.load_corpus(tmp_path)


@pytest.mark.parametrize(
    ("track", "expected"),
    [
        ("raw", ["0.45512834", "-3", "", "7.77"]),
        ("matched", ["0.455", "0.25", "", "1.5"]),
        ("snapped", ["0.475", "0.25", "", "1.5"]),
    ],
)
def test_tracks(track, expected):
    real, synthetic = Table.of({"x": [0.25, 0.475, None, 1.5]}), Table.of({"x": [0.45512834, -3, None, 7.77]})
    assert disguise(synthetic, real, track).to_frame()["x"].tolist() == expected


@given(st.sets(st.text("abcdef", min_size=1, max_size=4), min_size=6, max_size=30), st.randoms(use_true_random=False))
def test_folds_never_overlap_and_test_each_table_once(names, random):
    tables = [*names, "x_1", "x_2", "nycflights13__planes", "nycflights13__weather"]
    folds = [split_tables(tables, fold, siblings=[["x_*"]]) for fold in range(3)]
    assert sorted(table for fold in folds for table in fold["test"]) == sorted(tables)
    for fold in folds:
        assert sorted(table for part in fold.values() for table in part) == sorted(tables)
        for part in fold.values():
            assert part
            assert ("x_1" in part) == ("x_2" in part)
            assert ("nycflights13__planes" in part) == ("nycflights13__weather" in part)
    assert split_tables(random.sample(tables, len(tables)), 0, siblings=[["x_*"]]) == folds[0]


def test_split_corpus_follows_the_folds(corpus_folder):
    corpus = datumwise.load_corpus(corpus_folder)
    parts = datumwise.split_corpus(corpus, 1)
    assert {part: sorted(set(rows["table"])) for part, rows in parts.items()} == split_tables(set(corpus["table"]), 1)
    assert sum(parts.num_rows.values()) == len(corpus)


def test_the_two_sample_auc_sees_broken_relations_and_is_not_fooled_by_copies(frame):
    real = Table.of(frame)
    shuffled = frame.assign(income=frame.income.to_numpy()[::-1])
    assert two_sample_auc(real, real) == pytest.approx(0.5, abs=0.01)
    assert two_sample_auc(Table.of(people(seed=1)), real) == pytest.approx(0.5, abs=0.07)
    assert two_sample_auc(Table.of(shuffled.assign(joined=people(seed=1).joined)), real) > 0.7
