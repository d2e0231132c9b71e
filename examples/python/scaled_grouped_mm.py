"""PyTorch's grouped FP8 GEMM, which takes row scales and the packed layout.

fp8bench run experts --granularity row --plugin scaled_grouped_mm.py
"""

from __future__ import annotations

from typing import Any

import torch

VARIANT = f"torch-{torch.__version__.partition('+')[0]}"


def grouped_gemm(
    x: torch.Tensor,
    w: torch.Tensor,
    x_scale: torch.Tensor,
    w_scale: torch.Tensor,
    offsets: torch.Tensor | None,
    case: dict[str, Any],
) -> torch.Tensor:
    if offsets is None or (case["granularity"], case["weight_granularity"]) != ("row", "row"):
        raise NotImplementedError("PyTorch takes row scales in the packed layout")
    if (case["format"], case["weight_format"], case["dtype"]) != ("e4m3", "e4m3", "bf16"):
        raise NotImplementedError("PyTorch takes e4m3 and a bf16 output")
    if any(case[key] % 16 for key in ("n", "k", "row_padding", "base_offset")):
        raise NotImplementedError("PyTorch needs rows that are aligned to 16 bytes")
    return torch._scaled_grouped_mm(
        x,
        w.transpose(1, 2),
        x_scale.squeeze(1),
        w_scale.squeeze(2),
        offs=offsets,
        out_dtype=torch.bfloat16,
        use_fast_accum=case["accumulate"] == "fast",
    )
