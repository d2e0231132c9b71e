"""Runs examples/capture_activations.py on small random models, and `advise` on what it saves.

    python capture_test.py FP8BENCH

It exits 77 without torch and transformers.
"""

import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import torch
    import transformers
    from safetensors.torch import load_file, save_file
    from transformers import core_model_loading  # noqa: F401
except ImportError:
    sys.exit(77)

EXAMPLE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples/capture_activations.py"))
TOKENS = 64
SIZES = {
    "vocab_size": 200,
    "pad_token_id": 0,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}


def check(model_type: str, fields: dict[str, int], matrices: int, down: str, folder: Path) -> None:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **SIZES, **fields)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, experts_implementation="eager")
    token_ids = torch.arange(1, TOKENS + 1)[None]
    inputs = EXAMPLE["capture"](model, token_ids)

    block = model.model.layers[0]
    normed = block.input_layernorm(model.model.embed_tokens(token_ids))[0]
    assert torch.equal(inputs["model.layers.0.self_attn.k_proj.input"], normed)
    # Each token reaches as many experts as it picks.
    rows = [inputs[f"model.layers.0.{down.format(expert)}.input"] for expert in range(4 if fields else 1)]
    assert sum(map(len, rows)) == TOKENS * fields.get("num_experts_per_tok", 1)
    assert {each.shape[1] for each in rows} == {96}

    saved = folder.with_suffix(".safetensors")
    save_file(inputs, saved)
    assert load_file(saved).keys() == inputs.keys()
    command = [
        sys.argv[1],
        "advise",
        "--device",
        "cpu",
        "--json",
        "--weights",
        folder,
        "--activations",
        saved,
    ]
    advice = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert advice["data"] == "real"
    for line in advice["lines"][1:5]:
        assert line["errors"]["matrices"] == matrices, line
        assert 0.02 < line["errors"]["median"] < 0.05, line


with tempfile.TemporaryDirectory() as scratch:
    for case in [
        ("llama", {}, 7, "mlp.down_proj"),
        ("mixtral", EXPERTS, 16, "block_sparse_moe.experts.{}.w2"),
        ("qwen3_moe", {**EXPERTS, "moe_intermediate_size": 96}, 16, "mlp.experts.{}.down_proj"),
        ("gpt_oss", EXPERTS, 12, "mlp.experts.down_proj.{}"),
        ("llama4_text", EXPERTS, 15, "feed_forward.experts.down_proj.{}"),
    ]:
        print(case[0], flush=True)
        check(*case, Path(scratch) / case[0])
