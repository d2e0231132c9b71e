"""The types and layouts of each operation's results. Under torch.compile, the sizes may be symbols."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

import torch

from ._plans import TYPE_NAMES, Described

Tensors = Mapping[str, torch.Tensor]
Keys = Mapping[str, str]
Value = TypeVar("Value")

BLOCK = 128
WIDE = {name: dtype for dtype, name in TYPE_NAMES.items() if name in ("bf16", "fp16", "fp32")}
FP8 = {name: dtype for dtype, name in TYPE_NAMES.items() if name in ("e4m3", "e5m2", "e4m3fnuz")}
# The rows and columns that one scale covers. None stands for all.
SCALINGS = {
    "tensor": (None, None),
    "row": (1, None),
    "column": (None, 1),
    "group": (1, BLOCK),
    "block": (BLOCK, BLOCK),
    "mx": (1, 32),
    "mx-block": (32, 32),
}


def chosen(keys: Keys, key: str, choices: Mapping[str, Value], default: str) -> Value:
    text = keys.get(key, default)
    if text not in choices:
        raise ValueError(f"{key} must be one of {', '.join(choices)}, not {text!r}")
    return choices[text]


def ceil_div(size: int, step: int) -> int:
    return (size + step - 1) // step


def dense(name: str, dtype: torch.dtype, shape: Sequence[int]) -> Described:
    strides = [1]
    for size in reversed(shape[1:]):
        strides.insert(0, strides[0] * size)
    return Described(name, dtype, tuple(shape), tuple(strides), True)


def scales_of(name: str, rows: int, columns: int, keys: Keys) -> Described:
    """Scales lie as a GEMM wants them: groups by columns and blocks by rows, padded to a multiple of 4."""
    down, across = chosen(keys, "granularity", SCALINGS, "tensor")
    granularity = keys.get("granularity", "tensor")
    if granularity == "group":
        across = chosen(keys, "group_size", {"32": 32, "64": 64, "128": BLOCK}, "128")
    shape = (ceil_div(rows, down) if down else 1, ceil_div(columns, across) if across else 1)
    dtype = torch.float8_e8m0fnu if granularity.startswith("mx") else torch.float32
    padded = [ceil_div(size, 4) * 4 for size in shape]
    if chosen(keys, "scale_layout", {"plain": False, "tiled": True}, "plain"):
        # Tiled scales are flat, so that no later call takes them for plain ones.
        return dense(name, dtype, (ceil_div(rows, BLOCK) * BLOCK * padded[1],))
    if granularity == "group":
        return Described(name, dtype, shape, (1, padded[0]), True)
    return (
        Described(name, dtype, shape, (padded[1], 1), True) if down and across else dense(name, dtype, shape)
    )


def last_sizes(tensors: Tensors, name: str, count: int) -> Sequence[int]:
    shape: Sequence[int] = tensors[name].shape
    if len(shape) < count:
        raise ValueError(f"{name} has {len(shape)} dimensions, and needs at least {count}")
    return shape[-count:]


def row_count(shape: Sequence[int]) -> int:
    rows = 1
    for size in shape[:-1]:
        rows *= size
    return rows


def of_product(tensors: Tensors, keys: Keys) -> list[Described]:
    x = tensors["input" if "input" in tensors else "x"]
    shown = (tensors[name].dtype for name in ("input", "c", "bias") if name in tensors)
    dtype = chosen(keys, "dtype", WIDE, next((TYPE_NAMES[it] for it in shown if it in WIDE.values()), "bf16"))
    if "out_format" in keys or "out_scale" in tensors:
        dtype = chosen(keys, "out_format", FP8, "e4m3")
    return [dense("out", dtype, (*x.shape[:-1], last_sizes(tensors, "w", 2)[0]))]


def of_dequantize(tensors: Tensors, keys: Keys) -> list[Described]:
    return [dense("out", chosen(keys, "dtype", WIDE, "bf16"), tensors["quantized"].shape)]


def of_layer(tensors: Tensors, keys: Keys) -> list[Described]:
    names = ["out", "residual_out"] if "residual" in tensors else ["out"]
    return [dense(name, tensors["x"].dtype, tensors["x"].shape) for name in names]


def quantized_as(shape: Sequence[int], tensors: Tensors, keys: Keys, suffix: str = "") -> list[Described]:
    values = dense("quantized" + suffix, chosen(keys, "format", FP8, "e4m3"), shape)
    if "scale" in tensors or (suffix and keys.get("granularity", "tensor") == "tensor"):
        return [values]
    return [values, scales_of("scale" + suffix, row_count(shape), shape[-1], keys)]


def of_quantize(tensors: Tensors, keys: Keys) -> list[Described]:
    shape = tensors["input"].shape
    turned = (*last_sizes(tensors, "input", 1), row_count(shape))
    first, *second = chosen(
        keys, "transpose", {"none": [shape], "only": [turned], "both": [shape, turned]}, "none"
    )
    results = quantized_as(first, tensors, keys) + (
        quantized_as(turned, tensors, keys, "_t") if second else []
    )
    if keys.get("recipe") == "tensorrt-llm":
        results = [it._replace(dtype=tensors["input"].dtype) if "scale" in it.name else it for it in results]
    if chosen(keys, "record_amax", {"true": True, "false": False}, "false"):
        results.append(dense("amax", torch.float32, (1, 1)))
    return results


def of_fused(tensors: Tensors, keys: Keys) -> list[Described]:
    wide = tensors["input"]
    is_gated = "weight" not in tensors and keys.get("activation") != "relu2"
    shape = (*wide.shape[:-1], last_sizes(tensors, "input", 1)[0] // (2 if is_gated else 1))
    # As in a GEMM, these two name the scales of the weights that the result will meet.
    granularity = keys.get("granularity", "tensor")
    granularity = {"block": "group", "mx-block": "mx"}.get(granularity, granularity)
    results = quantized_as(shape, tensors, {**keys, "granularity": granularity})
    return results + ([dense("residual_out", wide.dtype, wide.shape)] if "residual" in tensors else [])
