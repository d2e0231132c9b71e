"""All of `linear` with row scales, which does not show its quantized input."""

import torch


def linear(input, w, w_scale):
    scale = input.abs().amax(1, keepdim=True).float() / torch.full((1, 1), 448.0, device="cuda")
    x = (input * scale.reciprocal()).to(torch.float8_e4m3fn)
    return torch._scaled_mm(x, w.t(), scale, w_scale.t(), out_dtype=torch.bfloat16)
