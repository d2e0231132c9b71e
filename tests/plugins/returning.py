"""A function for each operation, with row scales, in plain PyTorch. Each returns its results."""

import torch
from quantizing import quantize  # noqa: F401


def dequantize(quantized, scale):
    return (quantized.float() * scale).bfloat16()


def gemm(x, w, x_scale, w_scale):
    return torch._scaled_mm(x, w.t(), x_scale, w_scale.t(), out_dtype=torch.bfloat16)
