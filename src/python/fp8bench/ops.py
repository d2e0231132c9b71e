"""fp8bench's kernels as PyTorch operators, for inference. docs/pytorch.md is the manual.

Each function takes its operation's tensors under the names that plug-ins get, and its keys as keywords. It
raises ValueError for what makes no such operation, and NotImplementedError for what no kernel runs.
"""

from __future__ import annotations

from torch import Tensor

from . import _results
from ._operator import Operator

__all__ = [
    "batched_gemm",
    "dequantize",
    "gemm",
    "grouped_gemm",
    "linear",
    "mlp",
    "moe",
    "quantize",
    "rmsnorm_quantize",
    "swiglu_quantize",
]

_FACTORS = "x w x_scale w_scale"
_WEIGHTS = "w_gate_up w_gate_up_scale w_down w_down_scale"
_EXTRAS = "w_gate_up_bias w_down_bias x_scale h_scale"

_gemm = Operator("gemm", _FACTORS, "bias c out_scale", _results.of_product)
_linear = Operator("linear", "input w w_scale", "bias x_scale", _results.of_product)
_batched_gemm = Operator("batched_gemm", _FACTORS, "", _results.of_product, has_batches=True)
_grouped_gemm = Operator(
    "grouped_gemm", _FACTORS, "bias offsets m_indices masked_m", _results.of_product, has_batches=True
)
_quantize = Operator("quantize", "input", "scale", _results.of_quantize)
_dequantize = Operator("dequantize", "quantized scale", "", _results.of_dequantize)
_swiglu_quantize = Operator("swiglu_quantize", "input", "scale", _results.of_fused)
_rmsnorm_quantize = Operator("rmsnorm_quantize", "input weight", "residual scale", _results.of_fused)
_mlp = Operator("mlp", "x weight " + _WEIGHTS, "residual " + _EXTRAS, _results.of_layer)
_moe = Operator("moe", "x topk_ids topk_weights " + _WEIGHTS, _EXTRAS, _results.of_layer)


def _with_scale(results: list[Tensor], static_scale: Tensor | None) -> tuple[Tensor, ...]:
    return tuple(results) if static_scale is None else (results[0], static_scale, *results[1:])


def gemm(
    x: Tensor,
    w: Tensor,
    x_scale: Tensor,
    w_scale: Tensor,
    bias: Tensor | None = None,
    *,
    c: Tensor | None = None,
    out_scale: Tensor | None = None,
    out: Tensor | None = None,
    **keys: object,
) -> Tensor:
    """x [M,K] times the transpose of w [N,K], both in FP8, plus `bias` and `c`. `out` may be `c`."""
    return _gemm((x, w, x_scale, w_scale, bias, c, out_scale), keys, out)[0]


def linear(
    input: Tensor,
    w: Tensor,
    w_scale: Tensor,
    bias: Tensor | None = None,
    *,
    x_scale: Tensor | None = None,
    out: Tensor | None = None,
    **keys: object,
) -> Tensor:
    """Quantizes `input`, and multiplies as `gemm` does. `x_scale` is a static scale for it."""
    return _linear((input, w, w_scale, bias, x_scale), keys, out)[0]


def batched_gemm(
    x: Tensor, w: Tensor, x_scale: Tensor, w_scale: Tensor, *, out: Tensor | None = None, **keys: object
) -> Tensor:
    """A product for each batch of x [B,M,K] and w [B,N,K]."""
    return _batched_gemm((x, w, x_scale, w_scale), keys, out)[0]


def grouped_gemm(
    x: Tensor,
    w: Tensor,
    x_scale: Tensor,
    w_scale: Tensor,
    bias: Tensor | None = None,
    *,
    offsets: Tensor | None = None,
    m_indices: Tensor | None = None,
    masked_m: Tensor | None = None,
    out: Tensor | None = None,
    **keys: object,
) -> Tensor:
    """A product for each expert of w [E,N,K]. One of the three tensors of counts says which rows it has."""
    if isinstance(offsets, Tensor) and isinstance(w, Tensor) and offsets.shape == (len(w) + 1,):
        offsets = offsets[1:]
    return _grouped_gemm((x, w, x_scale, w_scale, bias, offsets, m_indices, masked_m), keys, out)[0]


def quantize(input: Tensor, scale: Tensor | None = None, **keys: object) -> tuple[Tensor, ...]:
    """Returns `quantized` and `scale`, and then those of `quantized_t`, `scale_t` and `amax` that the keys
    ask for. A `scale` that is given is static."""
    return _with_scale(_quantize((input, scale), keys), scale)


def dequantize(quantized: Tensor, scale: Tensor, *, out: Tensor | None = None, **keys: object) -> Tensor:
    return _dequantize((quantized, scale), keys, out)[0]


def swiglu_quantize(input: Tensor, scale: Tensor | None = None, **keys: object) -> tuple[Tensor, ...]:
    """Returns `quantized` and `scale` of the activation of gate and up, which are the halves of each row."""
    return _with_scale(_swiglu_quantize((input, scale), keys), scale)


def rmsnorm_quantize(
    input: Tensor, weight: Tensor, residual: Tensor | None = None, scale: Tensor | None = None, **keys: object
) -> tuple[Tensor, ...]:
    """Returns `quantized` and `scale` of the norm, and with a residual also its sum with the input."""
    return _with_scale(_rmsnorm_quantize((input, weight, residual, scale), keys), scale)


def mlp(
    x: Tensor,
    weight: Tensor,
    w_gate_up: Tensor,
    w_gate_up_scale: Tensor,
    w_down: Tensor,
    w_down_scale: Tensor,
    *,
    residual: Tensor | None = None,
    w_gate_up_bias: Tensor | None = None,
    w_down_bias: Tensor | None = None,
    x_scale: Tensor | None = None,
    h_scale: Tensor | None = None,
    out: Tensor | None = None,
    **keys: object,
) -> Tensor | tuple[Tensor, ...]:
    """A norm and a gated MLP. With a residual, it returns `out` and the residual's sum with x."""
    weights = (w_gate_up, w_gate_up_scale, w_down, w_down_scale)
    results = _mlp((x, weight, *weights, residual, w_gate_up_bias, w_down_bias, x_scale, h_scale), keys, out)
    return results[0] if residual is None else tuple(results)


def moe(
    x: Tensor,
    topk_ids: Tensor,
    topk_weights: Tensor,
    w_gate_up: Tensor,
    w_gate_up_scale: Tensor,
    w_down: Tensor,
    w_down_scale: Tensor,
    *,
    w_gate_up_bias: Tensor | None = None,
    w_down_bias: Tensor | None = None,
    x_scale: Tensor | None = None,
    h_scale: Tensor | None = None,
    out: Tensor | None = None,
    **keys: object,
) -> Tensor:
    """A layer of experts. A token's picks are different experts, and an id that names none adds nothing."""
    weights = (w_gate_up, w_gate_up_scale, w_down, w_down_scale)
    extras = (w_gate_up_bias, w_down_bias, x_scale, h_scale)
    return _moe((x, topk_ids, topk_weights, *weights, *extras), keys, out)[0]
