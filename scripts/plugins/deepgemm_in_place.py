"""DeepGEMM's weight gradient, which adds to its output in place.

Copying `c` first would charge it for work that training does not do. So it adds to a total of its own, which
changes with every launch, and can be timed but not judged.
"""

from typing import Any

import deep_gemm
import torch

VARIANT = f"deepgemm-{deep_gemm.__version__}"


def prepare(case: dict[str, Any]) -> torch.Tensor:
    return torch.zeros(case["m"], case["n"], device="cuda")


def gemm(
    x: torch.Tensor, w: torch.Tensor, x_scale: torch.Tensor, w_scale: torch.Tensor, prepared: torch.Tensor
) -> torch.Tensor:
    deep_gemm.fp8_gemm_nt((x, x_scale), (w, w_scale), prepared, c=prepared, recipe=(1, 1, 128))
    return prepared
