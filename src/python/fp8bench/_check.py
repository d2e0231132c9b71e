"""`check` and `assert_correct`."""

from __future__ import annotations

import contextlib
import re
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ._arrays import dense
from ._library import as_text, call

# The library has one pool of GPU memory and one Python handler for the process, so calls take turns.
one_at_a_time = threading.RLock()


@dataclass(frozen=True)
class Verdict:
    """What `check` found. It is true only for a pass."""

    status: Literal["pass", "fail", "undecided"]
    match: str | None
    """`exact`, `rounding`, `bounded` or `none`."""
    arithmetic: str | None
    """The order of sums, or the recipe, that the result was held to."""
    error: float | None
    """The kernel's relative L2 error."""
    cause: str | None
    """The known fault that reproduces a wrong result."""
    reason: str
    """Why it is no pass."""
    notes: list[str]
    case: str
    """The id of the case that the tensors were read as."""
    row: dict[str, Any] = field(repr=False)
    """All of it, as `fp8bench check --json` prints it."""

    def __bool__(self) -> bool:
        return self.status == "pass"


def check(*, claims: Mapping[str, object] | None = None, **named: object) -> Verdict:
    """Judges every element of a result.

    The keywords are the operation's tensors, such as `x` and `out`, and the kernel's claims, such as
    `accumulate="precise"`. None stands for neither. `claims` holds further claims, which `scale` needs since
    it is also a tensor's name. Raises ValueError if the tensors make up no operation, or a claim is unfit.
    """
    if not isinstance(claims, (Mapping, type(None))):
        raise ValueError(f"claims must be a dict, not a {type(claims).__name__}")
    arrays = {name: array for name, value in named.items() if (array := dense(name, value)) is not None}
    if "quantized" in arrays and "scale" not in arrays and named.get("scale") is not None:
        raise ValueError('scale must be a tensor; the claim of that name goes in claims={"scale": ...}')
    texts = {
        name: as_text(value) for name, value in named.items() if name not in arrays and value is not None
    }
    for name, value in (claims or {}).items():
        if name in texts:
            raise ValueError(f"{name} is claimed twice")
        if value is not None:
            texts[name] = as_text(value)
    gpus = sorted({array.gpu for array in arrays.values() if array.gpu is not None})
    if len(gpus) > 1:
        raise ValueError(f"the tensors lie on the GPUs {gpus}, and must be on one")
    tensors = {name: array.description() for name, array in arrays.items()}
    with one_at_a_time, sys.modules["torch"].cuda.device(gpus[0]) if gpus else contextlib.nullcontext():
        row = call("check", tensors=tensors, claims=texts, gpu=gpus[0] if gpus else None)
    accuracy = row.get("accuracy", {})
    return Verdict(
        status="undecided" if row["status"] == "error" else row["status"],
        match=accuracy.get("match"),
        arithmetic=accuracy.get("arithmetic"),
        error=accuracy.get("kernel_error"),
        cause=accuracy.get("cause"),
        reason=row["reason"],
        notes=row.get("notes", []),
        case=row["id"],
        row=row,
    )


def assert_correct(*, claims: Mapping[str, object] | None = None, **named: object) -> Verdict:
    """As `check`, but raises AssertionError with the reason unless the result passes."""
    __tracebackhide__ = True  # pytest shows the caller's line
    verdict = check(claims=claims, **named)
    if verdict:
        return verdict
    lines = [f"{verdict.case}: {verdict.reason}"]
    if verdict.cause:
        lines.append(f"cause: {verdict.cause}")
    if flag := re.search(r"--([a-z-]+)", verdict.reason):
        key = flag[1].replace("-", "_")
        place = f'claims={{"{key}": ...}}' if key == "scale" else f"the keyword {key}"
        lines.append(f"In Python, {flag[0]} is {place}.")
    raise AssertionError("\n".join(lines + verdict.notes))
