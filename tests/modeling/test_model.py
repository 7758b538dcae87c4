import numpy as np
import pytest
import torch
from conftest import make_model, people
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, AutoModelForSequenceClassification

from datumwise import DatumCache, DatumwiseConfig
from datumwise.evaluation.baselines.plain import PlainDatumwise
from modeling_datumwise.scoring import score_rows

MODEL = make_model()
CELLS = st.one_of(st.floats(), st.integers(), st.text(max_size=6), st.none())
ROWS = st.dictionaries(st.text(max_size=5), CELLS, min_size=1, max_size=5)


def logits(model, tokenizer, rows, **options):
    with torch.no_grad():
        return model(**tokenizer(rows, return_tensors="pt", **options)).logits


def mixed_rows():
    """Enough tokens for several blocks."""
    return [people(150), people(40, seed=1)[["age", "job"]]]


def test_defaults_are_the_papers():
    config = DatumwiseConfig()
    assert (config.hidden_size, config.num_datum_layers, config.num_row_layers) == (192, 3, 3)
    assert (config.num_attention_heads, config.head_norm, config.num_labels) == (6, "batch", 1)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("layers", [1, 3])
def test_the_tuned_path_matches_the_plain_build(tokenizer, packed, layers):
    model = make_model(num_datum_layers=layers, num_row_layers=layers)
    with torch.no_grad():
        expected = PlainDatumwise(model)(**tokenizer(mixed_rows(), return_tensors="pt")).logits
    assert expected.std() > 0.01
    torch.testing.assert_close(logits(model, tokenizer, mixed_rows(), packed=packed), expected, atol=1e-5, rtol=0)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(logits(model, tokenizer, mixed_rows(), packed=packed), expected, atol=0.06, rtol=0)


def test_the_tuned_path_has_the_plain_builds_gradients(model, tokenizer):
    inputs = tokenizer(mixed_rows(), return_tensors="pt")
    plain = PlainDatumwise(model)
    embeddings = model.datumwise.character_embeddings.weight
    ours = torch.autograd.grad(
        model(**inputs).logits.mean(), [embeddings, model.datumwise.row_encoder.layers[-1].qkv.weight]
    )
    theirs = torch.autograd.grad(
        plain(**inputs).logits.mean(), [embeddings, plain.row_encoder.layers[-1].self_attn.in_proj_weight]
    )
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-3)


def test_rounding_sizes_up_for_bf16_changes_no_gradient(monkeypatch, model, tokenizer):
    inputs = tokenizer(people(37), return_tensors="pt")

    def gradients():
        with torch.autocast("cpu", torch.bfloat16):
            return torch.autograd.grad(model(**inputs).logits.mean(), model.get_input_embeddings().weight)[0]

    rounded = gradients()
    monkeypatch.setattr("modeling_datumwise.encoder._to_round_sizes", lambda *given: given)
    assert (rounded - gradients()).norm() < 0.02 * rounded.norm()


@pytest.mark.parametrize("room", [50, 10_000])
@torch.no_grad()
def test_a_datum_cache_spares_work_and_changes_no_score(monkeypatch, model, tokenizer, room):
    monkeypatch.setattr("modeling_datumwise.datums._CACHE_BYTES", room * 24 * 4)
    batches = [tokenizer(rows, return_tensors="pt") for rows in (people(30), people(30)[["age"]], people(30, seed=1))]
    expected = [model(**batch).logits for batch in batches]
    cache, encoded = DatumCache(), []
    model.datumwise.datum_encoder.register_forward_hook(lambda _module, _inputs, datums: encoded.append(len(datums)))
    torch.testing.assert_close([model(**batch, datum_cache=cache).logits for batch in batches], expected)
    assert (encoded[1] == 0) == (room == 10_000)


@settings(max_examples=40)
@given(row=ROWS, mates=st.lists(ROWS, max_size=3), random=st.randoms(use_true_random=False))
def test_a_score_ignores_column_order_padding_and_batch_mates(tokenizer, row, mates, random):
    shuffled = dict(random.sample(list(row.items()), len(row)))
    among_others = logits(MODEL, tokenizer, [*mates, shuffled], padding="max_length")[-1]
    torch.testing.assert_close(among_others, logits(MODEL, tokenizer, [row])[0], atol=1e-5, rtol=0)


def test_positions_count_inside_a_datum(model, tokenizer):
    first, second = logits(model, tokenizer, [{"elbow": 201.1}, {"below": 1.012}])
    assert abs(first - second) > 1e-3


def test_embeddings_of_rows_and_cells(model, tokenizer):
    output = model.datumwise(**tokenizer([{"a": 1, "b": 2}, {"b": 2}], return_tensors="pt"))
    assert output.pooler_output.shape == (2, 24)
    assert torch.equal(output.last_hidden_state[0, 1], output.last_hidden_state[1, 0])
    assert not output.last_hidden_state[1, 1].any()


def test_the_loss_is_binary_cross_entropy(model, tokenizer, frame):
    labels = torch.tensor([0, 1, 1])
    output = model(**tokenizer(frame[:3], return_tensors="pt"), labels=labels)
    p = output.logits[:, 0].sigmoid()
    torch.testing.assert_close(output.loss, -torch.where(labels == 1, p, 1 - p).log().mean())


def test_the_domain_gradient_is_reversed_and_scaled_in_the_encoder_alone(tokenizer, frame):
    model = make_model(num_domains=3)
    inputs, domains = tokenizer(frame[:6], return_tensors="pt"), torch.arange(6) % 3
    weights = [model.datumwise.character_embeddings.weight, model.domain_classifier.linear.weight]
    straight = torch.nn.functional.cross_entropy(
        model.domain_classifier(model.datumwise(**inputs).pooler_output), domains
    )
    encoder, head = torch.autograd.grad(straight, weights)
    reversed_ = torch.autograd.grad(model(**inputs, domain_ids=domains, domain_lambda=0.3).loss, weights)
    assert encoder.abs().max() > 1e-3
    torch.testing.assert_close(reversed_, (-0.3 * encoder, head))


def test_saving_and_loading_change_nothing(tmp_path, tokenizer, frame):
    model = make_model(num_domains=3)
    inputs = tokenizer(frame, return_tensors="pt")
    model.train()(**inputs)  # moves batch norm's statistics
    model.eval().save_pretrained(tmp_path)
    assert torch.equal(
        AutoModelForSequenceClassification.from_pretrained(tmp_path)(**inputs).logits, model(**inputs).logits
    )
    assert torch.equal(
        AutoModel.from_pretrained(tmp_path)(**inputs).pooler_output, model.datumwise(**inputs).pooler_output
    )


def test_scoring_in_chunks_changes_nothing(monkeypatch, model, tokenizer, frame):
    monkeypatch.setattr("modeling_datumwise.scoring._CHUNK_CELLS", 500)
    frame = frame.iloc[np.arange(600) % 400]
    counted = []
    scores = score_rows(model, tokenizer, tokenizer.prepare(frame), bf16=False, on_progress=counted.append)
    np.testing.assert_allclose(scores, logits(model, tokenizer, frame)[:, 0].sigmoid(), atol=1e-5)
    assert len(counted) > 1
    assert sum(counted) == 600
