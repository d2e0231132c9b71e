"""The C++ library, which does all the work. entry.cpp is the other side."""

from __future__ import annotations

import builtins
import ctypes
import json
import os
import sys
from pathlib import Path
from typing import Any

LIBRARY_FILE = Path(__file__).resolve().with_name("libfp8bench_hosted.so")

library = ctypes.CDLL(str(LIBRARY_FILE))
library.fp8bench_main.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_bool]
library.fp8bench_call.argtypes = [ctypes.c_char_p, ctypes.c_void_p]
library.fp8bench_call.restype = ctypes.c_char_p


def call(action: str, handler: object = None, **request: object) -> Any:
    answer = json.loads(library.fp8bench_call(json.dumps({"do": action, **request}).encode(), handler))
    if "raise" in answer:
        raise getattr(builtins, answer["raise"])(answer["message"])
    return answer["value"]


def digits_of(text: str | os.PathLike[str]) -> str:
    """A path need not be UTF-8, so it travels as hexadecimal digits."""
    if b"\0" in os.fsencode(text):
        raise ValueError(f"{text!r} has a null character")
    return os.fsencode(text).hex()


def path_from(digits: str) -> Path:
    return Path(os.fsdecode(bytes.fromhex(digits)))


def as_text(value: object) -> str:
    """A key's or a claim's value, as its flag would have it."""
    if isinstance(value, dict):
        return ",".join(f"{name}={each}" for name, each in value.items())
    return ",".join(map(str, value)) if isinstance(value, (list, tuple, set)) else str(value)


# nvidia-cublas has its library in the first of these folders, and in the second up to CUDA 12.
_folders = [
    Path(each, "nvidia", part, "lib")
    for each in sys.path
    if os.path.isabs(each)
    for part in ("cu13", "cublas")
]
version: str = call(
    "locate", library=digits_of(LIBRARY_FILE), cublaslt_folders=list(map(digits_of, _folders))
)
