"""Brings what `prepare` made of new weights into the memory that a captured graph reads."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import torch

from ._errors import PluginError


def parts_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, (tuple, list)):
        return dict(enumerate(value))
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return getattr(value, "__dict__", None)


def renew(kept: Any, new: Any, place: str = "prepared", seen: frozenset[int] = frozenset()) -> None:
    """Copies each tensor of `new` into its counterpart in `kept`. All else must be as it was."""
    if kept is new or id(kept) in seen:
        return
    if type(kept) is not type(new):
        raise changed(place, f"a {type(kept).__name__}", f"a {type(new).__name__}")
    if isinstance(kept, torch.Tensor):
        renew_tensor(kept, new, place)
    elif isinstance(kept, (int, float, str)):
        if kept != new:
            raise changed(place, repr(kept), repr(new))
    elif (parts := parts_of(kept)) is not None and (new_parts := parts_of(new)) is not None:
        if parts.keys() != new_parts.keys():
            raise changed(place, f"of {len(parts)} parts", f"of {len(new_parts)} other ones")
        for key, part in parts.items():
            renew(part, new_parts[key], f"{place}[{key!r}]", seen | {id(kept)})


def renew_tensor(kept: torch.Tensor, new: torch.Tensor, place: str) -> None:
    if (kept.dtype, kept.shape) != (new.dtype, new.shape):
        raise changed(place, f"{kept.dtype} {list(kept.shape)}", f"{new.dtype} {list(new.shape)}")
    if kept.data_ptr() == new.data_ptr():  # a view of our own buffer
        return
    with torch.inference_mode():
        if placing_of(kept) == placing_of(new):  # a kernel may read the padding around a view
            kept.untyped_storage().copy_(new.untyped_storage())
        else:
            kept.copy_(new)


def placing_of(tensor: torch.Tensor) -> tuple[object, ...]:
    return tensor.storage_offset(), tensor.stride(), tensor.untyped_storage().nbytes()


def changed(place: str, was: str, now: str) -> PluginError:
    return PluginError(
        f"`{place}` was {was}, and for other weights it is {now}. A captured graph cannot follow that, so "
        "prepare() must keep whatever depends on the weights' values in tensors of a fixed shape"
    )
