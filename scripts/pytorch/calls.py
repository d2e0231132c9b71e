"""Times what an eager call of each operator costs the host, and prints JSON.

python scripts/pytorch/calls.py
"""

from __future__ import annotations

import itertools
import statistics
import time
from collections.abc import Callable

import torch
from contenders import print_report
from fp8bench import nn, ops
from torch import Tensor

CALLS, ROUNDS = 100, 15  # so few calls never fill the stream's queue
N = K = 4096
EXPERTS = 16


def microseconds(call: Callable[[], object], calls: int) -> float:
    torch.cuda.synchronize()
    began = time.perf_counter()
    for _ in range(calls):
        call()
    return round((time.perf_counter() - began) / calls * 1e6, 1)


def wide(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def weights(n: int, k: int, count: int = 0) -> list[Tensor]:
    pair = ops.quantize(wide(n, k), granularity="block")
    return [torch.stack([each] * count) if count else each for each in pair]


def calls_for(m: int) -> dict[str, Callable[[], object]]:
    input, norm, layer = (
        wide(m, K),
        wide(K),
        torch.nn.Sequential(torch.nn.Linear(K, N, bias=False).cuda().bfloat16()),
    )
    x, x_scale = ops.quantize(input, granularity="group")
    (w, w_scale), (ws, w_scales) = weights(N, K), weights(N, K, EXPERTS)
    xs, x_scales = torch.stack([x] * EXPERTS), torch.stack([x_scale.t()] * EXPERTS).mT
    offsets = torch.arange(1, EXPERTS + 1, dtype=torch.int32, device="cuda") * (m // EXPERTS)
    of_mlp, of_moe = ([*weights(1024, K, count), *weights(K, 512, count)] for count in (0, EXPERTS))
    shares, ids = wide(m, EXPERTS).float().topk(4)
    ids, wide_w, turned_w, turned_scale = ids.int(), layer[0].weight, w.t(), w_scale.t()
    nn.convert(layer)
    converted = layer[0]
    # More than the library keeps bindings for.
    scales = itertools.cycle(torch.stack([w_scale] * 5000).unbind())
    return {
        "gemm": lambda: ops.gemm(x, w, x_scale, w_scale),
        "linear": lambda: ops.linear(input, w, w_scale),
        "gemm, on new pointers": lambda: ops.gemm(x, w, x_scale, next(scales)),
        "linear, on new pointers": lambda: ops.linear(input, w, next(scales)),
        "quantize": lambda: ops.quantize(input, granularity="group"),
        "dequantize": lambda: ops.dequantize(x, x_scale),
        "swiglu_quantize": lambda: ops.swiglu_quantize(input, granularity="block"),
        "rmsnorm_quantize": lambda: ops.rmsnorm_quantize(input, norm, granularity="block"),
        "grouped_gemm": lambda: ops.grouped_gemm(x, ws, x_scale, w_scales, offsets=offsets),
        "batched_gemm": lambda: ops.batched_gemm(xs, ws, x_scales, w_scales),
        "mlp": lambda: ops.mlp(input, norm, *of_mlp),
        "moe": lambda: ops.moe(input, ids, shares, *of_moe),
        "nn.Linear": lambda: converted(input),
        "torch._scaled_mm": lambda: torch._scaled_mm(
            x, turned_w, x_scale, turned_scale, out_dtype=input.dtype
        ),
        "torch.nn.functional.linear": lambda: torch.nn.functional.linear(input, wide_w),
    }


if __name__ == "__main__":
    with torch.no_grad():
        print_report(
            [
                {
                    "call": name,
                    "tokens": m,
                    "first_us": microseconds(call, 1),
                    "host_us": statistics.median(microseconds(call, CALLS) for _ in range(ROUNDS)),
                }
                for m in (16, 2048)
                for name, call in calls_for(m).items()
            ]
        )
