"""The `fp8bench` command, inside this interpreter, so that its forked workers can call Python plug-ins."""

from __future__ import annotations

import ctypes
import gc
import os
import signal
import sys
from typing import NoReturn

from ._library import LIBRARY_FILE, library
from ._requests import Requests


class CommandRequests(Requests):
    def import_pytorch(self) -> None:
        # None of its many objects is garbage, and a worker that looked at them would copy their pages.
        gc.disable()
        super().import_pytorch()
        gc.freeze()
        gc.enable()


def main(program: str | None = None) -> NoReturn:
    """`program` is the one that has handed its command over to this interpreter."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the program catches signals itself
    sys.stdout = sys.stderr  # standard output is the report's
    words = [os.fsencode(word) for word in (program or LIBRARY_FILE, *sys.argv[1:])]
    del sys.argv[1:]  # a plug-in that parses arguments must not find ours
    requests = CommandRequests({})
    argv = (ctypes.c_char_p * (len(words) + 1))(*words)
    code = library.fp8bench_main(len(words), argv, requests.handler, program is not None)
    # Plug-ins ran in the workers, so all that is left to end is PyTorch, which would take most of a second.
    sys.stderr.flush()
    ctypes.CDLL(None).fflush(None)
    os._exit(code)
