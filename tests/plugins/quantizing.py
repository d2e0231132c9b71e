"""A quantizer with row scales, in plain PyTorch, that returns its results."""

import torch


def quantize(input):
    scale = input.abs().amax(1, keepdim=True).float() / 448
    return (input / scale).to(torch.float8_e4m3fn), scale
