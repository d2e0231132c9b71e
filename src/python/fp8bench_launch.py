"""Calls a plug-in's function on PyTorch views of fp8bench's buffers."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from fp8bench_errors import Declined, PluginError, is_a_refusal
from fp8bench_load import parameters_of

TORCH_TYPES = {
    "bf16": "bfloat16",
    "fp16": "float16",
    "fp32": "float32",
    "int32": "int32",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e8m0": "float8_e8m0fnu",
}

# For each plug-in, the tensors that it last returned, by the address of the buffer that each stands for.
returned_by: dict[ModuleType, dict[int, torch.Tensor]] = defaultdict(dict)


def use_device(index: int) -> None:
    if not torch.cuda.is_available():
        raise PluginError(f"PyTorch {torch.__version__} cannot use this GPU")
    torch.cuda.set_device(index)


@dataclass
class TensorSpec:
    type: str
    shape: list[int]
    strides: list[int]
    is_result: bool

    @property
    def dtype(self) -> torch.dtype:
        dtype: torch.dtype = getattr(torch, TORCH_TYPES[self.type])
        return dtype

    def view(self, address: int) -> torch.Tensor:
        if 0 in self.shape:
            return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device="cuda")
        elements = 1 + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides))
        # The protocol has no FP8 types, so it passes bytes.
        memory = {
            "data": (address, False),
            "shape": (elements * self.dtype.itemsize,),
            "typestr": "|u1",
            "version": 2,
        }
        flat = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=memory), device="cuda")
        return flat.view(self.dtype).as_strided(self.shape, self.strides)

    def mismatch(self, value: object) -> str:
        """Why `value` cannot stand for this tensor, if so. Dimensions of one element do not count."""
        if not isinstance(value, torch.Tensor):
            return f"it is a {type(value).__name__}, not a tensor"
        if not value.is_cuda:
            return "it is not on the GPU"
        if value.dtype != self.dtype or list(value.squeeze().shape) != [
            size for size in self.shape if size != 1
        ]:
            return f"it is {value.dtype} {list(value.shape)}, not {self.dtype} {self.shape}"
        return ""


class OpenFunction:
    """One function, for one case. What it returns stays where it is until `collect`, so no copy is timed."""

    def __init__(
        self, module: ModuleType, op: str, case: dict[str, Any], tensors: dict[str, Any], may_return: bool
    ) -> None:
        self._op = op
        self._function = vars(module)[op]
        self._parameters = parameters_of(op, self._function)
        self._case = case
        self._specs = {name: TensorSpec(**spec) for name, spec in tensors.items()}
        self._results = [name for name, spec in self._specs.items() if spec.is_result]
        self._may_return = may_return
        self._returned = returned_by[module]
        # A graph goes on using what was allocated while it was captured, so nothing else may get that memory.
        self._pool = torch.cuda.MemPool()

    def launch(self, addresses: dict[str, int], stream: int) -> None:
        for name in self._results:
            self._returned.pop(addresses[name], None)
        # An earlier step may have returned what this one reads.
        views = {
            name: self._returned[address] if address in self._returned else self._specs[name].view(address)
            for name, address in addresses.items()
        }
        arguments = {
            name: dict(self._case) if name == "case" else views.get(name) for name in self._parameters
        }
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)), torch.no_grad():
            captured = torch.cuda.is_current_stream_capturing()
            with torch.cuda.use_mem_pool(self._pool) if captured else contextlib.nullcontext():
                value = self._call(arguments)
        for name, tensor in self._results_in(value, views).items():
            if tensor is views[name] or tensor.numel() == 0:
                continue
            if not self._may_return:
                raise Declined(
                    f"{self._op}() returns its results, and fp8bench's next kernel could get them only by a "
                    f"copy, which would be timed; fill {' and '.join(self._results)} instead"
                )
            self._returned[addresses[name]] = tensor.view(self._specs[name].shape)

    def collect(self, addresses: dict[str, int], stream: int) -> None:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)), torch.no_grad():
            for name in self._results:
                if addresses[name] in self._returned:
                    self._specs[name].view(addresses[name]).copy_(self._returned[addresses[name]])

    def close(self) -> None:
        """Leaves the GPU's memory to the next case."""
        self._returned.clear()
        del self._pool
        torch.cuda.empty_cache()

    def _call(self, arguments: dict[str, Any]) -> object:
        try:
            return self._function(**arguments)
        except NotImplementedError as error:
            if is_a_refusal(error):
                raise Declined(str(error)) from None
            raise

    def _results_in(self, value: object, views: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """The function returns all of its results, or those that it does not take as parameters."""
        values: list[Any] = (
            [] if value is None else list(value) if isinstance(value, (tuple, list)) else [value]
        )
        # A quantizer may hand back the static scale that it was given.
        values = [
            each for each in values if all(each is not views[name] for name in views.keys() - self._results)
        ]
        unfilled = [name for name in self._results if name not in self._parameters]
        names = self._results if len(values) == len(self._results) else unfilled
        if len(values) != len(names):
            raise PluginError(
                f"{self._op}() must fill or return {' and '.join(self._results)}, "
                f"and it returned {len(values)} value{'' if len(values) == 1 else 's'}"
            )
        for name, each in zip(names, values):
            if mismatch := self._specs[name].mismatch(each):
                raise PluginError(f"what {self._op}() returned cannot be `{name}`: {mismatch}")
        return dict(zip(names, values))
