from copy import deepcopy

import pytest
import torch
from conftest import make_model, people

from datumwise.evaluation.baselines.plain import PlainDatumwise
from datumwise.training.pruning import prune

WIDE = {"hidden_size": 48, "num_attention_heads": 3, "intermediate_size": 96}


@pytest.fixture(scope="module")
def models(tokenizer):
    """A model whose layers use few of their dimensions, before and after pruning, and the record."""
    whole = make_model(**WIDE)
    with torch.no_grad():
        for layer in [*whole.datumwise.datum_encoder.layers, *whole.datumwise.row_encoder.layers]:
            for weight in layer.qkv.weight, layer.qkv.bias, layer.attention_output.weight.T, layer.mlp_output.weight.T:
                weight[torch.arange(len(weight)) % 16 < 12] *= 0.003
    pruned = deepcopy(whole)
    batches = [tokenizer(people(40, seed), packed=True, return_tensors="pt") for seed in range(5)]
    return whole, pruned, prune(pruned, batches)


@pytest.fixture(scope="module")
def unseen(tokenizer):
    return tokenizer(people(100, seed=9), return_tensors="pt")


@torch.no_grad()
def test_weak_parts_go_and_scores_stay(models, unseen):
    whole, pruned, record = models
    before, after = (model(**unseen).logits.sigmoid() for model in (whole, pruned))
    assert before.std() > 0.02
    assert (before - after).abs().mean() < 0.003
    for name, kept in record["kept"].items():
        layer = pruned.datumwise.get_submodule(name)
        assert layer.live_attention()[1].sum() == 3 * kept["head_size"] <= 3 * 4
        assert layer.mlp_output.weight.any(0).sum() == kept["units"] <= 24


@torch.no_grad()
def test_skipping_pruned_parts_gives_what_the_plain_build_computes_in_full(models, unseen):
    pruned = deepcopy(models[1])
    pruned.datumwise.datum_encoder.layers[0].attention_output.weight[:, 16:32] = 0  # one head
    pruned.datumwise.row_encoder.layers[0].attention_output.weight.zero_()  # all of them
    pruned.datumwise.row_encoder.layers[0].mlp_output.weight.zero_()
    for model in models[1], pruned:
        torch.testing.assert_close(model(**unseen).logits, PlainDatumwise(model)(**unseen).logits, atol=1e-4, rtol=0)


def test_more_training_can_revive_what_was_pruned(models, unseen):
    layer = models[1].datumwise.datum_encoder.layers[0]
    weights = [layer.qkv.weight, layer.attention_output.weight, layer.mlp_output.weight]
    for weight, gradient in zip(weights, torch.autograd.grad(models[1](**unseen).logits.sum(), weights), strict=True):
        assert (gradient[weight == 0] != 0).float().mean() > 0.5
