"""Runs fp8bench inside this interpreter, so that its workers, which are forks, can call Python plug-ins.

`fp8bench run --plugin FILE.py` starts it, as: python fp8bench_host.py PROGRAM ARGUMENT...
"""

from __future__ import annotations

import ctypes
import itertools
import json
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fp8bench_errors import PluginError, answer_for, summary
from fp8bench_load import load, parameters_of, variant_of

if TYPE_CHECKING:
    from fp8bench_launch import OpenFunction

CANNOT_RUN = 3


class Requests:
    """Has a method for each request of a worker."""

    def __init__(self) -> None:
        self._handles = itertools.count()
        self._open: dict[int, OpenFunction] = {}
        self._answer = ctypes.create_string_buffer(0)
        self._why_no_torch = ""
        # Before any fork, so that it is done once, and so that every worker finds the same cuBLASLt.
        try:
            import torch  # noqa: F401
        except Exception as error:
            self._why_no_torch = summary(error)

    def handle(self, text: bytes) -> int:
        """Returns the address of the answer."""
        try:
            request = json.loads(text)
            answer = {"value": getattr(self, request.pop("do"))(**request)}
        except BaseException as error:  # a plug-in's sys.exit() too
            answer = answer_for(error)
        self._answer = ctypes.create_string_buffer(
            json.dumps(answer, ensure_ascii=False).encode(errors="replace")
        )
        return ctypes.addressof(self._answer)

    def inspect(self, path: str, ops: list[str]) -> dict[str, Any]:
        if self._why_no_torch:
            raise PluginError(
                f"{sys.executable} cannot import PyTorch ({self._why_no_torch}); "
                "activate the environment that has it, or name its interpreter with --python"
            )
        module = load(path_from(path))
        functions = {op: parameters_of(op, vars(module)[op]) for op in ops if op in vars(module)}
        return {"variant": variant_of(module), "functions": functions}

    def open(self, path: str, op: str, device: int, **call: Any) -> int:
        from fp8bench_launch import OpenFunction, use_device

        use_device(device)
        handle = next(self._handles)
        self._open[handle] = OpenFunction(load(path_from(path)), op, **call)
        return handle

    def launch(self, handle: int, addresses: dict[str, int], stream: int) -> None:
        self._open[handle].launch(addresses, stream)

    def collect(self, handle: int, addresses: dict[str, int], stream: int) -> None:
        self._open[handle].collect(addresses, stream)

    def close(self, handle: int) -> None:
        self._open.pop(handle).close()


def path_from(digits: str) -> Path:
    return Path(os.fsdecode(bytes.fromhex(digits)))


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the program catches signals itself
    sys.stdout = sys.stderr  # standard output is the report's
    words = [os.fsencode(word) for word in sys.argv[1:]]
    del sys.argv[1:]  # a plug-in that parses arguments must not find ours
    handler = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(Requests().handle)
    try:
        program = ctypes.CDLL(str(Path(__file__).with_name("libfp8bench_hosted.so")))
    except OSError as error:
        print(f"fp8bench: {sys.executable} cannot load the program: {error}", file=sys.stderr)
        return CANNOT_RUN
    return int(program.fp8bench_main(len(words), (ctypes.c_char_p * (len(words) + 1))(*words), handler))


if __name__ == "__main__":
    sys.exit(main())
