"""Times `fp8bench.check`, and two whole commands with Triton plug-ins, on this machine's GPU.

python scripts/measure-python.py DIRECTORY

It needs the package to be installed. DIRECTORY gets times.json, and the commands' own reports.
"""

import argparse
import functools
import itertools
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import fp8bench
import torch

EXAMPLES = Path(__file__).resolve().parents[1] / "examples" / "python"
GEMM = ["--n=4096", "--k=7168", "--granularity=block", f"--plugin={EXAMPLES / 'triton_tuning.py'}"]
LAYERS = {
    "name": "four expert layers",
    "op": "moe",
    "m": [64, 4096],
    "granularity": "block",
    "top_k": 8,
    "sweeps": [{"experts": 256, "n": 256, "k": 7168}, {"experts": 128, "n": 768, "k": 2048}],
}


def seconds(work: Callable[[], object], calls: int) -> list[float]:
    times = []
    for _ in range(calls):
        began = time.perf_counter()
        work()
        times.append(round(time.perf_counter() - began, 4))
    return times


def time_checks() -> Iterator[tuple[str, list[float]]]:
    """Of a GEMM whose bits are known, of one in fp32, which is only bounded, and of a wrong one."""
    w = torch.randn(4096, 7168, device="cuda").to(torch.float8_e4m3fn)
    w_scale = torch.rand(32, 56, device="cuda")
    wide_w = w.float() * w_scale.repeat_interleave(128, 0).repeat_interleave(128, 1)
    for m in 16, 4096:
        x, x_scale = torch.randn(m, 7168, device="cuda").to(w.dtype), torch.rand(56, m, device="cuda").t()
        exact = torch._scaled_mm(x, w.t(), x_scale, w_scale.t(), out_dtype=torch.bfloat16)
        bounded = ((x.float() * x_scale.repeat_interleave(128, 1)) @ wide_w.t()).bfloat16()
        for name, out in ("_scaled_mm", exact), ("fp32", bounded), ("10% too large", exact * 1.1):
            check = functools.partial(fp8bench.check, x=x, w=w, x_scale=x_scale, w_scale=w_scale, out=out)
            first = check()
            yield f"check {m}x4096x7168, {name}: {first.status}, {first.match}", seconds(check, 3)


def time_commands(folder: Path, calls: int) -> Iterator[tuple[str, list[float]]]:
    """The first call of each may also compile, and search for cuBLASLt's best algorithm."""

    def timed(*words: str) -> list[float]:
        command = [sys.executable, *words]
        config = json.dumps(LAYERS).encode()
        return seconds(
            lambda: subprocess.run(command, input=config, stdout=subprocess.DEVNULL, check=True), calls
        )

    races = {
        "variants-16": ["--m=16", *GEMM],
        "variants-4096": ["--m=4096", *GEMM],
        "layers": ["/dev/stdin", f"--plugin={EXAMPLES / 'triton_moe.py'}"],
    }
    yield "import torch", timed("-c", "import os, torch; os._exit(0)")
    for name, flags in races.items():
        yield name, timed("-m", "fp8bench", "run", *flags, "--steady=false", f"--output={folder / name}.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--calls", type=int, default=3, help="of each command")
    flags = parser.parse_args()
    flags.directory.mkdir(parents=True, exist_ok=True)
    times = {}
    for name, each in itertools.chain(time_commands(flags.directory, flags.calls), time_checks()):
        print(name, each, flush=True)
        times[name] = each
    report = json.loads((flags.directory / "layers.json").read_text())
    found = {"tool": report["tool"], "device": report["device"], "torch": torch.__version__, "seconds": times}
    (flags.directory / "times.json").write_text(json.dumps(found, indent=2) + "\n")


if __name__ == "__main__":
    main()
