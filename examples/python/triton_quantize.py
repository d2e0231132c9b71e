"""A Triton quantizer with a scale for each group of a row. Triton divides approximately, so it is `bounded`.

fp8bench run --op quantize --m 4096 --k 7168 --granularity group --plugin triton_quantize.py
"""

from typing import Any

import torch
import triton
import triton.language as tl

VARIANT = f"triton-{triton.__version__}"
ROWS = 16


@triton.jit
def quantize_groups(
    wide: tl.tensor,
    fp8: tl.tensor,
    scale: tl.tensor,
    M: int,
    K: int,
    wide_stride: int,
    fp8_stride: int,
    scale_row_stride: int,
    scale_column_stride: int,
    LARGEST: tl.constexpr,
    ROWS: tl.constexpr,
    GROUP: tl.constexpr,
) -> None:
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    group = tl.program_id(1)
    columns = group * GROUP + tl.arange(0, GROUP)
    inside = (rows < M)[:, None] & (columns < K)[None, :]
    values = tl.load(wide + rows[:, None] * wide_stride + columns[None, :], inside, 0).to(tl.float32)
    scales = tl.maximum(tl.max(tl.abs(values), 1) / LARGEST, 2.0**-126)
    tl.store(scale + rows * scale_row_stride + group * scale_column_stride, scales, rows < M)
    tl.store(fp8 + rows[:, None] * fp8_stride + columns[None, :], values / scales[:, None], inside)


def quantize(input: torch.Tensor, quantized: torch.Tensor, scale: torch.Tensor, case: dict[str, Any]) -> None:
    if (case["granularity"], case["recipe"], case["scale_format"]) != ("group", "default", "fp32"):
        raise NotImplementedError("it makes fp32 scales for groups, by the default recipe")
    if case.get("transpose", "none") != "none":
        raise NotImplementedError("it writes no transposed copy")
    if case["format"] == "e4m3fnuz":
        raise NotImplementedError("Triton has no e4m3fnuz on this GPU")
    m, k = input.shape
    quantize_groups[triton.cdiv(m, ROWS), scale.shape[1]](
        input, quantized, scale, m, k, input.stride(0), quantized.stride(0), *scale.stride(),
        torch.finfo(quantized.dtype).max, ROWS, case["group_size"],
    )  # fmt: skip
