"""The modules that take the place of a model's own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from . import ops
from ._results import SCALINGS, scales_of


@dataclass
class Weights:
    """A matrix [N,K], or one for each expert. It has scales and their granularity once it is FP8."""

    values: Tensor
    bias: Tensor | None = None
    scales: Tensor | None = None
    granularity: str = ""

    def quantized(self, granularity: str) -> Weights:
        """FP8 values stay as they are."""
        if self.scales is not None:
            return self
        if self.values.dim() == 2:
            values, scales = ops.quantize(self.values, granularity=granularity)
        else:
            pairs = [ops.quantize(matrix, granularity=granularity) for matrix in self.values]
            values, scales = (torch.stack(each) for each in zip(*pairs))
        return Weights(values, self.bias, scales, granularity)

    def by_rows(self) -> Weights:
        if self.scales is None or self.granularity != "tensor":
            return self
        return Weights(self.values, self.bias, self.scales.expand(len(self.values), 1), "row")


def can_join(gate: Weights, up: Weights) -> bool:
    gate, up = gate.by_rows(), up.by_rows()
    rows_of_a_scale = SCALINGS[gate.granularity or "row"][0] or 1
    alike = [
        (it.values.shape, it.values.dtype, it.values.device, it.granularity, it.bias is None)
        for it in (gate, up)
    ]
    return alike[0] == alike[1] and len(gate.values) % rows_of_a_scale == 0


def joined(gate: Weights, up: Weights) -> Weights:
    def both(first: Tensor | None, second: Tensor | None) -> Any:
        return None if first is None else torch.cat([first, second])

    gate, up = gate.by_rows(), up.by_rows()
    return Weights(
        both(gate.values, up.values), both(gate.bias, up.bias), both(gate.scales, up.scales), gate.granularity
    )


def bias_for(bias: Tensor | None, dtype: torch.dtype) -> Tensor | None:
    """The kernels take an fp16 bias beside fp16, and else a bf16 one."""
    return None if bias is None else bias.to(torch.float16 if dtype == torch.float16 else torch.bfloat16)


class Fp8Module(torch.nn.Module):  # type: ignore[misc]
    """It has no `weight`, since code that read FP8 values without their scales would be wrong."""

    def hold(self, name: str, bias_name: str, weights: Weights, granularity: str) -> str:
        """Keeps the weights in FP8, and returns the granularity of the activations that they meet."""
        was_fp8, weights = weights.scales is not None, weights.quantized(granularity)
        assert weights.scales is not None
        scales = weights.scales if weights.granularity.startswith("mx") else weights.scales.float()
        if weights.values.dim() == 2:  # laid out once, so that no launch has to
            rows, columns = weights.values.shape
            planned = scales_of(name, rows, columns, {"granularity": weights.granularity})
            scales = scales.new_empty_strided(planned.shape, planned.strides).copy_(scales)
        self.register_buffer(name, weights.values.detach().contiguous())
        self.register_buffer(name + "_scale", scales.detach())
        bias = None if weights.bias is None else bias_for(weights.bias.detach(), weights.bias.dtype)
        self.register_buffer(bias_name, bias)
        return (
            "row"
            if was_fp8 and weights.granularity == "tensor"
            else weights.granularity.removesuffix("-block")
        )

    def _save_to_state_dict(self, destination: dict[str, Tensor], prefix: str, keep_vars: bool) -> None:
        """Scales are saved without their padding, which safetensors would refuse."""
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name, tensor in self.named_buffers(recurse=False):
            if name.endswith("_scale") and not keep_vars:
                destination[prefix + name] = tensor.clone(memory_format=torch.contiguous_format)

    def _apply(self, change: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """`to()` and `half()` may move the tensors, but would ruin them with another type."""

        def move(tensor: Tensor) -> Tensor:
            changed = change(tensor)
            return changed if changed.dtype == tensor.dtype else tensor.to(changed.device)

        return super()._apply(move, recurse)


class Linear(Fp8Module):
    def __init__(self, weights: Weights, granularity: str) -> None:
        super().__init__()
        self.out_features, self.in_features = weights.values.shape
        self.granularity = self.hold("w", "bias", weights, granularity)

    def forward(self, input: Tensor) -> Tensor:
        bias = bias_for(self.bias, input.dtype)
        return ops.linear(
            input, self.w, self.w_scale, bias, granularity=self.granularity, constant_weights=True
        )

    def extra_repr(self) -> str:
        return f"{self.in_features} to {self.out_features}, FP8 by {self.granularity}"


class Mlp(Fp8Module):
    """`gating` has the keys of `swiglu_quantize`."""

    def __init__(self, gate_up: Weights, down: Weights, gating: dict[str, str], granularity: str) -> None:
        super().__init__()
        self.gate_up = Linear(gate_up, granularity)
        self.granularity = self.hold("w_down", "w_down_bias", down, granularity)
        self.gating = gating

    def forward(self, x: Tensor) -> Tensor:
        h, h_scale = ops.swiglu_quantize(self.gate_up(x), granularity=self.granularity, **self.gating)
        bias = bias_for(self.w_down_bias, x.dtype)
        return ops.gemm(
            h, self.w_down, h_scale, self.w_down_scale, bias, dtype=x.dtype, constant_weights=True
        )

    def extra_repr(self) -> str:
        return f"FP8 by {self.granularity}, {self.gating['activation']}"


class Experts(Fp8Module):
    def __init__(self, gate_up: Weights, down: Weights, gating: dict[str, str], granularity: str) -> None:
        super().__init__()
        self.num_experts = len(down.values)
        self.granularity = self.hold("w_gate_up", "w_gate_up_bias", gate_up, granularity)
        self.hold("w_down", "w_down_bias", down, granularity)
        self.gating = gating

    def forward(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
        return ops.moe(
            hidden_states,
            top_k_index,
            top_k_weights,
            self.w_gate_up,
            self.w_gate_up_scale,
            self.w_down,
            self.w_down_scale,
            w_gate_up_bias=bias_for(self.w_gate_up_bias, hidden_states.dtype),
            w_down_bias=bias_for(self.w_down_bias, hidden_states.dtype),
            granularity=self.granularity,
            constant_weights=True,
            **self.gating,
        )

    def extra_repr(self) -> str:
        return f"{self.num_experts} experts, FP8 by {self.granularity}, {self.gating['activation']}"
