"""Finds out what an MLP computes between its two products, by trying it. Names and configs can mislead."""

from __future__ import annotations

import copy
import inspect
import itertools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "silu": lambda gate, up: functional.silu(gate) * up,
    "gelu": lambda gate, up: functional.gelu(gate) * up,
    "gelu-tanh": lambda gate, up: functional.gelu(gate, approximate="tanh") * up,
    "gpt-oss": lambda gate, up: gate * torch.sigmoid(1.702 * gate) * (up + 1),
}
LAYOUTS: dict[str, Callable[[Tensor], Sequence[Tensor]]] = {
    "gate_first": lambda both: both.chunk(2, -1),
    "up_first": lambda both: both.chunk(2, -1)[::-1],
    "interleaved": lambda both: (both[..., 0::2], both[..., 1::2]),
}
TOKENS = 8


def probe(columns: int) -> Tensor:
    """Its tokens range from small values, which tell activations apart, to those that show any clamp."""
    values = torch.randn(1, TOKENS, columns, generator=torch.Generator().manual_seed(columns), device="cpu")
    return values.double() * 4.0 ** torch.arange(TOKENS, device="cpu")[:, None]


def gating_of(module: torch.nn.Module, gate_up: Tensor, found: Tensor) -> dict[str, str] | None:
    """The keys with which `swiglu_quantize` makes `found` of `gate_up`."""
    limits = [getattr(module, name, None) for name in ("limit", "swiglu_limit")]
    choices = [None, *(it for it in limits if isinstance(it, (int, float)) and it > 0)]
    for limit, layout, activation in itertools.product(choices, LAYOUTS, ACTIVATIONS):
        gate, up = LAYOUTS[layout](gate_up)
        if limit is not None:
            gate, up = gate.clamp(max=limit), up.clamp(-limit, limit)
        expected = ACTIVATIONS[activation](gate, up)
        if found.shape == expected.shape and torch.allclose(found.double(), expected, 1e-5, 1e-5):
            keys = {"activation": activation, "gate_layout": layout}
            return keys if limit is None else keys | {"swiglu_limit": str(limit)}
    return None


class StandIn(torch.nn.Module):  # type: ignore[misc]
    """Answers in a linear layer's place, and remembers what it was asked."""

    def __init__(self, answer: Tensor) -> None:
        super().__init__()
        self.answer = answer
        self.inputs: list[Tensor] = []

    def forward(self, input: Tensor) -> Tensor:
        self.inputs.append(input.clone())
        return self.answer.clone()


def gating_of_mlp(mlp: torch.nn.Module, names: Sequence[str], shape: Sequence[int]) -> dict[str, str] | None:
    """`names` are those of its linear layers, the down projection's last, and `shape` is that one's."""
    if len(inspect.signature(mlp.forward).parameters) != 1:
        return None
    x, gate_up = probe(shape[0]), probe(2 * shape[1])
    *first, down = (StandIn(answer) for answer in (*gate_up.chunk(len(names) - 1, -1), x.flip(-1)))
    hollow = copy.copy(mlp)
    hollow._modules = {**mlp._modules, **dict(zip(names, [*first, down]))}
    try:
        out = hollow.forward(x.clone())
        is_a_chain = (
            all(len(layer.inputs) == 1 for layer in [*first, down])
            and all(torch.equal(layer.inputs[0], x) for layer in first)
            and torch.equal(out, down.answer)
        )
    except Exception:  # it needs more of its layers than to call them
        return None
    return gating_of(mlp, gate_up, down.inputs[0]) if is_a_chain else None


def gating_of_experts(experts: torch.nn.Module, columns: int) -> dict[str, str] | None:
    """Every implementation of experts in `transformers` calls `_apply_gate` between its products."""
    gate_up = probe(columns)[0]
    try:
        return gating_of(experts, gate_up, experts._apply_gate(gate_up.clone()))
    except Exception:  # it does not run on the CPU
        return None
