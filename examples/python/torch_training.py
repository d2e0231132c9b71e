"""Training's weight gradient and casts in plain PyTorch, with groups of 128.

fp8bench run --shapes 4096x7168x4096 --granularity group --dtype fp32 --add --plugin torch_training.py
fp8bench run --op quantize --shapes 128x512 --granularity group --transpose both --plugin torch_training.py
"""

from __future__ import annotations

from typing import Any

import torch

FORMATS = {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2}
TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


def require_groups(case: dict[str, Any]) -> None:
    if case["granularity"] != "group" or case.get("group_size", 128) != 128 or case["format"] not in FORMATS:
        raise NotImplementedError("it takes groups of 128, in e4m3 or e5m2")
    if any(case.get(key, 128) % 128 or case.get(key) == 0 for key in ("m", "n", "k")):
        raise NotImplementedError("it takes only whole groups")


def gemm(
    x: torch.Tensor,
    w: torch.Tensor,
    x_scale: torch.Tensor,
    w_scale: torch.Tensor,
    c: torch.Tensor | None,
    case: dict[str, Any],
) -> torch.Tensor:
    require_groups(case)
    if case["bias"] or "out_format" in case or case["row_padding"] or case["base_offset"]:
        raise NotImplementedError("it has no bias, no FP8 output and no padding")
    if x.dtype == w.dtype == torch.float8_e5m2:
        raise NotImplementedError("PyTorch has no e5m2 x e5m2")
    product = torch._scaled_mm(x, w.t(), x_scale, w_scale.t(), out_dtype=TYPES[case["dtype"]])
    return product if c is None else product.add_(c)


def cast(values: torch.Tensor, fp8: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
    groups = values.float().unflatten(1, (-1, 128))
    scales = (groups.abs().amax(2) / torch.finfo(fp8).max).clamp_min(torch.finfo(torch.float32).tiny)
    return (groups / scales[..., None]).flatten(1).to(fp8), scales


def quantize(input: torch.Tensor, case: dict[str, Any]) -> tuple[torch.Tensor, ...]:
    require_groups(case)
    if (case["recipe"], case["scale_format"]) != ("default", "fp32"):
        raise NotImplementedError("it makes fp32 scales, by the default recipe")
    copies = {"none": [input], "only": [input.t()], "both": [input, input.t()]}[case.get("transpose", "none")]
    return tuple(result for copy in copies for result in cast(copy, FORMATS[case["format"]]))
