"""Tests of FP8 kernels, with no tolerance anywhere. Your kernels replace the first four functions.

pytest test_kernels.py
"""

import fp8bench
import pytest
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
FP8 = torch.float8_e4m3fn
Scaled = tuple[torch.Tensor, torch.Tensor]


def quantize_tensor(wide: torch.Tensor) -> Scaled:
    scale = wide.abs().max().float() / 448
    return (wide.float() / scale).clamp(-448, 448).to(FP8), scale


def quantize_groups(wide: torch.Tensor, rows: int = 1) -> Scaled:
    """With a scale for each `rows` x 128."""
    tiles = wide.float().view(len(wide) // rows, rows, -1, 128)
    scale = tiles.abs().amax((1, 3), keepdim=True) / 448
    return (tiles / scale).clamp(-448, 448).to(FP8).view_as(wide), scale[:, 0, :, 0]


def block_gemm(
    x: torch.Tensor, w: torch.Tensor, x_scale: torch.Tensor, w_scale: torch.Tensor
) -> torch.Tensor:
    if x.is_cuda and torch.cuda.get_device_capability() == (9, 0):
        by_column = x_scale.t().contiguous().t()
        return torch._scaled_mm(x, w.t(), by_column, w_scale.t(), out_dtype=torch.bfloat16)
    wide_x = x.float() * x_scale.repeat_interleave(128, 1)
    wide_w = w.float() * w_scale.repeat_interleave(128, 0).repeat_interleave(128, 1)
    return (wide_x @ wide_w.t()).bfloat16()


def linear(
    hidden: torch.Tensor, w: torch.Tensor, w_scale: torch.Tensor, bias: torch.Tensor
) -> tuple[torch.Tensor, Scaled]:
    """It also hands out its quantized input, so that both of its steps can be judged."""
    x, x_scale = quantize_tensor(hidden)
    return torch._scaled_mm(x, w.t(), x_scale, w_scale, bias, out_dtype=torch.bfloat16), (x, x_scale)


def normal(*shape: int) -> torch.Tensor:
    generator = torch.Generator(DEVICE).manual_seed(sum(shape))
    return torch.randn(shape, generator=generator, dtype=torch.bfloat16, device=DEVICE)


@pytest.mark.parametrize("tokens", [1, 83])
def test_tensor_quantizer(tokens: int) -> None:
    hidden = normal(tokens, 1000)
    quantized, scale = quantize_tensor(hidden)
    fp8bench.assert_correct(input=hidden, quantized=quantized, scale=scale, granularity="tensor")


@pytest.mark.parametrize("tokens", [1, 83])
def test_group_quantizer(tokens: int) -> None:
    hidden = normal(tokens, 1024)
    quantized, scale = quantize_groups(hidden)
    fp8bench.assert_correct(input=hidden, quantized=quantized, scale=scale, granularity="group")


@pytest.mark.parametrize("tokens", [4, 200])
def test_block_gemm(tokens: int) -> None:
    x, x_scale = quantize_groups(normal(tokens, 1024))
    w, w_scale = quantize_groups(normal(256, 1024), rows=128)
    out = block_gemm(x, w, x_scale, w_scale)
    fp8bench.assert_correct(x=x, w=w, x_scale=x_scale, w_scale=w_scale, out=out, accumulate="precise")


@pytest.mark.parametrize("tokens", [1, 83])
def test_linear_layer(tokens: int) -> None:
    hidden, bias = normal(tokens, 1024), normal(256)
    w, w_scale = quantize_tensor(normal(256, 1024))
    out, (x, x_scale) = linear(hidden, w, w_scale, bias)
    fp8bench.assert_correct(input=hidden, x=x, x_scale=x_scale, w=w, w_scale=w_scale, bias=bias, out=out)
