"""Runs one of the library's operations on real tensors, with a plan for each signature that it meets.

A call has only microseconds to spend. So it goes straight to PyTorch's C++ for its memory and its stream, and
leaves every check to the planning.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch._C._dynamo.guards import _empty_strided_cuda

from ._plans import CONSTANT_WEIGHTS, TYPE_NAMES, Described, Plan, error_for, launch
from ._results import Keys, Tensors, chosen, row_count

Inputs = Sequence["torch.Tensor | None"]

MOST_PLANS = 4096  # of each operator
# These have a row for each token, and so may have several leading dimensions.
OF_TOKENS = {"input", "x", "residual", "c", "quantized", "topk_ids", "topk_weights", "out", "residual_out"}


class Prepared(NamedTuple):
    """All that calls with one signature have in common."""

    plan: Plan
    gpu: int
    layouts: Sequence[tuple[object, ...]]  # of the results that each call allocates
    pack: Callable[..., bytes]


def key_text(value: object) -> str:
    if isinstance(value, torch.dtype):
        return TYPE_NAMES.get(value, str(value))
    return ("true" if value else "false") if isinstance(value, bool) else str(value)


def key_words(keys: Mapping[str, object]) -> list[str]:
    """An operator's schema has no dicts."""
    return [f"{name}={key_text(value)}" for name, value in keys.items() if value is not None]


def keys_of(words: Sequence[str]) -> dict[str, str]:
    return {name: text for name, _, text in (word.partition("=") for word in words)}


def as_matrix(tensor: Described) -> Described | None:
    """With its leading dimensions as one, if its strides allow that."""
    if len(tensor.shape) in (0, 2):
        return tensor
    try:
        like = torch.empty_strided(tensor.shape, tensor.strides, device="meta")
        matrix = like.view(row_count(tensor.shape), tensor.shape[-1])
    except RuntimeError:
        return None
    return tensor._replace(shape=matrix.shape, strides=matrix.stride())


class Eager:
    def __init__(
        self,
        name: str,
        needed: str,
        optional: str,
        results: Callable[[Tensors, Keys], list[Described]],
        *,
        has_batches: bool = False,
    ) -> None:
        """`needed` and `optional` name its inputs, in the order in which calls give them."""
        self.name, self.results, self.has_batches = name, results, has_batches
        self.needed, self.inputs = needed.split(), (needed + " " + optional).split()
        self.prepared: dict[tuple[object, ...], Prepared] = {}

    def run(self, inputs: Inputs, keys: Mapping[str, object], out: torch.Tensor | None) -> list[torch.Tensor]:
        signature: list[object] = [*keys.items()]
        pointers = []
        for tensor in (*inputs, out):
            if tensor is None:
                signature.append(None)
            else:
                pointer = tensor.data_ptr()
                pointers.append(pointer)
                signature.append(
                    (tensor.shape, tensor.stride(), tensor.dtype, tensor.get_device(), pointer & 15)
                )
        prepared = self.prepared.get(tuple(signature)) or self._prepare(tuple(signature), inputs, keys, out)
        if prepared is None:
            return self._run_on_copies(inputs, keys, out)
        plan, gpu, layouts, pack = prepared
        if gpu != torch._C._cuda_getDevice():
            with torch.cuda.device(gpu):
                return self.run(inputs, keys, out)
        results = []
        if out is not None:
            torch.autograd.graph.increment_version(out)
            results.append(out)
        for layout in layouts:
            result = _empty_strided_cuda(*layout)
            results.append(result)
            pointers.append(result.data_ptr())
        stream = torch._C._cuda_getCurrentRawStream(gpu)
        # The allocator hands the workspace on only to later work on the same stream.
        size = plan.workspace_bytes
        workspace = torch._C._cuda_cudaCachingAllocator_raw_alloc(size, stream) if size else 0
        try:
            status = launch(plan.handle, pack(*pointers), workspace, stream)
        finally:
            if size:
                torch._C._cuda_cudaCachingAllocator_raw_delete(workspace)
        if status:
            raise error_for(status)
        return results

    def _run_on_copies(
        self, inputs: Inputs, keys: Mapping[str, object], out: torch.Tensor | None
    ) -> list[torch.Tensor]:
        copies = [
            it.contiguous() if it is not None and name in OF_TOKENS else it
            for name, it in zip(self.inputs, inputs)
        ]
        if out is None:
            return self.run(copies, keys, None)
        result, *others = self.run(copies, keys, torch.empty_like(out, memory_format=torch.contiguous_format))
        return [out.copy_(result), *others]

    def named(self, inputs: Inputs) -> dict[str, torch.Tensor]:
        named = {name: tensor for name, tensor in zip(self.inputs, inputs) if tensor is not None}
        if missing := [name for name in self.needed if name not in named]:
            raise ValueError(f"{missing[0]} must be a tensor, not None")
        return named

    def _prepare(
        self,
        signature: tuple[object, ...],
        inputs: Inputs,
        keys: Mapping[str, object],
        out: torch.Tensor | None,
    ) -> Prepared | None:
        """None if a tensor's leading dimensions cannot be taken as one."""
        named, texts = self.named(inputs), keys_of(key_words(keys))
        if any("\0" in name + text for name, text in texts.items()):
            raise ValueError("a key has a null character")
        results = self.results(named, texts)[0 if out is None else 1 :]
        named |= {} if out is None else {"out": out}
        device = named[self.needed[0]].device
        for name, tensor in named.items():
            if not tensor.is_cuda or tensor.device != device:
                raise ValueError(f"all tensors must be on one GPU, and {name} is on {tensor.device}")
        given = [
            Described(name, it.dtype, it.shape, it.stride(), name == "out", it.data_ptr())
            for name, it in named.items()
        ]
        flat = [
            as_matrix(it) if it.name in OF_TOKENS and not self.has_batches else it for it in given + results
        ]
        tensors = [it for it in flat if it is not None]
        if len(tensors) < len(flat):
            return None
        promises = chosen(texts, "constant_weights", {"true": CONSTANT_WEIGHTS, "false": 0}, "false")
        texts.pop("constant_weights", None)
        with torch.cuda.device(device):
            plan = Plan(self.name, tensors, texts, promises)
        if len(self.prepared) >= MOST_PLANS:
            self.prepared.clear()
        layouts = [(tuple(it.shape), tuple(it.strides), it.dtype) for it in results]
        prepared = self.prepared[signature] = Prepared(
            plan, device.index, layouts, struct.Struct(f"{len(flat)}P").pack
        )
        return prepared
