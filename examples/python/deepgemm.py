"""An adapter for an installed DeepGEMM 2, on Hopper.

fp8bench run --m 16,4096 --n 4096 --k 7168 --granularity block --plugin deepgemm.py
fp8bench run experts --layout aligned,masked --plugin deepgemm.py
"""

from typing import Any

import deep_gemm
import torch

VARIANT = f"deepgemm-{deep_gemm.__version__}"


def require_supported(case: dict[str, Any]) -> None:
    types = (case["format"], case["weight_format"], case["dtype"])
    if case["granularity"] != "block" or types != ("e4m3", "e4m3", "bf16") or case.get("bias"):
        raise NotImplementedError("it takes e4m3 with block scales, a bf16 output and no bias")
    if case.get("add") or "out_format" in case:
        raise NotImplementedError("it has no `c` and no FP8 output")
    if case["n"] % 8 or any(case[key] % 16 for key in ("k", "row_padding", "base_offset")):
        raise NotImplementedError("it needs rows that are aligned to 16 bytes")


def prepare(w_scale: torch.Tensor) -> torch.Tensor:
    """DeepGEMM takes w's scales without padding."""
    return w_scale.contiguous()


def gemm(
    x: torch.Tensor,
    w: torch.Tensor,
    x_scale: torch.Tensor,
    prepared: torch.Tensor,
    out: torch.Tensor,
    case: dict[str, Any],
) -> None:
    require_supported(case)
    deep_gemm.fp8_gemm_nt((x, x_scale), (w, prepared), out)


def grouped_gemm(
    x: torch.Tensor,
    w: torch.Tensor,
    x_scale: torch.Tensor,
    w_scale: torch.Tensor,
    m_indices: torch.Tensor | None,
    masked_m: torch.Tensor | None,
    out: torch.Tensor,
    case: dict[str, Any],
) -> None:
    require_supported(case)
    if m_indices is not None:
        deep_gemm.m_grouped_fp8_gemm_nt_contiguous((x, x_scale), (w, w_scale), out, m_indices)
    elif masked_m is not None:
        mean_rows = -(-case["m"] * case["top_k"] // case["experts"])
        deep_gemm.m_grouped_fp8_gemm_nt_masked((x, x_scale), (w, w_scale), out, masked_m, mean_rows)
    else:
        raise NotImplementedError("it takes the aligned and masked layouts")
