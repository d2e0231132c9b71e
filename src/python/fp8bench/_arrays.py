"""Describes PyTorch's tensors and NumPy's arrays to the library. It imports neither."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

# PyTorch and ml_dtypes agree on these names. The library knows them as safetensors spells them.
TYPES = {
    "bfloat16": "BF16",
    "float16": "F16",
    "float32": "F32",
    "float64": "F64",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e4m3fnuz": "F8_E4M3FNUZ",
    "float8_e5m2": "F8_E5M2",
    "float8_e8m0fnu": "F8_E8M0",
    "int8": "I8",
    "int32": "I32",
    "int64": "I64",
    "uint8": "U8",
}
# PyTorch's name for each type that a plug-in or a caller of the C library may have.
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


@dataclass
class Dense:
    """Elements that lie row after row."""

    owner: Any
    type_name: str
    address: int
    gpu: int | None = None

    def description(self) -> dict[str, object]:
        return {
            "dtype": TYPES.get(self.type_name, self.type_name),
            "shape": list(self.owner.shape),
            "address": self.address,
            "bytes": self.owner.nbytes,
            "is_on_gpu": self.gpu is not None,
        }


def dense(name: str, value: object) -> Dense | None:
    """The value itself if it lies so, or else a copy on its own device. None if it is no array."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch is not None and isinstance(value, torch.Tensor):
        return dense_tensor(name, value)
    if numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic)):
        array = numpy.asarray(value, order="C")
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder())
        return Dense(array, array.dtype.name, array.ctypes.data)
    return None


def dense_tensor(name: str, tensor: Any) -> Dense:
    torch = sys.modules["torch"]
    if tensor.device.type not in ("cpu", "cuda") or tensor.layout != torch.strided or tensor.is_nested:
        raise ValueError(f"{name} must be a dense tensor on the CPU or a GPU")
    # A wrapper, such as a DTensor or a FakeTensor, has no elements of its own to point at.
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise ValueError(f"{name} is a {type(tensor).__name__}; pass the plain tensor that holds its values")
    last = tensor.storage_offset() + sum(
        (size - 1) * step for size, step in zip(tensor.shape, tensor.stride())
    )
    if tensor.numel() > 0 and (last + 1) * tensor.itemsize > tensor.untyped_storage().nbytes():
        raise ValueError(f"the memory of {name} has been freed")
    if tensor.is_cuda and torch.cuda.is_current_stream_capturing():
        raise ValueError("a CUDA graph is being captured, so nothing has run yet; check after its replay")
    if tensor.is_cuda and not tensor.is_contiguous():
        torch.cuda.synchronize(tensor.device)  # the copy is on this stream, and the work may be on another
    tensor = tensor.detach().resolve_neg().contiguous()
    gpu = tensor.device.index if tensor.is_cuda else None
    return Dense(tensor, str(tensor.dtype).removeprefix("torch."), tensor.data_ptr(), gpu)
