"""Puts fp8bench's kernels into a PyTorch model, for inference. docs/pytorch.md is the manual."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
from torch.nn import Module

from ._layers import Experts, Fp8Module, Linear, Mlp
from ._recognize import LeftAlone, Replacement, are_experts, as_experts, as_linear, as_mlp, mlp_layers
from ._roles import Roles

__all__ = ["Conversion", "Experts", "Linear", "Mlp", "convert"]

GRANULARITIES = ("tensor", "row", "block", "mx")


@dataclass
class Conversion:
    """What `convert` did, by the modules' names. Printing it gives a summary."""

    converted: dict[str, str] = field(default_factory=dict)
    """`linear`, `mlp` or `experts`."""
    left_alone: dict[str, str] = field(default_factory=dict)
    """Why a module that has a matrix of weights stays as it is, or why an MLP is not fused."""

    def __str__(self) -> str:
        def lines(texts: dict[str, str]) -> list[str]:
            alike = collections.defaultdict(list)
            for name, text in texts.items():
                alike[re.sub(r"(?<![^.])\d+(?![^.])", "*", name), text].append(name)
            return [
                f"  {names[0] or '(the model)' if len(names) == 1 else f'{pattern} ({len(names)})'}: {text}"
                for (pattern, text), names in alike.items()
            ] or ["  nothing"]

        return "\n".join(["Converted:", *lines(self.converted), "Left alone:", *lines(self.left_alone)])


class _Survey:
    """Decides each module's fate, and changes nothing."""

    def __init__(self, model: Module, granularity: str, skip: list[str]) -> None:
        self.granularity, self.roles = granularity, Roles(model, skip)
        self.replacements: dict[str, Replacement] = {}
        self.left_alone: dict[str, str] = {}
        self.uses = collections.Counter(id(it) for _, it in model.named_parameters(remove_duplicate=False))
        self.visit("", model)

    def visit(self, name: str, module: Module) -> None:
        if isinstance(module, Fp8Module):
            self.left_alone[name] = "it is converted already"
            return
        if mlp_layers(module) or any(tensor.dim() > 1 for tensor in module.parameters(recurse=False)):
            try:
                self.replacements[name] = self.replacement(name, module)
                return
            except LeftAlone as reason:
                self.left_alone[name] = f"not fused, since {reason}" if mlp_layers(module) else str(reason)
        for child_name, child in module.named_children():
            self.visit(f"{name}.{child_name}" if name else child_name, child)

    def replacement(self, name: str, module: Module) -> Replacement:
        if not name:
            raise LeftAlone("the model itself cannot be replaced; wrap it in a Sequential")
        self.roles.require_none(name, module)
        if mlp_layers(module):
            found = as_mlp(module)
        else:
            found = as_experts(module, self.granularity) if are_experts(module) else as_linear(module)
        if any(self.uses[id(tensor)] > 1 for tensor in module.parameters()):
            raise LeftAlone("it shares its weights with another module")
        return found


def _refuse_to_save(*_arguments: object, **_keywords: object) -> None:
    raise NotImplementedError(
        "from_pretrained would give fp8bench's layers random weights, so save this model's state_dict, "
        "and load that into a model that is converted in the same way"
    )


def _guard_parents(model: Module, name: str) -> None:
    parts = name.split(".")
    for depth in range(len(parts)):
        parent = model.get_submodule(".".join(parts[:depth]))
        if hasattr(parent, "save_pretrained"):
            parent.save_pretrained = _refuse_to_save


@torch.no_grad()
def convert(
    model: Module, granularity: str = "block", *, skip: str | Iterable[str] = (), dry_run: bool = False
) -> Conversion:
    """Replaces the model's linear layers, gated MLPs and experts in place, and says what it did.

    Wide weights are quantized by `granularity`, and FP8 ones stay as they are. `skip` has globs on the names
    of modules to leave alone. A dry run changes nothing, and needs no GPU.
    """
    if granularity not in GRANULARITIES:
        raise ValueError(f"granularity must be one of {', '.join(GRANULARITIES)}, not {granularity!r}")
    survey = _Survey(model, granularity, [skip] if isinstance(skip, str) else list(skip))
    conversion = Conversion({name: it.kind for name, it in survey.replacements.items()}, survey.left_alone)
    if dry_run:
        return conversion
    for name in conversion.converted:
        device = survey.replacements[name].device
        if device.type != "cuda":
            raise ValueError(f"{name} is on {device}; move the model to a GPU first")
        if torch.cuda.get_device_capability(device) < (8, 9):
            raise NotImplementedError(f"{name} is on a GPU without FP8, which needs sm_89 or later")
    # One at a time, so that each module's old weights are freed before the next one's are made.
    for name in conversion.converted:
        model.set_submodule(name, survey.replacements.pop(name).make(granularity).train(model.training))
        _guard_parents(model, name)
    return conversion
