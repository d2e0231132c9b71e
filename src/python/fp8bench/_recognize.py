"""Reads a model's module as one that we can replace, or says why it stays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import Module

from ._gating import gating_of_experts, gating_of_mlp
from ._layers import Experts, Linear, Mlp, Weights, can_join, joined
from ._results import SCALINGS, WIDE, scales_of

LEAST_SIZE = 128
MOST_EXPERTS = 1024
MLP_LAYERS = [("gate_proj", "up_proj", "down_proj"), ("w1", "w3", "w2"), ("gate_up_proj", "down_proj")]
# Activations are scaled as they come, which is at least as accurate as a checkpoint's static scales.
STATIC_SCALES = ("input_scale", "activation_scale")


class LeftAlone(Exception):
    """The module stays as it is, for this reason."""


@dataclass
class Replacement:
    kind: str
    device: torch.device
    make: Callable[[str], Module]  # for a granularity


def own_tensors(module: Module) -> dict[str, Tensor]:
    return dict(module.named_parameters(recurse=False)) | dict(module.named_buffers(recurse=False))


def require_plain(module: Module) -> None:
    if module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module):
        raise LeftAlone("it has hooks, which a new module would lose")
    # A grid of scales can have the same shape for other blocks than ours.
    block = getattr(module, "block_size", None)
    if isinstance(block, (list, tuple)) and tuple(block) not in SCALINGS.values():
        raise LeftAlone(f"our kernels have no blocks of {block}")
    for name, tensor in own_tensors(module).items():
        if type(tensor) not in (Tensor, torch.nn.Parameter):
            raise LeftAlone(f"its {name} is a {type(tensor).__name__}")


def take_weights(tensors: dict[str, Tensor], name: str, bias: str, transposed: bool = False) -> Weights:
    """Removes from `tensors` those that it uses."""
    values = tensors.pop(name).detach()
    values = values.mT if transposed else values
    rows, columns = values.shape[-2:]
    if values.dtype in WIDE.values():
        if min(rows, columns) < LEAST_SIZE:
            raise LeftAlone(f"its {name} has a side under {LEAST_SIZE}, too small to gain from FP8")
        return Weights(values, tensors.pop(bias, None))
    scales = tensors.pop(name + "_scale_inv", tensors.pop(name + "_scale", None))
    if values.dtype not in (torch.float8_e4m3fn, torch.float8_e5m2) or scales is None or transposed:
        raise LeftAlone(f"its {name} is {values.dtype}, and not FP8 with scales that we know")
    is_bytes = scales.dtype in (torch.uint8, torch.float8_e8m0fnu)
    scales = scales.detach().view(torch.float8_e8m0fnu if is_bytes else scales.dtype)
    if scales.dim() < values.dim() and scales.shape[: values.dim() - 2] == values.shape[:-2]:
        scales = scales.reshape(*values.shape[:-2], -1, 1)
    for granularity in ["tensor", "row", "block", "group", *(["mx", "mx-block"] if is_bytes else [])]:
        if scales.shape == (
            *values.shape[:-2],
            *scales_of(name, rows, columns, {"granularity": granularity}).shape,
        ):
            return Weights(values, tensors.pop(bias, None), scales, granularity)
    raise LeftAlone(f"its scales {list(scales.shape)} fit no scaling that our kernels have")


def require_all_used(tensors: dict[str, Tensor]) -> None:
    if unknown := [name for name in tensors if not name.endswith(STATIC_SCALES)]:
        raise LeftAlone(f"we do not know what its {unknown[0]} does")


def linear_weights(module: Module) -> Weights:
    kind = f"{type(module).__module__.partition('.')[0]}.{type(module).__name__}"
    if type(module) is not torch.nn.Linear and kind not in ("transformers.FP8Linear", "transformers.Conv1D"):
        is_subclass = isinstance(module, torch.nn.Linear)
        raise LeftAlone(
            f"its class is {type(module).__name__}, "
            + (
                "which may compute something else than a Linear"
                if is_subclass
                else "which is no linear layer"
            )
        )
    require_plain(module)
    tensors = own_tensors(module)
    weights = take_weights(tensors, "weight", "bias", transposed=kind == "transformers.Conv1D")
    require_all_used(tensors)
    return weights


def as_linear(module: Module) -> Replacement:
    weights = linear_weights(module)
    return Replacement("linear", weights.values.device, lambda granularity: Linear(weights, granularity))


def mlp_layers(module: Module) -> tuple[str, ...]:
    children = dict(module.named_children())
    return next((names for names in MLP_LAYERS if all(name in children for name in names)), ())


def as_mlp(module: Module) -> Replacement:
    names = mlp_layers(module)
    require_plain(module)
    *first, down = (linear_weights(getattr(module, name)) for name in names)
    others = [child for name, child in module.named_children() if name not in names]
    if own_tensors(module) or any(child.state_dict() for child in others):
        raise LeftAlone("it has other weights than those of its linear layers")
    for child in others:
        require_plain(child)
    if len(first) == 2 and not can_join(*first):
        raise LeftAlone("the weights of gate and up cannot be made one matrix")
    gating = gating_of_mlp(module, names, down.values.shape)
    if gating is None:
        raise LeftAlone("it computes none of the gated functions that we have")
    return Replacement(
        "mlp",
        down.values.device,
        lambda granularity: Mlp(joined(*first) if len(first) == 2 else first[0], down, gating, granularity),
    )


def are_experts(module: Module) -> bool:
    tensors = own_tensors(module)
    return all(name in tensors and tensors[name].dim() == 3 for name in ("gate_up_proj", "down_proj"))


def as_experts(module: Module, granularity: str) -> Replacement:
    if getattr(type(module).forward, "__globals__", {}).get("__name__") != "transformers.integrations.moe":
        raise LeftAlone("its forward is not the one that transformers gives to experts")
    require_plain(module)
    tensors, transposed = own_tensors(module), getattr(module, "is_transposed", False)
    gate_up = take_weights(tensors, "gate_up_proj", "gate_up_proj_bias", transposed)
    down = take_weights(tensors, "down_proj", "down_proj_bias", transposed)
    require_all_used(tensors)
    gating = gating_of_experts(module, gate_up.values.shape[1])
    if gating is None or any(child.state_dict() for child in module.children()):
        raise LeftAlone("it computes none of the gated functions that we have")
    scalings = {weights.granularity or granularity for weights in (gate_up, down)}
    if len(scalings) > 1 or not scalings <= {"tensor", "row", "block"}:
        raise LeftAlone(f"our experts have no scales by {' and '.join(sorted(scalings))}")
    if len(down.values) > MOST_EXPERTS:
        raise LeftAlone(f"it has over {MOST_EXPERTS} experts")
    return Replacement("experts", down.values.device, lambda chosen: Experts(gate_up, down, gating, chosen))
