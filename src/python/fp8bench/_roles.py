"""The places in a model at which a module stays as it is, whatever it computes."""

from __future__ import annotations

import dis
import fnmatch
import functools
import inspect
import itertools

from torch.nn import Module

from ._recognize import LeftAlone, are_experts, mlp_layers


@functools.cache
def weights_read_by(parent: type) -> set[str]:
    """The children whose `weight` this class's methods read, other than to initialize it."""
    children = set()
    for name, method in inspect.getmembers(parent, inspect.isfunction):
        if "init" in name or "reset" in name:
            continue
        code = list(dis.get_instructions(inspect.unwrap(method)))
        for first, second in zip(code, code[1:]):
            if first.opname == second.opname == "LOAD_ATTR" and second.argval == "weight":
                children.add(first.argval)
    return children


def parts_of(module: Module) -> tuple[str, ...]:
    return ("gate_up_proj", "down_proj") if are_experts(module) else mlp_layers(module)


class Roles:
    def __init__(self, model: Module, skip: list[str]) -> None:
        self.model, self.skip = model, skip
        names = [it for name, module in model.named_modules() for it in self.names_of(name, module)]
        for pattern in skip:
            if not fnmatch.filter(names, pattern):
                raise ValueError(
                    f"skip: {pattern!r} matches no module's whole name; a dry run lists the names"
                )
        self.heads = [
            it.get_output_embeddings() for it in model.modules() if hasattr(it, "get_output_embeddings")
        ]
        self.kept_wide = [
            (f"{name}.".lstrip("."), entry)
            for name, module in model.named_modules()
            for attribute in ("_keep_in_fp32_modules", "_keep_in_fp32_modules_strict")
            for entry in getattr(module, attribute, None) or ()
        ]

    @staticmethod
    def names_of(name: str, module: Module) -> list[str]:
        """Its own, and those of the matrices that would be replaced with it."""
        return [name, *(f"{name}.{part}".lstrip(".") for part in parts_of(module))]

    def require_none(self, name: str, module: Module) -> None:
        for each in self.names_of(name, module):
            self._require_none_at(each)

    def _require_none_at(self, name: str) -> None:
        *path, own = name.split(".")
        parent = self.model.get_submodule(".".join(path))
        ancestors = list(itertools.accumulate([*path, own], "{}.{}".format))
        if any(fnmatch.filter(ancestors, pattern) for pattern in self.skip):
            raise LeftAlone("`skip` names it")
        if own == "lm_head" or any(getattr(parent, own) is head for head in self.heads):
            raise LeftAlone("it gives the logits")
        if "router" in (*path, own) or (own == "gate" and hasattr(parent, "experts")):
            raise LeftAlone("it routes tokens to experts")
        if any(name.startswith(within) and f".{entry}." in f".{name}." for within, entry in self.kept_wide):
            raise LeftAlone("the model keeps it in fp32")
        if own in weights_read_by(parent.__class__):
            raise LeftAlone("its parent reads its weights")
