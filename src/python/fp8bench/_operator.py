"""One of the library's operations as a PyTorch operator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

from ._eager import Eager, Inputs, key_words, keys_of

PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)

_operators = torch.library.Library("fp8bench", "DEF")


class Operator(Eager):
    def __init__(self, name: str, *arguments: Any, **keywords: Any) -> None:
        super().__init__(name, *arguments, **keywords)
        tensors = ", ".join(f"Tensor{'' if it in self.needed else '?'} {it}" for it in self.inputs)
        _operators.define(f"{name}({tensors}, str[] keys) -> Tensor[]", tags=[torch.Tag.pt2_compliant_tag])
        _operators.impl(name, self._dispatched, "CompositeExplicitAutograd")
        torch.library.register_fake(f"fp8bench::{name}", self._faked, lib=_operators)
        torch.library.register_autograd(f"fp8bench::{name}", self._refuse_gradients, lib=_operators)
        self.overload = getattr(torch.ops.fp8bench, name).default

    def __call__(self, inputs: Inputs, keys: Mapping[str, object], out: torch.Tensor | None = None) -> Any:
        """Returns the list of results. Plain calls go round the dispatcher, which is as slow as a launch."""
        if not (
            torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack() or torch._C._is_tracing()
        ):
            for tensor in inputs if out is None else (*inputs, out):
                if tensor is not None and (
                    type(tensor) not in PLAIN_TYPES
                    or not tensor.is_cuda
                    or tensor.is_neg()
                    or (tensor.requires_grad and torch.is_grad_enabled())
                ):
                    break
            else:
                return self.run(inputs, keys, out)
        for name, tensor in zip(self.inputs, inputs):
            if not isinstance(tensor, torch.Tensor) and (tensor is not None or name in self.needed):
                raise ValueError(f"{name} must be a tensor, not a {type(tensor).__name__}")
        if out is None:
            return self.overload(*inputs, key_words(keys))
        of_out = {"dtype" if out.itemsize > 1 else "out_format": out.dtype}
        result, *others = self.overload(*inputs, key_words({**keys, **of_out}))
        if out.shape != result.shape or out.device != result.device:
            raise ValueError(f"out must be {list(result.shape)} on {result.device}")
        return [out.copy_(result), *others]

    def _dispatched(self, *arguments: Any) -> list[torch.Tensor]:
        return self.run(arguments[:-1], keys_of(arguments[-1]), None)

    def _faked(self, *arguments: Any) -> list[torch.Tensor]:
        results = self.results(self.named(arguments[:-1]), keys_of(arguments[-1]))
        return [arguments[0].new_empty_strided(it.shape, it.strides, dtype=it.dtype) for it in results]

    def _refuse_gradients(self, *_: object) -> None:
        raise RuntimeError(
            f"fp8bench's {self.name} is for inference only and has no gradient; call it under torch.no_grad()"
        )
