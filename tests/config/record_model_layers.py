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
    r"(?<!compressor\.)(?<!indexer\.)(gate|up)_proj",
    r"q_a_proj|kv_a_proj_with_mqa|(?<=self_attn\.)kv_proj",
    r"in_proj_(qkv|z)",
    r"in_proj_[ab]",
    r"(?<=compressor\.)(kv|gate)_proj|(?<=compressor\.indexer\.)(kv|gate)_proj",
]
LEFT_OUT = (
    r"embed_tokens|embeddings|conv1d|_bias$|A_log|_ape$|\.router\.|(mlp|mixer)\.gate\.|shared_expert_gate"
    r"|_hc\.|hc_head|hyper_connection"
)
ACTIVATION_FIELDS = ["hidden_activation", "mlp_hidden_act", "hidden_act"]
# Models that bring their own code, or have another name in the library.
BUILT_AS = {"kimi_k2": "deepseek_v3", "mimo": "qwen2", "minimax_m3": "minimax_m3_vl_text"}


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
    model_type = fields.pop("model_type")
    model_type = BUILT_AS.get(model_type, model_type)
    config = transformers.AutoConfig.for_model(model_type, **fields).get_text_config()
    with torch.device("meta"):
        layers = layers_of(transformers.AutoModel.from_config(config))
    routed = any(shape.count("x") == 2 for shape in layers)
    return {
        "config": given,
        "layers": layers,
        "top_k": (getattr(config, "top_k_experts", None) or config.num_experts_per_tok) if routed else 0,
        "epsilon": getattr(config, "rms_norm_eps", None) or config.layer_norm_epsilon,
        "activation": next(filter(None, (getattr(config, name, None) for name in ACTIVATION_FIELDS))),
    }


if __name__ == "__main__":
    path = Path(sys.argv[1])
    records = [record(json.loads(line)["config"]) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
