"""Measures `fp8bench trend` on seeded histories that are drawn from recorded runs of one build.

python scripts/measure-trend.py PROGRAM REPORT... > figures.json
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HISTORIES = 100
REPORTS = 30
LONG_HISTORY = 1000
Json = dict[str, Any]


def slowed(row: Json, factor: float) -> Json:
    keys = ("time_us", "time_alone_us")
    return row | {key: {"median": row[key]["median"] * factor} for key in keys if key in row}


def trend(program: str, runs: list[Json], case: str, factor_at: Callable[[int], float]) -> tuple[Json, float]:
    """The trend of `runs`, in which our kernel is slowed on one case, and the seconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{at}.json") for at in range(len(runs))]
        for at, (path, run) in enumerate(zip(paths, runs, strict=True)):
            rows = [
                slowed(row, factor_at(at)) if (row["id"], row["kernel"]) == (case, "fp8bench") else row
                for row in run["results"]
            ]
            path.write_text(json.dumps(run | {"results": rows}))
        start = time.monotonic()
        command = [program, "trend", "--as-given", "--json", *map(str, paths)]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
        return json.loads(output), time.monotonic() - start


def beginnings(found: Json, case: str) -> set[int]:
    """Empty unless that case, and no other, is slower."""
    slower = [course for course in found["courses"] if course["verdict"] == "slower"]
    return {each["began"] for each in slower} if all(each["id"] == case for each in slower) else set()


def try_history(program: str, recorded: list[Json], seed: int) -> Json:
    chance = random.Random(seed)
    runs = chance.choices(recorded, k=REPORTS)
    case = chance.choice(recorded[0]["results"])["id"]
    first = chance.randrange(3, REPORTS - 8)
    level, _ = trend(program, runs, case, lambda _: 1)
    step, _ = trend(program, runs, case, lambda at: 1.06 if at >= first else 1)
    drift, _ = trend(program, runs, case, lambda at: 1.01 ** max(0, at - first + 1))
    misses = [abs(began - first) for began in beginnings(drift, case)]
    return {
        "level_passed": level["ruling"] == "passed",
        "step_found_at_its_report": beginnings(step, case) == {first},
        "drift_found": bool(misses),
        "drift_found_within_3_reports": bool(misses) and max(misses) <= 3,
    }


def main() -> None:
    program, *paths = sys.argv[1:]
    recorded = [json.loads(Path(path).read_text()) for path in paths]
    tries = [try_history(program, recorded, seed) for seed in range(HISTORIES)]
    long, seconds = trend(program, random.Random(0).choices(recorded, k=LONG_HISTORY), "", lambda _: 1)
    figures = {
        "histories": HISTORIES,
        "reports": REPORTS,
        **{key: sum(each[key] for each in tries) for key in tries[0]},
        "long_history": {"reports": LONG_HISTORY, "ruling": long["ruling"], "seconds": round(seconds, 2)},
        "cores": len(os.sched_getaffinity(0)),
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
