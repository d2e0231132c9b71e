"""An MXFP8 GEMM on Triton's `dot_scaled`, which multiplies in bf16 on a GPU without MXFP8.

fp8bench run mxfp8 --accumulate precise --plugin triton_mx.py
"""

from typing import Any

import torch
import triton
import triton.language as tl

VARIANT = f"triton-{triton.__version__}"
CONFIGS = [
    triton.Config({"BM": m, "BN": n}, num_warps=warps)
    for m, n, warps in [(16, 32, 4), (64, 64, 4), (128, 128, 8)]
]


@triton.autotune(CONFIGS, key=["M", "N", "K"])
@triton.jit
def mx_gemm(
    x: tl.tensor,
    w: tl.tensor,
    x_scale: tl.tensor,
    w_scale: tl.tensor,
    out: tl.tensor,
    M: int,
    N: int,
    K: int,
    BM: tl.constexpr,
    BN: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    # Rows past the end wrap round, and are not stored.
    x += (rows % M)[:, None] * K + tl.arange(0, 128)[None, :]
    w += (columns % N)[None, :] * K + tl.arange(0, 128)[:, None]
    x_scale += (rows % M)[:, None] * (K // 32) + tl.arange(0, 4)[None, :]
    w_scale += (columns % N)[:, None] * (K // 32) + tl.arange(0, 4)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for block in range(K // 128):
        left, right = tl.load(x + block * 128), tl.load(w + block * 128)
        left_scale, right_scale = tl.load(x_scale + block * 4), tl.load(w_scale + block * 4)
        total = tl.dot_scaled(left, left_scale, "e4m3", right, right_scale, "e4m3", total)
    inside = (rows < M)[:, None] & (columns < N)[None, :]
    tl.store(out + rows[:, None] * N + columns[None, :], total, inside)


def gemm(
    x: torch.Tensor,
    w: torch.Tensor,
    x_scale: torch.Tensor,
    w_scale: torch.Tensor,
    out: torch.Tensor,
    case: dict[str, Any],
) -> None:
    m, n, k = case["m"], case["n"], case["k"]
    taken = {"weight_granularity": "mx", "scale_layout": "plain", "format": "e4m3", "weight_format": "e4m3"}
    if any(case.get(key) != value for key, value in taken.items()) or case["bias"] or k % 128:
        raise NotImplementedError("it takes e4m3 with plain MXFP8 scales, whole blocks of K, and no bias")
    if case.get("add") or "out_format" in case:
        raise NotImplementedError("it has no `c` and no FP8 output")
    if not all(each.is_contiguous() and 0 < each.numel() < 2**31 for each in (x, w, out)):
        raise NotImplementedError(
            "it takes dense tensors that are neither empty nor too large for 32-bit offsets"
        )
    mx_gemm[lambda tile: (triton.cdiv(m, tile["BM"]), triton.cdiv(n, tile["BN"]))](
        x, w, x_scale.view(torch.uint8), w_scale.view(torch.uint8), out, m, n, k
    )
