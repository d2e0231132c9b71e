"""`fp8bench.nn.convert`, on small models of `transformers` with random weights."""

import copy

import pytest
import safetensors.torch
import torch
import transformers
from fp8bench import nn, ops
from transformers.integrations.finegrained_fp8 import replace_with_fp8_linear

SIZES = {
    "hidden_size": 256,
    "intermediate_size": 384,
    "num_hidden_layers": 2,
    "vocab_size": 500,
    "pad_token_id": 0,
}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 64}
FAMILIES = {
    "llama": {"mlp_bias": True, "attention_bias": True},
    "gemma2": {},
    "phi3": {},
    "qwen3_moe": {"num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 128},
    "gpt_oss": {"num_local_experts": 4, "num_experts_per_tok": 2},
    "gpt2": {},
}


def model_of(family, device="cpu", dtype=torch.bfloat16):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SIZES, **HEADS, **FAMILIES[family])
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).to(device).eval()
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.data.normal_(0, 0.1)
    return model


def error(found, expected):
    return ((found.float() - expected.float()).norm() / expected.float().norm()).item()


class Gated(torch.nn.Module):
    def __init__(self, function, after=lambda x, out: out, width=128):
        super().__init__()
        self.gate_proj, self.up_proj, self.down_proj = (torch.nn.Linear(width, width) for _ in range(3))
        self.function, self.after = function, after

    def forward(self, x):
        return self.after(x, self.down_proj(self.function(self.gate_proj(x), self.up_proj(x))))


@pytest.mark.parametrize(
    ("family", "name", "kind"),
    [
        ("llama", "model.layers.1.mlp", "mlp"),
        ("gemma2", "model.layers.1.mlp", "mlp"),
        ("phi3", "model.layers.1.mlp", "mlp"),
        ("qwen3_moe", "model.layers.1.mlp.experts", "experts"),
        ("gpt_oss", "model.layers.1.mlp.experts", "experts"),
        ("gpt2", "transformer.h.1.mlp.c_fc", "linear"),
    ],
)
def test_a_dry_run_accounts_for_every_matrix_and_changes_nothing(family, name, kind):
    model = model_of(family)
    before = dict(model.named_modules())
    conversion = nn.convert(model, dry_run=True)
    assert conversion.converted[name] == kind and conversion.left_alone["lm_head"] == "it gives the logits"
    assert dict(model.named_modules()) == before
    listed = tuple(each + "." for each in conversion.converted | conversion.left_alone)
    assert all(each.startswith(listed) for each, tensor in model.named_parameters() if tensor.dim() > 1)
    assert f"{name.replace('.1.', '.*.')} (2): {kind}" in str(conversion)


def test_an_mlp_is_fused_only_if_it_computes_what_ours_does():
    silu = torch.nn.functional.silu
    model = torch.nn.ModuleDict(
        {
            "plain": Gated(lambda gate, up: silu(gate) * up),
            "swapped": Gated(lambda gate, up: gate * silu(up)),
            "relu": Gated(lambda gate, up: gate.relu() * up),
            "clamped": Gated(lambda gate, up: silu(gate.clamp(max=100)) * up),
            "scaled": Gated(lambda gate, up: silu(gate) * up, lambda x, out: out * 1.001),
            "residual": Gated(lambda gate, up: silu(gate) * up, lambda x, out: out + x),
        }
    )
    conversion = nn.convert(model, dry_run=True)
    assert [name for name, kind in conversion.converted.items() if kind == "mlp"] == ["plain", "swapped"]
    assert list(conversion.left_alone) == ["relu", "clamped", "scaled", "residual"]
    assert conversion.converted["relu.down_proj"] == "linear"


def test_what_a_new_module_would_change_is_left_alone():
    class Doubled(torch.nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    names = ["plain", "hooked", "tied", "twin", "skipped", "extra", "router"]
    model = torch.nn.ModuleDict({name: torch.nn.Linear(128, 128) for name in names})
    model.update(
        {
            "subclass": Doubled(128, 128),
            "small": torch.nn.Linear(128, 2),
            "encoder": torch.nn.TransformerEncoderLayer(128, 2),
        }
    )
    model.hooked.register_forward_hook(lambda *_: None)
    model.twin.weight = model.tied.weight
    model.extra.register_buffer("weight_zero_point", torch.ones(1))
    conversion = nn.convert(model, skip="skip*", dry_run=True)
    assert list(conversion.converted) == ["plain"]
    causes = {
        "hooked": "hooks",
        "twin": "shares",
        "skipped": "`skip`",
        "extra": "weight_zero_point",
        "router": "routes",
        "subclass": "Doubled",
        "small": "too small",
        "encoder.linear1": "parent",
    }
    assert all(cause in conversion.left_alone[name] for name, cause in causes.items())


def test_a_models_own_marks_and_reads_are_honoured_at_any_depth():
    class Reading(torch.nn.Module):
        _keep_in_fp32_modules_strict = ("inner.0",)

        def __init__(self):
            super().__init__()
            self.read, self.called = torch.nn.Linear(128, 128), torch.nn.Linear(128, 128)
            self.inner = torch.nn.Sequential(torch.nn.Linear(128, 128))
            torch.nn.init.zeros_(self.called.weight)

        def forward(self, x):
            return self.inner(self.called(x)) @ self.read.weight

    assert list(nn.convert(torch.nn.Sequential(Reading()), dry_run=True).converted) == ["0.called"]


def test_experts_stay_if_they_are_skipped_or_compute_something_else():
    model = model_of("qwen3_moe")
    assert "experts" not in nn.convert(model, skip="*.down_proj", dry_run=True).converted.values()
    first, second = (layer.mlp.experts for layer in model.model.layers)

    class Scaled(type(first)):
        def forward(self, *inputs):
            return 2.5 * super().forward(*inputs)

    first.__class__, second.block_size = Scaled, (192, 192)
    reasons = nn.convert(model, dry_run=True).left_alone
    assert "its forward" in reasons["model.layers.0.mlp.experts"]
    assert "no blocks of" in reasons["model.layers.1.mlp.experts"]


def test_bad_input_changes_nothing():
    model = torch.nn.Sequential(torch.nn.Linear(128, 128))
    for keys, reason in [
        ({}, "move the model to a GPU"),
        ({"granularity": "blok"}, "one of"),
        ({"skip": "down"}, "matches no module"),
    ]:
        with pytest.raises(ValueError, match=reason):
            nn.convert(model, **keys)
    assert type(model[0]) is torch.nn.Linear


@pytest.mark.parametrize("granularity", ["tensor", "row", "block", "mx"])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_new_module_differs_from_the_old_one_only_by_fp8s_rounding(gpu, family, granularity):
    model = model_of(family, gpu, torch.float16 if granularity == "row" else torch.bfloat16)
    old, ids, calls = copy.deepcopy(model), torch.randint(500, (2, 9), device=gpu), {}
    conversion = nn.convert(model, granularity)
    for name in conversion.converted:
        old.get_submodule(name).register_forward_hook(
            lambda _, inputs, out, name=name: calls.update({name: (inputs, out.clone())})
        )
    with torch.no_grad():
        assert error(model(ids).logits, old(ids).logits) < 0.12
        for name, (inputs, expected) in calls.items():
            limit = 0.05 if conversion.converted[name] == "linear" else 0.09
            assert 0.005 < error(model.get_submodule(name)(*inputs), expected) < limit, name
    assert calls.keys() == conversion.converted.keys() and not nn.convert(model, granularity).converted


@pytest.mark.parametrize("family", ["gemma2", "qwen3_moe"])
def test_a_checkpoints_fp8_weights_are_taken_as_they_are(gpu, family):
    ours = model_of(family, gpu)
    stored, weights = copy.deepcopy(ours), dict(ours.named_parameters())
    config = transformers.FineGrainedFP8Config(modules_to_not_convert=["lm_head"])
    replace_with_fp8_linear(stored, ["lm_head"], config, pre_quantized=True)
    for name in [name for name, _ in stored.named_parameters() if name.endswith("_scale_inv")]:
        parent, _, scale = name.rpartition(".")
        values = weights[name.removesuffix("_scale_inv")].detach()
        pairs = [ops.quantize(matrix, granularity="block") for matrix in values.view(-1, *values.shape[-2:])]
        for each, tensors in zip([scale.removesuffix("_scale_inv"), scale], zip(*pairs)):
            tensor = torch.stack(tensors) if values.dim() == 3 else tensors[0].contiguous()
            setattr(stored.get_submodule(parent), each, torch.nn.Parameter(tensor, requires_grad=False))
    assert nn.convert(stored, "row").converted == nn.convert(ours, "block").converted
    ids = torch.randint(500, (2, 9), device=gpu)
    assert torch.equal(stored(ids).logits, ours(ids).logits)


@pytest.mark.parametrize("granularity", ["tensor", "row", "group", "mx"])
def test_stored_scales_of_other_kinds_are_taken_too(gpu, granularity):
    old = Gated(lambda gate, up: torch.nn.functional.silu(gate) * up, width=256).to(gpu)
    old.up_proj.weight.data *= 8
    model, x = torch.nn.Sequential(copy.deepcopy(old)), torch.randn(9, 256, device=gpu)
    for layer in model[0].children():
        values, scales = ops.quantize(layer.weight.detach(), granularity=granularity)
        layer.weight = torch.nn.Parameter(values, requires_grad=False)
        layer.register_buffer("weight_scale", scales.squeeze())
    assert nn.convert(model).converted == {"0": "mlp"}
    assert error(model(x), old(x)) < 0.09


def test_a_converted_models_state_loads_into_another(gpu):
    model, other, ids = (
        model_of("qwen3_moe", gpu),
        model_of("qwen3_moe", gpu),
        torch.randint(500, (2, 9), device=gpu),
    )
    for parameter in other.parameters():
        parameter.data.normal_()
    for each in (model, other):
        nn.convert(each)
    safetensors.torch.save_model(model, "state.safetensors")
    other.load_state_dict(safetensors.torch.load_file("state.safetensors"))
    assert torch.equal(other(ids).logits, model(ids).logits)


def test_a_converted_model_refuses_what_would_lose_its_weights(gpu):
    model = model_of("llama", gpu)
    first = nn.convert(model)
    for each in (model, model.model, copy.deepcopy(model)):
        with pytest.raises(NotImplementedError, match="state_dict"):
            each.save_pretrained("saved")
    second = nn.convert(model, "row")
    assert not second.converted
    assert {second.left_alone[name] for name in first.converted} == {"it is converted already"}


def test_a_converted_model_generates_compiles_survives_casts_and_refuses_gradients(gpu):
    model, ids = model_of("llama", gpu), torch.randint(1, 500, (2, 9), device=gpu)
    nn.convert(model)
    assert model.generate(ids, max_new_tokens=3, min_new_tokens=3).shape == (2, 12)
    mlp, x = model.model.layers[0].mlp, torch.randn(2, 9, 256, device=gpu).bfloat16()
    assert torch.equal(copy.deepcopy(mlp).cpu().half().to(gpu, torch.bfloat16)(x), mlp(x))
    with torch.no_grad():
        assert (
            error(torch.compile(model, fullgraph=True, backend="aot_eager")(ids).logits, model(ids).logits)
            < 0.01
        )
    with pytest.raises(RuntimeError, match="inference only"):
        model(ids, labels=ids).loss.backward()
