"""Records the linear layers that `transformers` builds on the meta device, for models_test.cpp.

    python tests/config/record_model_layers.py tests/data/model_layers.jsonl

Each line's `config` is read, and the rest of it is written again. To cover another config, add a line.
"""

import copy
import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import torch
import transformers

# Engines multiply by these as one matrix.
FUSED = [
    r"[qkv]_proj",
    r"(gate|up)_proj",
    r"q_a_proj|kv_a_proj_with_mqa",
    r"in_proj_(qkv|z)",
    r"in_proj_[ab]",
]
LEFT_OUT = r"embed_tokens|conv1d|_bias$|\.router\.|mlp\.gate\.|shared_expert_gate"


def layers_of(model: torch.nn.Module) -> dict[str, int]:
    """How many layers have each shape: NxK, or ExNxK for a block's routed experts."""
    shapes: dict[str, list[int]] = {}
    for name, parameter in model.named_parameters():
        if parameter.dim() < 2 or parameter.numel() == 0 or re.search(LEFT_OUT, name):
            continue
        shape = list(parameter.shape)
        if len(shape) == 3 and model.config.model_type in ("gpt_oss", "llama4_text"):
            shape = [shape[0], shape[2], shape[1]]
        for index, pattern in enumerate(FUSED):
            name = re.sub(rf"\.({pattern})\.weight$", f".{index}", name)
        if name in shapes:
            shape[0] += shapes[name][0]
        shapes[name] = shape
    return dict(Counter("x".join(map(str, shape)) for shape in shapes.values()))


def record(given: dict[str, Any]) -> dict[str, Any]:
    fields = copy.deepcopy(given)
    # Kimi K2 brings its own code, which is DeepSeek-V3's.
    model_type = fields.pop("model_type").replace("kimi_k2", "deepseek_v3")
    config = transformers.AutoConfig.for_model(model_type, **fields).get_text_config()
    with torch.device("meta"):
        layers = layers_of(transformers.AutoModel.from_config(config))
    routed = any(shape.count("x") == 2 for shape in layers)
    return {
        "config": given,
        "layers": layers,
        "top_k": (getattr(config, "top_k_experts", None) or config.num_experts_per_tok) if routed else 0,
        "epsilon": config.rms_norm_eps,
        "activation": getattr(config, "hidden_activation", None) or config.hidden_act,
    }


if __name__ == "__main__":
    path = Path(sys.argv[1])
    records = [record(json.loads(line)["config"]) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
