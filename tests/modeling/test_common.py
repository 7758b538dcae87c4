"""The checks that Transformers applies to its own models, over every bundled checkpoint and every head."""

import copy
import logging
import pickle
from dataclasses import dataclass
from functools import cache

import pytest
import torch
from accelerate import cpu_offload, disk_offload
from conftest import people
from peft import LoraConfig, get_peft_model
from torch import nn
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification, DataCollatorWithPadding

import datumwise.auto
from datumwise.checkpoints import locate
from modeling_datumwise.hardware import best_device

FRAME = people(120)
N_ROWS, DEVICE = 6, best_device()


@cache
def tokenizer_and_context(name):
    tokenizer = datumwise.DatumwiseTokenizer.from_pretrained(locate(f"datumwise-{name}"))
    return tokenizer, None if name == "row" else tokenizer.profile(FRAME)


@dataclass(frozen=True)
class Case:
    name: str
    head: str

    @property
    def auto_class(self):
        return {"none": AutoModel, "masked": AutoModelForMaskedLM}.get(self.head, AutoModelForSequenceClassification)

    def load(self, **options):
        torch.manual_seed(0)
        options |= {
            "classes": {"num_labels": 3, "ignore_mismatched_sizes": True},
            "numbers": {"num_labels": 1, "problem_type": "regression"},
        }.get(self.head, {})
        model = self.auto_class.from_pretrained(locate(f"datumwise-{self.name}"), **options)
        return model if "device_map" in options else model.to(DEVICE)

    def tokenize(self, rows, **options):
        tokenizer, context = tokenizer_and_context(self.name)
        inputs = tokenizer(rows, context=context, mask="job" if self.head == "masked" else None, **options)
        inputs.pop("labels", None)
        return inputs

    def inputs(self, rows=slice(N_ROWS), **options):
        return self.tokenize(FRAME[rows], return_tensors="pt", **options).to(DEVICE)

    def result(self, model, inputs=None, **options):
        output = model(**inputs or self.inputs(), **options)
        return output.pooler_output if self.head == "none" else output.logits

    def loss(self, model):
        torch.manual_seed(0)  # for dropout
        if self.head == "none":
            return self.result(model)[:, ::2].sum()
        labels = torch.arange(N_ROWS, device=DEVICE) % 2
        extra = (
            {"shares": torch.tensor([0.5], device=DEVICE)} if (self.name, self.head) == ("table", "detector") else {}
        )
        return model(**self.inputs(), labels=labels * 2.5 if self.head == "numbers" else labels, **extra).loss


HEADS = {
    "row": ["none", "detector", "classes"],
    "table": ["none", "detector", "classes"],
    "base": ["none", "masked", "classes", "numbers"],
}


@pytest.fixture(params=[Case(name, head) for name in HEADS for head in HEADS[name]], ids=lambda x: f"{x.name}-{x.head}")
def case(request):
    return request.param


def same(actual, expected, tolerance=2e-4):
    assert_close(actual, expected, atol=tolerance, rtol=tolerance)


def stir(model):
    """Pruned weights are 0, and would pass no gradient on."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.02 * torch.randn_like(parameter))
    return model


@torch.no_grad()
def test_saving_copying_and_pickling_change_nothing(tmp_path, case):
    model = case.load()
    model.save_pretrained(tmp_path)
    loaded, report = case.auto_class.from_pretrained(tmp_path, output_loading_info=True)
    assert type(loaded) is type(model)
    assert not any(report.values())
    for other in loaded.to(DEVICE), copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        same(case.result(other), case.result(model), 1e-6)


@pytest.mark.parametrize("name", HEADS)
def test_loading_the_encoder_alone_is_silent(monkeypatch, caplog, name):
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    _, report = AutoModel.from_pretrained(locate(f"datumwise-{name}"), output_loading_info=True)
    assert (caplog.text, any(report.values())) == ("", False)


def test_a_new_model_starts_with_small_finite_weights(case):
    model = case.auto_class.from_config(case.load().config)
    assert all(tensor.abs().max() <= 1 for tensor in model.state_dict().values())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64], ids=str)
@torch.no_grad()
def test_weights_of_any_type_give_about_the_same_outputs(case, dtype):
    if dtype == torch.float64 and DEVICE.type == "mps":
        pytest.skip("MPS has no float64")
    original, model = case.load(), case.load(dtype=dtype)
    model.load_state_dict(original.state_dict())  # a new head is drawn differently in each type
    expected = case.result(original)
    assert {parameter.dtype for parameter in model.parameters()} == {dtype}
    in_use = expected > -1000  # not the classes that a masked column lacks
    for options in {}, {"output_attentions": True}:
        error = (case.result(model, **options) - expected)[in_use].abs().mean()
        assert error < {torch.float16: 0.03, torch.bfloat16: 0.2, torch.float64: 1e-4}[dtype]


@torch.no_grad()
def test_a_tuple_holds_what_the_dict_does(case):
    model = case.load()
    expected = model(**case.inputs()).to_tuple()
    for output in model(**case.inputs(), return_dict=False), case.load(return_dict=False)(**case.inputs()):
        assert type(output) is tuple
    same(model(**case.inputs(), return_dict=False), expected, 1e-6)


@torch.no_grad()
def test_hidden_states_and_attentions_on_request_or_from_the_config(case):
    wanted, model, inputs = {"output_hidden_states": True, "output_attentions": True}, case.load(), case.inputs()
    config, length = model.config, 1 + inputs["input_ids"].shape[1]
    assert not {"hidden_states", "attentions"} & model(**inputs).keys()
    for output in model(**inputs, **wanted), case.load(**wanted)(**inputs):
        states, attentions = torch.stack(output.hidden_states), torch.stack(output.attentions)
        assert states.shape == (config.num_hidden_layers + 1, N_ROWS, length, config.hidden_size)
        assert attentions.shape == (config.num_hidden_layers, N_ROWS, config.num_attention_heads, length, length)
        same(attentions.sum(-1), torch.ones_like(attentions[..., 0]))
        same(states[-1, :, 0], model.base_model(**{k: v for k, v in inputs.items() if k != "class_features"})[1])
    same(case.result(model, **wanted), case.result(model))


def test_every_weight_gets_a_gradient_and_checkpointing_changes_none(case):
    model = stir(case.load()).train()
    plain = torch.autograd.grad(case.loss(model), list(model.parameters()))
    assert all(gradient.isfinite().all() for gradient in plain)
    matrices = [gradient for gradient in plain if gradient.ndim > 1]
    assert all(gradient.any() for gradient in matrices)

    calls = []
    model.activation_checkpointing_enable()
    model.base_model.row_encoder.layers[0].attention_norm.register_forward_hook(lambda *_: calls.append(1))
    case.loss(model).backward()
    assert len(calls) == 2  # once more on the way back
    for parameter, expected in zip(model.parameters(), plain, strict=True):
        assert (parameter.grad - expected).norm() <= 1e-3 * max(1, expected.norm())


@torch.no_grad()
def test_a_row_is_the_same_alone_packed_padded_or_collated(case):
    model = case.load()
    expected = case.result(model)
    same(torch.cat([case.result(model, case.inputs(slice(i, i + 1))) for i in range(2)]), expected[:2])
    same(case.result(model, case.inputs(packed=True)), expected)
    same(case.result(model, case.inputs(padding="max_length")), expected)
    rows = [case.tokenize(row) for row in FRAME[:N_ROWS].to_dict("records")]
    same(case.result(model, DataCollatorWithPadding(tokenizer_and_context(case.name)[0])(rows).to(DEVICE)), expected)


@pytest.mark.parametrize("case", [Case("row", "detector"), Case("base", "classes")], ids=lambda case: case.name)
@torch.no_grad()
def test_character_embeddings_can_stand_in_for_the_ids(case):
    model = case.load()
    for inputs in case.inputs(), case.inputs(packed=True):
        inputs["inputs_embeds"] = model.get_input_embeddings()(inputs.pop("input_ids"))
        same(case.result(model, inputs), case.result(model))


@torch.no_grad()
def test_offloading_changes_nothing(tmp_path, case):
    expected = case.result(case.load())
    same(case.result(cpu_offload(case.load().cpu(), DEVICE)), expected)
    same(case.result(disk_offload(case.load().cpu(), tmp_path, DEVICE)), expected)
    same(case.result(case.load(device_map="auto")), expected)


@pytest.mark.parametrize("is_global", [False, True])
@torch.no_grad()
def test_a_hook_on_any_layer_is_called(case, is_global):
    model, called = case.load(), set()
    expected = case.result(model)
    layers = {module for module in model.modules() if isinstance(module, nn.Linear | nn.Embedding | nn.LayerNorm)}
    registers = (
        [nn.modules.module.register_module_forward_hook] if is_global else [x.register_forward_hook for x in layers]
    )
    handles = [register(lambda module, *_: called.add(module)) for register in registers]
    try:
        same(case.result(model), expected)
    finally:
        for handle in handles:
            handle.remove()
    assert layers <= called


def test_lora_on_all_linear_layers_learns_and_merges(case):
    task_type = {"none": "FEATURE_EXTRACTION", "masked": None}.get(case.head, "SEQ_CLS")
    config = LoraConfig(r=2, target_modules="all-linear", init_lora_weights="gaussian", task_type=task_type)
    model = get_peft_model(stir(case.load()), config).eval()
    before = case.result(model).detach()
    adapters = [stir(module) for name, module in model.named_modules() if name.endswith(("lora_A", "lora_B"))]
    case.loss(model).backward()
    assert len(adapters) >= 16
    assert all(adapter.default.weight.grad.any() for adapter in adapters)
    with torch.no_grad():
        adapted = case.result(model)
        assert (adapted - before).abs().max() > 1e-3
        same(case.result(model.merge_and_unload()), adapted, 2e-3)
