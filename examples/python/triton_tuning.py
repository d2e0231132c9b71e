"""Races 24 configurations of the Triton GEMM beside this file. write_tuning.py saves the winners.

fp8bench run --m 1:256:x2 --n 4096 --k 7168 --granularity block --plugin triton_tuning.py \\
    --steady false -o race.json
"""

import itertools
from typing import Any

import torch
import triton_gemm

VARIANT = triton_gemm.VARIANT
VARIANTS = {
    f"{m}x{n}-s{stages}": {"BM": m, "BN": n, "num_stages": stages}
    for m, n, stages in itertools.product((16, 32, 64, 128), (32, 64, 128), (3, 5))
}


def gemm(
    x: torch.Tensor,
    w: torch.Tensor,
    x_scale: torch.Tensor,
    w_scale: torch.Tensor,
    out: torch.Tensor,
    case: dict[str, Any],
    variant: dict[str, int],
) -> None:
    triton_gemm.launch(triton_gemm.block_gemm.fn, x, w, x_scale, w_scale, out, case, **variant)
