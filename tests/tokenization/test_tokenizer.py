import pickle

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from datumwise import DatumwiseTokenizer
from tokenization_datumwise.canonical import canonical_text
from tokenization_datumwise.value_profile import NUM_VALUE_FEATURES

ROWS = [{"Age": 39.0, "job": "Clerk"}, {"price": 19.99}]


def datums(tokenizer, rows, **options):
    decode = tokenizer.decode
    return [[decode([i for i in ids if i]) for ids in row] for row in tokenizer(rows, **options)["input_ids"]]


def test_tables_mix_in_one_batch_padded_within_and_across_datums(tokenizer):
    assert datums(tokenizer, ROWS) == [["[CLS]age:39", "[CLS]job:clerk"], ["[CLS]price:19.99", ""]]
    assert tokenizer(ROWS, return_tensors="pt")["attention_mask"].sum(2).tolist() == [[7, 10], [12, 0]]


def test_every_kind_of_input_gives_the_same_tokens(tokenizer, frame):
    frame = frame.head(5)
    dataset = Dataset.from_pandas(frame)
    expected = datums(tokenizer, frame)
    for rows in frame.to_dict("records"), dataset, dataset[:], [frame[:2], frame[2:]]:
        assert datums(tokenizer, rows) == expected
    assert tokenizer(dataset[0])["input_ids"] == tokenizer(frame)["input_ids"][0]
    assert len(tokenizer(dataset[0], return_tensors="np")["input_ids"]) == 1
    assert dataset.map(tokenizer, batched=True)["input_ids"][:] == tokenizer(frame)["input_ids"]


@given(st.text(max_size=8).filter(lambda text: len(canonical_text(text).encode()) <= 32))
def test_any_text_gets_through(tokenizer, text):
    assert datums(tokenizer, [{"a": text}]) == [[f"[CLS]a:{canonical_text(text)}"]]


def test_special_tokens_and_broken_unicode_stay_text(tokenizer):
    ids = tokenizer([{"[CLS]": "[PAD]\ud800"}], padding=True)["input_ids"][0][0]
    assert (ids.count(tokenizer.cls_token_id), ids.count(tokenizer.pad_token_id), len(ids)) == (1, 0, 13)


def test_a_long_name_never_pushes_the_value_out(tokenizer):
    assert datums(tokenizer, [{"n" * 500: 0.455}]) == [["[CLS]" + "n" * 24 + ":0.455"]]
    assert len(tokenizer([{"\u5e74" * 500: "\u9f62" * 500}])["input_ids"][0][0]) == 58


def test_packed_output_lists_each_datum_once(tokenizer):
    packed = tokenizer(pd.DataFrame({"a": [1, 2, 1], "b": "x"}), packed=True)
    assert len(packed["input_ids"]) == 3
    assert packed["datum_index"] == [[0, 2], [1, 2], [0, 2]]


def test_saving_and_pickling_keep_the_limits(tmp_path):
    tokenizer = DatumwiseTokenizer(max_name_length=2)
    tokenizer.save_pretrained(tmp_path)
    for copy in DatumwiseTokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(tokenizer)):
        assert datums(copy, ROWS[1:]) == [["[CLS]pr:19.99"]]


def test_a_string_is_no_row(tokenizer):
    with pytest.raises(TypeError, match="not a string"):
        tokenizer("age:39")


def test_truncation_cuts_whole_datums(tokenizer):
    assert datums(tokenizer, ROWS[1:], truncation=True, max_length=8) == [["[CLS]price:1"]]
    assert datums(tokenizer, ROWS[1:], truncation=True, max_length=512) == [["[CLS]price:19.99"]]


def test_pad_collates_rows_of_different_tables(tokenizer):
    rows = [tokenizer(row, padding=False) for row in ROWS]
    assert tokenizer.pad(rows) == tokenizer(ROWS, padding=True)
    with pytest.raises(ValueError, match="without packed"):
        tokenizer.pad([tokenizer(ROWS, packed=True)])


BASE = DatumwiseTokenizer(reads_values=True)


def test_a_base_model_reads_numbers_by_their_size_and_not_their_digits():
    rows = [{"a": 9.99, "b": "[NUMBER]"}, {"a": 10.01}, {"a": 1001, "b": "2020-02-02"}]
    assert datums(BASE, rows)[::2] == [["[CLS]a:[NUMBER]", "[CLS]b:[number]"], ["[CLS]a:[NUMBER]", "[CLS]b:[NUMBER]"]]
    inputs = BASE(rows, return_tensors="np")
    near, first, far = inputs["value_features"][:, 0]
    assert np.linalg.norm(near - first) < 0.05 * np.linalg.norm(far - first)
    assert len(set(inputs["datum_keys"][:, 0])) == 1
    assert not inputs["value_features"][1, 1].any()


@given(st.lists(st.one_of(st.floats(), st.text(max_size=3), st.none()), max_size=6))
def test_any_values_give_finite_features(cells):
    frame = pd.DataFrame({"a": [*cells, 1], "b": "x"}, dtype=object)
    inputs = BASE(frame, context=BASE.profile(frame), mask="b", return_tensors="np")
    assert inputs["value_features"].shape == (len(frame), 2, NUM_VALUE_FEATURES)
    assert all(np.isfinite(array).all() for array in inputs.values())


@pytest.mark.parametrize("is_text", [False, True])
def test_a_masked_value_is_in_no_input(is_text):
    """The column is noise, so whatever tells a row's own class has leaked."""
    rng = np.random.default_rng(0)
    frame = (
        pd.DataFrame(rng.normal(size=(300, 20))).add_prefix("x").assign(y=rng.choice(["a", "b"] if is_text else 2, 300))
    )
    inputs = BASE(frame, context=BASE.profile(frame), mask="y", return_tensors="np")
    assert datums(BASE, frame[:1], context=BASE.profile(frame), mask="y")[0][-1] == "[CLS]y:[MASK]"
    for name in "input_ids", "value_features", "datum_keys":
        assert (inputs[name][:, -1] == inputs[name][0, -1]).all()
    hints, labels = inputs["class_features"][:, 1], inputs["labels"]
    gaps = np.abs(hints[labels == 1].mean(0) - hints[labels == 0].mean(0))
    assert (gaps <= 0.5 * hints.std(0) + 1e-5).all()
