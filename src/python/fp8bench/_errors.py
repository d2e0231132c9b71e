"""Turns what a plug-in raises into the reason of a row."""

from __future__ import annotations

import dis
import traceback
from pathlib import Path

LONGEST_LINE = 400

# A reason names the last line that ran in one of these.
plugin_files: set[str] = set()


class PluginError(Exception):
    """A fault of a plug-in that its message explains in full."""


class Declined(Exception):
    """The row is a skip, with this reason."""


def is_a_refusal(error: NotImplementedError) -> bool:
    """Whether a `raise` statement raised it. PyTorch's C++ raises the same for an unsupported type."""
    trace = error.__traceback__
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    return trace is not None and trace.tb_frame.f_code.co_code[trace.tb_lasti] == dis.opmap["RAISE_VARARGS"]


def summary(error: BaseException) -> str:
    """Its first line, where most exceptions give the cause, and its last ones, where compilers do."""
    text = "".join(traceback.format_exception_only(type(error), error))
    lines = [line.strip()[:LONGEST_LINE] for line in text.splitlines() if line.strip(" ^~")]
    return " | ".join(lines if len(lines) <= 4 else [lines[0], "...", *lines[-2:]])


def answer_for(error: BaseException) -> dict[str, str]:
    if isinstance(error, Declined):
        return {"declined": str(error) or "it declined"}
    if isinstance(error, PluginError):
        return {"error": str(error)}
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename in plugin_files]
    if not own:
        return {"error": summary(error)}
    traceback.print_exception(
        type(error), error, error.__traceback__, limit=frames.index(own[0]) - len(frames)
    )
    return {"error": f"{Path(own[-1].filename).name}, line {own[-1].lineno}: {summary(error)}"}
