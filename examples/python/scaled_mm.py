"""PyTorch's FP8 GEMM, with tensor, row and block scales. It returns its result.

fp8bench run --m 16,4096 --n 4096 --k 7168 --granularity tensor,row,block --plugin scaled_mm.py
"""

from __future__ import annotations

from typing import Any

import torch

VARIANT = f"torch-{torch.__version__.partition('+')[0]}"
TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


def prepare(w_scale: torch.Tensor, case: dict[str, Any]) -> torch.Tensor:
    if case["granularity"] not in ("tensor", "row", "block"):
        raise NotImplementedError("it takes tensor, row and block scales")
    if case["granularity"] == "block":
        # PyTorch insists on dense strides, although cuBLASLt then reads rows padded to a multiple of 4.
        blocks = w_scale.shape[1]
        return torch.nn.functional.pad(w_scale, (0, -blocks % 4)).as_strided(w_scale.shape, (blocks, 1)).t()
    if case["granularity"] != case["weight_granularity"]:  # PyTorch wants rows on both sides
        w_scale = w_scale.expand(case["n"], 1).contiguous()
    return w_scale.t()


def gemm(
    x: torch.Tensor,
    w: torch.Tensor,
    x_scale: torch.Tensor,
    prepared: torch.Tensor,
    bias: torch.Tensor | None,
    case: dict[str, Any],
) -> torch.Tensor:
    block = case["granularity"] == "block"
    if any(case[key] % 16 for key in ("n", "k", "row_padding", "base_offset")):
        raise NotImplementedError("PyTorch needs rows that are aligned to 16 bytes")
    if case.get("add") or "out_format" in case:
        raise NotImplementedError("it has no `c` and no FP8 output")
    if x.dtype == w.dtype == torch.float8_e5m2:
        raise NotImplementedError("PyTorch has no e5m2 x e5m2")
    if bias is not None and (block or case["dtype"] == "fp32"):
        raise NotImplementedError("PyTorch has no bias with block scales or an fp32 output")
    if block and case["m"] % 4:
        raise NotImplementedError("with block scales, PyTorch needs M to be a multiple of 4")
    if case["granularity"] != case["weight_granularity"]:
        x_scale = x_scale.expand(case["m"], 1).contiguous()  # this is part of the time
    fast = case["accumulate"] == "fast"
    return torch._scaled_mm(
        x, w.t(), x_scale, prepared, bias, out_dtype=TYPES[case["dtype"]], use_fast_accum=fast
    )
