"""PyTorch's FP8 GEMM, with tensor, row and block scales. It returns its result.

fp8bench run --m 16,4096 --n 4096 --k 7168 --granularity tensor,row,block --plugin scaled_mm.py
"""

from __future__ import annotations

from typing import Any

import torch

VARIANT = f"torch-{torch.__version__.partition('+')[0]}"
TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


def gemm(
    x: torch.Tensor,
    w: torch.Tensor,
    x_scale: torch.Tensor,
    w_scale: torch.Tensor,
    bias: torch.Tensor | None,
    case: dict[str, Any],
) -> torch.Tensor:
    block = case["granularity"] == "block"
    if any(case[key] % 16 for key in ("n", "k", "row_padding", "base_offset")):
        raise NotImplementedError("PyTorch needs rows that are aligned to 16 bytes")
    if x.dtype == w.dtype == torch.float8_e5m2:
        raise NotImplementedError("PyTorch has no e5m2 x e5m2")
    if bias is not None and (block or case["dtype"] == "fp32"):
        raise NotImplementedError("PyTorch has no bias with block scales or an fp32 output")
    if block and (case["m"] % 4 or not w_scale.is_contiguous()):
        raise NotImplementedError("with block scales, PyTorch needs M to be a multiple of 4 and K of 512")
    if case["granularity"] != case["weight_granularity"]:
        # PyTorch wants rows on both sides. Repeating the one scale is part of the time.
        x_scale = x_scale.expand(case["m"], 1).contiguous()
        w_scale = w_scale.expand(case["n"], 1).contiguous()
    fast = case["accumulate"] == "fast"
    return torch._scaled_mm(
        x, w.t(), x_scale, w_scale.t(), bias, out_dtype=TYPES[case["dtype"]], use_fast_accum=fast
    )
