import pickle

import pandas as pd
import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from datumwise import DatumwiseTokenizer
from tokenization_datumwise.canonical import canonical_text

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
    assert datums(tokenizer, dataset[0]) == expected[:1]
    assert dataset.map(tokenizer, batched=True)["input_ids"][:] == tokenizer(frame)["input_ids"]


@given(st.text(max_size=8).filter(lambda text: len(canonical_text(text).encode()) <= 32))
def test_any_text_gets_through(tokenizer, text):
    assert datums(tokenizer, [{"a": text}]) == [[f"[CLS]a:{canonical_text(text)}"]]


def test_special_tokens_and_broken_unicode_stay_text(tokenizer):
    ids = tokenizer([{"[CLS]": "[PAD]\ud800"}])["input_ids"][0][0]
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
        assert datums(copy, ROWS[1]) == [["[CLS]pr:19.99"]]


def test_a_string_is_no_row(tokenizer):
    with pytest.raises(TypeError, match="not a string"):
        tokenizer("age:39")
