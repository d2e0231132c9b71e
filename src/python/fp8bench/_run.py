"""`run`. The sweep has a thread of its own, so that the caller's can show progress and take Ctrl-C."""

from __future__ import annotations

import json
import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from typing import Any

from ._check import one_at_a_time
from ._library import as_text, call, digits_of, library
from ._report import Report
from ._requests import Requests

POLL_S = 0.1


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a sweep. `report` has the cases that were finished."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return "the finished cases are in this exception's `report`"


class GpuLost(RuntimeError):
    """A kernel faulted, and so this process cannot use the GPU again. `report` has the rows up to there."""

    def __init__(self, reason: str, report: Report) -> None:
        super().__init__(reason, report)  # pickle makes it again from these
        self.report = report

    def __str__(self) -> str:
        advice = "Restart Python. Under `fp8bench run --plugin FILE.py`, a fault costs only its row."
        return f"{self.args[0]}\n{advice}"


def run(
    config: str | os.PathLike[str] | dict[str, Any] | None = None,
    *,
    contenders: Mapping[str, object] | None = None,
    progress: Callable[[str], object] | None = None,
    **keys: object,
) -> Report:
    """Checks and times every case of a sweep, in this process.

    `config` is a file, the name of a shipped config, or a dict. The other keywords are the flags of
    `fp8bench run`, such as `m=[16, 4096]` or `baseline="main.json"`. Each of `contenders` is a plug-in's
    function, or a module or object that has such functions. `progress` gets each new line of progress, in
    place of the terminal or the notebook.

    A wrong kernel only fails its row, so test `report.passed`. Raises ValueError for bad input.
    """
    contenders = {} if contenders is None else contenders
    if not isinstance(contenders, Mapping) or not all(isinstance(name, str) and name for name in contenders):
        raise ValueError('contenders must be a dict from names to functions, as in {"mine": my_gemm}')
    words = [word for name, value in keys.items() for word in flags_for(name, value)]
    if isinstance(config, (str, os.PathLike)):
        words += ["--", os.fspath(config)]
    elif config is not None and not isinstance(config, dict):
        raise ValueError(f"config must be a path, a name or a dict, not a {type(config).__name__}")
    request = {
        "words": [digits_of(word) for word in words],
        "config": as_json(config) if isinstance(config, dict) else None,
        "contenders": list(contenders),
        "command": call_text(config, contenders, keys),
    }
    if threading.current_thread().name == __name__:
        raise ValueError("a contender cannot start a sweep of its own")
    requests = Requests(contenders)
    answer: Future[Any] = Future()
    threading.Thread(target=sweep, args=(request, requests, answer), name=__name__, daemon=True).start()
    was_interrupted = watch(requests, answer, progress)
    found = answer.result()
    report = Report(found["report"], found["exit_code"])
    if was_interrupted:
        raise Interrupted(report)
    if found["loss"]:
        raise GpuLost(found["loss"], report)
    return report


def call_text(config: object, contenders: Mapping[str, object], keys: Mapping[str, object]) -> str:
    """For the report, which shows how it was made."""
    arguments = [] if config is None else [repr(config)]
    arguments += [f"{name}={value!r}" for name, value in keys.items()]
    if contenders:
        named = (f"{name!r}: {getattr(each, '__name__', '...')}" for name, each in contenders.items())
        arguments.append(f"contenders={{{', '.join(named)}}}")
    return f"fp8bench.run({', '.join(arguments)})"


def as_json(value: object) -> str:
    def plain(other: Any) -> object:
        if isinstance(other, (range, set)):
            return list(other)
        return other.tolist() if hasattr(other, "tolist") else str(other)

    return json.dumps(value, default=plain)


def flags_for(name: str, value: object) -> Iterator[str]:
    """A list repeats the flag, unless it is of numbers, which may be one shape."""
    if value is None:
        return
    if isinstance(value, (str, os.PathLike)):
        yield f"--{name}={os.fspath(value)}"
    elif isinstance(plain := json.loads(as_json(value)), list) and plain and isinstance(plain[0], str):
        yield from (f"--{name}={each}" for each in plain)
    else:
        yield f"--{name}={as_json(plain) if isinstance(plain, (list, dict)) else as_text(plain)}"


def sweep(request: dict[str, Any], requests: Requests, answer: Future[Any]) -> None:
    try:
        with one_at_a_time, requests:
            found = call("run", requests.handler, **request)
        answer.set_result(found)
    except BaseException as error:
        answer.set_exception(error)


def watch(requests: Requests, answer: Future[Any], progress: Callable[[str], object] | None) -> bool:
    """Returns whether Ctrl-C came. A second one stops the waiting, for a kernel that never returns."""
    has_line = progress is None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    shown = ""
    try:
        while not wait([answer], POLL_S).done:
            if requests.progress != shown:
                last, shown = shown, requests.progress
                if has_line:
                    draw(shown, last)
                elif progress is not None:
                    progress(shown)
        return False
    except KeyboardInterrupt:
        return True
    finally:
        while not answer.done():
            library.fp8bench_stop()
            wait([answer], POLL_S)
        if has_line and shown:
            draw("", shown)


def draw(line: str, last: str) -> None:
    # A line that wrapped could not be drawn over.
    width = shutil.get_terminal_size().columns - 1 if sys.stderr.isatty() else None
    print("\r" + line.ljust(len(last))[:width], end="" if line else "\r", file=sys.stderr, flush=True)
