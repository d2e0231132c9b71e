#!/usr/bin/env python3
"""Profiles our kernels with Nsight Compute, and prints a line of CSV for each checked launch.

    scripts/measure-profile.py PROGRAM [--flush] RUN_ARGUMENT...

With --flush, the caches are emptied before each kernel. The card's clocks are left alone.
"""

import csv
import re
import subprocess
import sys
import tempfile

METRICS = {
    "ns": "gpu__time_duration.sum",
    "clock_hz": "gpc__cycles_elapsed.avg.per_second",
    "tensor_core_percent": "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active",
    "l2_percent": "lts__throughput.avg.pct_of_peak_sustained_elapsed",
    "memory_percent": "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
    "bytes_read": "dram__bytes_read.sum",
    "bytes_written": "dram__bytes_write.sum",
}


def launches(program: str, arguments: list[str], flush: bool) -> list[dict[str, str]]:
    contenders = [] if "--kernels" in arguments else ["--kernels", "fp8bench"]
    with tempfile.NamedTemporaryFile("r") as log:
        profiler = ["ncu", "--target-processes=all", "--clock-control=none", f"--log-file={log.name}"]
        profiler += [
            f"--cache-control={'all' if flush else 'none'}",
            f"--metrics={','.join(METRICS.values())}",
        ]
        profiler += [
            "--nvtx",
            "--nvtx-include=regex:fp8bench.*/",
            "--csv",
            "--page=raw",
            "--print-units=base",
        ]
        command = [program, "run", *arguments, *contenders, "--once", "--case-timeout=1h"]
        subprocess.run(profiler + command, stdout=subprocess.DEVNULL, check=True)
        rows = csv.DictReader(line for line in log if line.startswith('"'))
        return [row for row in rows if row["ID"]]  # the first one has the units


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    program, *arguments = sys.argv[1:]
    flush = arguments[0] == "--flush"
    version = subprocess.run(
        [program, "--version"], capture_output=True, text=True, check=True
    ).stdout.strip()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["case", "contender", "kernel", "grid", *METRICS, "flushed", "program"])
    for launch in launches(program, arguments[flush:], flush):
        ranges = next(text for title, text in launch.items() if "Push/Pop_Range" in title)
        case, contender = re.findall(r"<default domain>:(.*?)(?::none){6}", ranges)[-2:]
        kernel = (
            re.sub(r"[(<].*", "", launch["Kernel Name"].replace("<unnamed>", "")).split("::")[-1].split()[-1]
        )
        figures = [launch[metric].replace(",", "") for metric in METRICS.values()]
        writer.writerow([case, contender, kernel, launch["Grid Size"], *figures, flush, version])


if __name__ == "__main__":
    main()
