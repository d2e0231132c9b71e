"""Calls a plug-in's function on PyTorch views of fp8bench's buffers."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import torch

from ._arrays import TORCH_TYPES
from ._errors import Declined, PluginError, is_a_refusal
from ._load import Plugin
from ._prepared import renew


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
    is_weight: bool
    buffers: dict[int, torch.Tensor] = field(default_factory=dict)  # by address

    @cached_property
    def dtype(self) -> torch.dtype:
        dtype: torch.dtype = getattr(torch, TORCH_TYPES[self.type])
        return dtype

    def view(self, address: int) -> torch.Tensor:
        if 0 in self.shape:
            return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device="cuda")
        if address not in self.buffers:
            self.buffers[address] = self._buffer_at(address)
        return self.buffers[address].as_strided(self.shape, self.strides)

    def _buffer_at(self, address: int) -> torch.Tensor:
        elements = 1 + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides))
        # The protocol has no FP8 types, so it passes bytes.
        memory = {
            "data": (address, False),
            "shape": (elements * self.dtype.itemsize,),
            "typestr": "|u1",
            "version": 2,
        }
        flat = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=memory), device="cuda")
        return flat.view(self.dtype)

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
        self,
        plugin: Plugin,
        variant: str,
        returned: dict[int, torch.Tensor],
        op: str,
        parameters: list[str],
        case: dict[str, Any],
        tensors: dict[str, Any],
        may_return: bool,
    ) -> None:
        self._plugin = plugin
        self._op = op
        self._function = plugin.function(op)
        self._parameters = parameters
        self._case = case
        self._variant = plugin.get("VARIANTS")[variant] if variant else None
        self._prepared: dict[tuple[int, ...], object] = {}  # for each copy of the weights
        self._specs = {name: TensorSpec(**spec) for name, spec in tensors.items()}
        self._results = [name for name, spec in self._specs.items() if spec.is_result]
        self._may_return = may_return
        self._returned = returned
        self._marked: list[dict[int, torch.Tensor]] = []  # what each of several graphs returns
        # A graph goes on using what was allocated while it was captured, so nothing else may get that memory.
        self._pool = torch.cuda.MemPool()

    def prepare(self, addresses: dict[str, int], stream: int) -> None:
        weights = {name: spec.view(addresses[name]) for name, spec in self._specs.items() if spec.is_weight}
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)), torch.no_grad():
            new = self._call(self._plugin.get("prepare"), self._parameters_of_prepare, weights)
            renew(self._prepared.setdefault(self._copy_at(addresses), new), new)

    def launch(self, addresses: dict[str, int], stream: int) -> None:
        for name in self._results:
            self._returned.pop(addresses[name], None)
        # An earlier step may have returned what this one reads.
        views = {
            name: self._returned[address] if address in self._returned else self._specs[name].view(address)
            for name, address in addresses.items()
        }
        values = {**views, "prepared": self._prepared.get(self._copy_at(addresses))}
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)), torch.no_grad():
            captured = torch.cuda.is_current_stream_capturing()
            with torch.cuda.use_mem_pool(self._pool) if captured else contextlib.nullcontext():
                value = self._call(self._function, self._parameters, values)
        for name, tensor in self._results_in(value, views).items():
            if tensor is views[name] or tensor.numel() == 0:
                continue
            if not self._may_return:
                raise Declined(
                    f"{self._op}() returns its results, and fp8bench's next kernel could get them only by a "
                    f"copy, which would be timed; fill {' and '.join(self._results)} instead"
                )
            self._returned[addresses[name]] = tensor.view(self._specs[name].shape)

    def mark_results(self) -> int:
        self._marked.append(dict(self._returned))
        return len(self._marked) - 1

    def collect(self, addresses: dict[str, int], stream: int, mark: int | None) -> None:
        returned = self._returned if mark is None else self._marked[mark]
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)), torch.no_grad():
            for name in self._results:
                if addresses[name] in returned:
                    self._specs[name].view(addresses[name]).copy_(returned[addresses[name]])

    def close(self) -> None:
        """Leaves the GPU's memory to the next case."""
        self._returned.clear()
        self._marked.clear()
        self._prepared.clear()
        del self._pool
        torch.cuda.empty_cache()

    @cached_property
    def _parameters_of_prepare(self) -> list[str]:
        return self._plugin.prepare_parameters()

    def _copy_at(self, addresses: dict[str, int]) -> tuple[int, ...]:
        return tuple(addresses[name] for name, spec in self._specs.items() if spec.is_weight)

    def _call(self, function: Any, parameters: list[str], values: dict[str, Any]) -> object:
        values = {**values, "case": dict(self._case), "variant": self._variant}
        try:
            return function(**{name: values.get(name) for name in parameters})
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
