"""The walk-through's faulty kernel, which passes `x_scale` twice."""

import torch


def gemm(x: torch.Tensor, w: torch.Tensor, x_scale: torch.Tensor, w_scale: torch.Tensor) -> torch.Tensor:
    return torch._scaled_mm(x, w.t(), x_scale, x_scale, out_dtype=torch.bfloat16)
