"""The plans of fp8bench.h, for PyTorch's tensors."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch

from ._arrays import TORCH_TYPES
from ._library import library

TYPE_NAMES = {getattr(torch, theirs): ours for ours, theirs in TORCH_TYPES.items()} | {torch.int64: "int64"}
ERRORS = {1: ValueError, 2: NotImplementedError, 3: RuntimeError}
CONSTANT_WEIGHTS = 1


class Described(NamedTuple):
    name: str
    dtype: torch.dtype
    shape: Sequence[int]
    strides: Sequence[int]
    is_output: bool = False
    address: int = 0


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_char_p),
        ("is_output", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("data", ctypes.c_void_p),
    )


class _Attribute(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("text", ctypes.c_char_p), ("number", ctypes.c_double))


class _Call(ctypes.Structure):
    _fields_ = (
        ("op", ctypes.c_char_p),
        ("tensors", ctypes.POINTER(_Tensor)),
        ("tensor_count", ctypes.c_size_t),
        ("attributes", ctypes.POINTER(_Attribute)),
        ("attribute_count", ctypes.c_size_t),
        ("workspace", ctypes.c_void_p),
    )


library.fp8bench_plan_create.argtypes = [ctypes.POINTER(_Call), ctypes.c_uint, ctypes.c_void_p]
library.fp8bench_plan_workspace_bytes.restype = ctypes.c_size_t
library.fp8bench_plan_variant.restype = library.fp8bench_error.restype = ctypes.c_char_p
library.fp8bench_plan_destroy.restype = None
launch = library.fp8bench_launch
launch.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p]


def error_for(status: int) -> Exception:
    return ERRORS[status](library.fp8bench_error().decode(errors="replace"))


def _in_c(tensor: Described) -> _Tensor:
    # Checkpoints from before PyTorch had E8M0 hold MXFP8's scales as plain bytes.
    is_e8m0 = tensor.dtype == torch.uint8 and tensor.name.endswith("scale")
    type_name = "e8m0" if is_e8m0 else TYPE_NAMES.get(tensor.dtype, str(tensor.dtype))
    sizes = ctypes.c_int64 * len(tensor.shape)
    return _Tensor(
        tensor.name.encode(),
        type_name.encode(),
        tensor.is_output,
        len(tensor.shape),
        sizes(*tensor.shape),
        sizes(*tensor.strides),
        tensor.address,
    )


class Plan:
    """It is for the current GPU."""

    def __init__(self, op: str, tensors: Sequence[Described], keys: Mapping[str, str], promises: int) -> None:
        self.handle = ctypes.c_void_p()
        self._destroy = library.fp8bench_plan_destroy  # which must outlive this module
        attributes = [_Attribute(name.encode(), text.encode()) for name, text in keys.items()]
        call = _Call(
            op.encode(),
            (_Tensor * len(tensors))(*map(_in_c, tensors)),
            len(tensors),
            (_Attribute * len(attributes))(*attributes),
            len(attributes),
        )
        if status := library.fp8bench_plan_create(call, promises, ctypes.byref(self.handle)):
            raise error_for(status)
        self.workspace_bytes: int = library.fp8bench_plan_workspace_bytes(self.handle)
        self.variant: str = library.fp8bench_plan_variant(self.handle).decode()

    def __del__(self) -> None:
        self._destroy(self.handle)
