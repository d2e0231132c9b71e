"""A Triton GEMM with block scales: one for each 1 x 128 of x, and each 128 x 128 of w.

With `--accumulate fast` it keeps one accumulator in the tensor core, and rescales it between blocks of K.

fp8bench run --m 16,4096 --n 4096 --k 7168 --granularity block --plugin triton_gemm.py
"""

from typing import Any

import torch
import triton
import triton.language as tl

VARIANT = f"triton-{triton.__version__}"

TILES = [(16, 32, 4, 6), (64, 64, 4, 5), (64, 128, 4, 4), (128, 128, 8, 4)]
CONFIGS = [
    triton.Config({"BM": m, "BN": n}, num_warps=warps, num_stages=stages) for m, n, warps, stages in TILES
]


@triton.autotune(CONFIGS, key=["M", "N", "K", "RESCALED"])
@triton.jit
def block_gemm(
    x: tl.tensor,
    w: tl.tensor,
    x_scale: tl.tensor,
    w_scale: tl.tensor,
    out: tl.tensor,
    M: int,
    N: int,
    K: int,
    x_stride: int,
    w_stride: int,
    out_stride: int,
    x_scale_stride: int,
    w_scale_stride: int,
    RESCALED: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    depth = tl.arange(0, 128)
    # Rows past the end wrap round, and are not stored.
    x += (rows % M)[:, None] * x_stride + depth[None, :]
    w += (columns % N)[None, :] * w_stride + depth[:, None]
    x_scale += rows % M
    w_scale += tl.program_id(1) * BN // 128 * w_scale_stride
    total = tl.zeros((BM, BN), tl.float32)
    unit = tl.load(x_scale) * tl.load(w_scale)  # what a rescaled total still has to be multiplied by
    for block in range(K // 128):
        left, right = tl.load(x + block * 128), tl.load(w + block * 128)
        scale = tl.load(x_scale + block * x_scale_stride) * tl.load(w_scale + block)
        if RESCALED:
            scale = tl.maximum(scale, 2.0**-126)  # a block of zeros may have a scale of 0
            total = tl.dot(left, right, total * (unit / scale)[:, None])
            unit = scale
        else:
            total += tl.dot(left, right) * scale[:, None]
    if RESCALED:
        total *= unit[:, None]
    inside = (rows < M)[:, None] & (columns < N)[None, :]
    tl.store(out + rows[:, None] * out_stride + columns[None, :], total, inside)


def launch(
    kernel: Any,
    x: torch.Tensor,
    w: torch.Tensor,
    x_scale: torch.Tensor,
    w_scale: torch.Tensor,
    out: torch.Tensor,
    case: dict[str, Any],
    **config: int,
) -> None:
    m, n, k = case["m"], case["n"], case["k"]
    if case["granularity"] != "block" or case["bias"] or k % 128:
        raise NotImplementedError("it takes block scales, whole blocks of K, and no bias")
    if case.get("add") or "out_format" in case:
        raise NotImplementedError("it has no `c` and no FP8 output")
    if not all(0 < each.shape[0] * each.stride(0) < 2**31 for each in (x, w, out)) or k == 0:
        raise NotImplementedError("it takes no empty tensor, and none too large for 32-bit offsets")
    kernel[lambda tile: (triton.cdiv(m, tile["BM"]), triton.cdiv(n, tile["BN"]))](
        x, w, x_scale, w_scale, out, m, n, k, x.stride(0), w.stride(0), out.stride(0),
        x_scale.stride(1), w_scale.stride(0), case["accumulate"] == "fast", **config,
    )  # fmt: skip


def gemm(
    x: torch.Tensor,
    w: torch.Tensor,
    x_scale: torch.Tensor,
    w_scale: torch.Tensor,
    out: torch.Tensor,
    case: dict[str, Any],
) -> None:
    launch(block_gemm, x, w, x_scale, w_scale, out, case)
