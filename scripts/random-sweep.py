#!/usr/bin/env python3
"""Prints a config of seeded random shapes and options over every operation, or the worst rows of its report.

scripts/random-sweep.py SEED > sample.json
fp8bench run sample.json -o report.json
scripts/random-sweep.py report.json
"""

import json
import math
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Sweep = dict[str, Any]
WORST = 8
LONG_US = 15


def size(dice: random.Random, least: int, most: int, multiple: int = 1) -> int:
    """Each power of two in the range is equally likely."""
    value = math.exp(dice.uniform(math.log(least), math.log(most)))
    return max(round(value / multiple), 1) * multiple


def sometimes(dice: random.Random, share: float, **keys: object) -> Sweep:
    return keys if dice.random() < share else {}


def product(dice: random.Random, most_rows: int, most_width: int, granularities: list[str]) -> Sweep:
    granularity = dice.choice(granularities)
    sweep = {
        "m": size(dice, 1, most_rows),
        "n": size(dice, 512, most_width, dice.choice([16, 128])),
        "k": size(dice, 512, most_width, 128),
        "granularity": granularity,
    }
    return sweep | sometimes(dice, 0.5 if granularity in ("tensor", "row") else 0, accumulate="fast")


def gemm(dice: random.Random) -> Sweep:
    sweep = product(dice, 8192, 16384, ["tensor", "tensor", "row", "block", "group"])
    sweep |= sometimes(dice, 0.3, dtype=dice.choice(["fp16", "fp32"]))
    sweep |= sometimes(dice, 0.2, **{dice.choice(["format", "weight_format"]): "e5m2"})
    sweep |= sometimes(dice, 0.15, add=True) | sometimes(dice, 0.2, bias=True)
    return sweep | sometimes(dice, 0.2 if sweep["granularity"] == "tensor" else 0, out_format="e4m3")


def linear(dice: random.Random) -> Sweep:
    return product(dice, 8192, 16384, ["tensor", "row", "block"])


def batched_gemm(dice: random.Random) -> Sweep:
    return product(dice, 512, 2048, ["tensor", "block"]) | {"batch": size(dice, 2, 64)}


def grouped_gemm(dice: random.Random) -> Sweep:
    experts = size(dice, 8, 128, 8)
    return product(dice, 4096, 4096, ["row", "block"]) | {"experts": experts, "top_k": dice.choice([2, 4, 8])}


def mlp(dice: random.Random) -> Sweep:
    sweep = product(dice, 4096, 8192, ["tensor", "row", "block"])
    return sweep | {"n": -(-sweep["n"] // 128) * 128}


def moe(dice: random.Random) -> Sweep:
    return grouped_gemm(dice) | {"n": size(dice, 128, 2048, 128)}


def tensor(dice: random.Random, granularities: list[str]) -> Sweep:
    sweep = {
        "m": size(dice, 16, 32768),
        "k": size(dice, 512, 16384, 128),
        "granularity": dice.choice(granularities),
    }
    return (
        sweep
        | sometimes(dice, 0.2, dtype=dice.choice(["fp16", "fp32"]))
        | sometimes(dice, 0.2, format="e5m2")
    )


def dequantize(dice: random.Random) -> Sweep:
    return tensor(dice, ["tensor", "row", "column", "group", "block", "mx"])


def quantize(dice: random.Random) -> Sweep:
    sweep = dequantize(dice)
    share = 0 if sweep["granularity"] == "column" else 0.4
    return sweep | sometimes(dice, share, transpose=dice.choice(["only", "both"]))


def fused(dice: random.Random) -> Sweep:
    return tensor(dice, ["tensor", "row", "group", "mx"])


OPERATIONS: dict[str, tuple[Callable[[random.Random], Sweep], int]] = {
    "gemm": (gemm, 60),
    "linear": (linear, 6),
    "batched_gemm": (batched_gemm, 5),
    "grouped_gemm": (grouped_gemm, 5),
    "mlp": (mlp, 4),
    "moe": (moe, 4),
    "quantize": (quantize, 24),
    "dequantize": (dequantize, 6),
    "swiglu_quantize": (fused, 6),
    "rmsnorm_quantize": (fused, 6),
}


def config(seed: int) -> Sweep:
    dice = random.Random(seed)
    sweeps = []
    for op, (draw, count) in OPERATIONS.items():
        # For experts, cuBLASLt is only a loop of GEMMs, so the roofline is their measure.
        alone = {"kernels": ["fp8bench"]} if op in ("grouped_gemm", "moe") else {}
        sweeps += [{"op": op} | draw(dice) | alone for _ in range(count)]
    return {"name": f"random-{seed}", "timing": {"steady": False}, "sweeps": sweeps}


def share_alone(row: Sweep) -> float:
    """A report's `roofline_share` is that of the chained time."""
    return float(row.get("roofline_share", 1) * row["time_us"]["median"] / row["time_alone_us"]["median"])


def print_worst(report: Sweep) -> None:
    ours = [row for row in report["results"] if row["kernel"] == "fp8bench" and "time_alone_us" in row]
    raced = sorted((row for row in ours if "speedup_alone" in row), key=lambda row: row["speedup_alone"])
    print(f"Of {len(raced)} cases beside cuBLASLt, the least speedups alone:")
    for row in raced[:WORST]:
        print(f"  {row['speedup_alone']:.2f}  {row['time_alone_us']['median']:8.1f} us  {row['id']}")
    # A short launch is mostly latency, which no roofline counts.
    others = [row for row in ours if "speedup_alone" not in row and row["time_alone_us"]["median"] > LONG_US]
    print(f"Of {len(others)} other cases over {LONG_US} us, the least shares of the roofline alone:")
    for row in sorted(others, key=share_alone)[:WORST]:
        print(f"  {share_alone(row):.2f}  {row['time_alone_us']['median']:8.1f} us  {row['id']}")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    if sys.argv[1].isdigit():
        print(json.dumps(config(int(sys.argv[1]))))
    else:
        print_worst(json.loads(Path(sys.argv[1]).read_text()))
