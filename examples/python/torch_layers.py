"""Whole layers in plain PyTorch, with row scales. `moe` runs every expert on every token, and so is slow."""

from typing import Any

import torch

Case = dict[str, Any]


def linear_fp8(x: torch.Tensor, w: torch.Tensor, w_scale: torch.Tensor) -> torch.Tensor:
    scale = x.abs().amax(1, keepdim=True).float().clamp(min=1e-20) / 448
    quantized = (x / scale).to(torch.float8_e4m3fn)
    return torch._scaled_mm(quantized, w.t(), scale, w_scale.t(), out_dtype=torch.bfloat16)


def gated(x: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
    gate, up = linear_fp8(x, *weights[:2]).chunk(2, dim=1)
    return linear_fp8(torch.nn.functional.silu(gate) * up, *weights[2:])


def require_plain(case: Case) -> None:
    plain = {
        "granularity": "row",
        "weight_granularity": "row",
        "dtype": "bf16",
        "gate_layout": "gate_first",
        "activation": "silu",
        "swiglu_limit": None,
        "norm": "rms",
        "router_weight": "output",
        "bias": False,
    }
    for key, value in plain.items():
        if case.get(key, value) != value:
            raise NotImplementedError(f"it takes no {key} {case[key]}")
    if case["n"] % 16 or case["k"] % 16 or case["row_padding"] % 16 or case["base_offset"]:
        raise NotImplementedError("it needs rows at multiples of 16 bytes")


def mlp(
    x: torch.Tensor,
    weight: torch.Tensor,
    residual: torch.Tensor | None,
    w_gate_up: torch.Tensor,
    w_gate_up_scale: torch.Tensor,
    w_down: torch.Tensor,
    w_down_scale: torch.Tensor,
    residual_out: torch.Tensor | None,
    case: Case,
) -> torch.Tensor:
    require_plain(case)
    z = x if residual is None else torch.add(x, residual, out=residual_out)
    normalized = torch.nn.functional.rms_norm(z, weight.shape, weight, case["epsilon"])
    return gated(normalized, w_gate_up, w_gate_up_scale, w_down, w_down_scale)


def moe(
    x: torch.Tensor,
    topk_ids: torch.Tensor,
    topk_weights: torch.Tensor,
    w_gate_up: torch.Tensor,
    w_gate_up_scale: torch.Tensor,
    w_down: torch.Tensor,
    w_down_scale: torch.Tensor,
    case: Case,
) -> torch.Tensor:
    require_plain(case)
    total = torch.zeros_like(x, dtype=torch.float32)
    for expert, weights in enumerate(zip(w_gate_up, w_gate_up_scale, w_down, w_down_scale)):
        total += (topk_weights * (topk_ids == expert)).sum(1, keepdim=True) * gated(x, *weights)
    return total.to(x.dtype)
