"""The `fp8bench` command, inside this interpreter, so that its forked workers can call Python plug-ins."""

from __future__ import annotations

import ctypes
import os
import signal
import sys

from ._library import LIBRARY_FILE, library
from ._requests import Requests


def main(program: str | None = None) -> int:
    """`program` is the one that has handed its command over to this interpreter."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the program catches signals itself
    sys.stdout = sys.stderr  # standard output is the report's
    words = [os.fsencode(word) for word in (program or LIBRARY_FILE, *sys.argv[1:])]
    del sys.argv[1:]  # a plug-in that parses arguments must not find ours
    requests = Requests({})
    argv = (ctypes.c_char_p * (len(words) + 1))(*words)
    return int(library.fp8bench_main(len(words), argv, requests.handler, program is not None))
