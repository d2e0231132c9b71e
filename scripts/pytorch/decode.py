"""Times a decoding step of a `transformers` model with random weights, in a CUDA graph, and prints JSON.

python scripts/pytorch/decode.py llama-3-8b|qwen3-30b-a3b
"""

from __future__ import annotations

import gc
import statistics
import sys
from collections.abc import Callable
from typing import Any

import torch
import transformers
from contenders import CONTENDERS, become, print_report
from torch import Tensor

TOKENS = (1, 16, 64)  # one for each sequence
CONTEXT = 1024
ROUNDS, REPLAYS = 7, 5
MODELS: dict[str, dict[str, Any]] = {
    "llama-3-8b": {
        "model_type": "llama",
        "hidden_size": 4096,
        "intermediate_size": 14336,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "vocab_size": 128256,
    },
    "qwen3-30b-a3b": {
        "model_type": "qwen3_moe",
        "hidden_size": 2048,
        "moe_intermediate_size": 768,
        "num_hidden_layers": 48,
        "num_attention_heads": 32,
        "num_key_value_heads": 4,
        "vocab_size": 151936,
        "num_experts": 128,
        "num_experts_per_tok": 8,
        "norm_topk_prob": True,
    },
}


def attend(layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: object, **keys: Any) -> Any:
    """Over a full cache, whose last place each step writes. A replay must not make it longer."""
    cache = layer.cache[:, : len(query)]
    cache[0, :, :, -1:], cache[1, :, :, -1:] = key, value
    out = torch.nn.functional.scaled_dot_product_attention(
        query, *cache, scale=keys["scaling"], enable_gqa=True
    )
    return out.transpose(1, 2), None


def built(name: str) -> Any:
    transformers.AttentionInterface.register("full_cache", attend)
    config = transformers.AutoConfig.for_model(**MODELS[name], head_dim=128)
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(
            config, dtype=torch.bfloat16, attn_implementation="full_cache"
        )
        for layer in model.model.layers:
            layer.self_attn.cache = torch.randn(
                2, max(TOKENS), config.num_key_value_heads, CONTEXT, 128, dtype=torch.bfloat16
            )
    return model.eval()


def captured(work: Callable[[], object]) -> torch.cuda.CUDAGraph:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph


def milliseconds(graphs: dict[str, torch.cuda.CUDAGraph]) -> dict[str, float]:
    """The graphs take turns, and each gets the median of its rounds."""
    times: dict[str, list[float]] = {name: [] for name in graphs}
    for _ in range(ROUNDS):
        for name, graph in graphs.items():
            began, ended = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            graph.replay()
            began.record()
            for _ in range(REPLAYS):
                graph.replay()
            ended.record()
            ended.synchronize()
            times[name].append(began.elapsed_time(ended) / REPLAYS)
    return {name: round(statistics.median(each), 4) for name, each in times.items()}


def measure(model: Any, names: list[str], tokens: int) -> dict[str, float]:
    """`names` are the layers that FP8 replaces. What they take in the step is what it saves without them."""
    ids = torch.arange(tokens, device="cuda")[:, None] * 997
    positions = torch.full_like(ids, CONTEXT - 1)
    layers = [model.get_submodule(name) for name in names]
    calls = {}

    def step() -> Tensor:
        return model(ids, position_ids=positions, use_cache=False).logits

    hooks = [layer.register_forward_hook(lambda it, *call: calls.update({it: call})) for layer in layers]
    if not step().isfinite().all():
        raise RuntimeError("the logits are not finite")
    for hook in hooks:
        hook.remove()
    graphs = {
        "step_ms": captured(step),
        "layers_alone_ms": captured(lambda: [it(*calls[it][0]) for it in layers]),
    }
    for layer in layers:
        layer.forward = lambda *_, out=calls[layer][1]: out
    graphs["rest_ms"] = captured(step)
    for layer in layers:
        del layer.forward
    times = milliseconds(graphs)
    return times | {"layers_ms": round(times["step_ms"] - times["rest_ms"], 4)}


def rows_of(name: str, contender: str) -> list[dict[str, object]]:
    gc.collect()
    torch.cuda.empty_cache()
    model = built(name)
    names = list(become(model, contender))
    return [
        {"model": name, "contender": contender, "tokens": tokens, **measure(model, names, tokens)}
        for tokens in TOKENS
    ]


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in MODELS:
        sys.exit(__doc__)
    with torch.no_grad():
        print_report([row for contender in CONTENDERS for row in rows_of(sys.argv[1], contender)])
