"""A GEMM with row scales, of whose variants one is fastest and most are broken."""

import time

import torch
import triton
import triton.language as tl

VARIANTS = {
    name: {"name": name}
    for name in [
        "slow",
        "uncompilable",
        "faults",
        "fast",
        "wrong",
        "declines",
        "hangs",
        "returns",
        "returns-zeros",
    ]
}


@triton.jit
def uncompilable(out):
    tl.store(out + tl.arange(0, 3), 0.0)


def gemm(x, w, x_scale, w_scale, out, variant):
    name = variant["name"]
    if name == "uncompilable":
        uncompilable[(1,)](out)
    if name == "faults":
        x_scale[torch.full((1,), 1 << 40, device="cuda")]
    if name == "declines":
        raise NotImplementedError("not this shape")
    if name == "hangs":
        time.sleep(3600)
    for _ in range(1 if name == "fast" else 4):
        torch._scaled_mm(x, w.t(), x_scale, w_scale.t(), out_dtype=torch.bfloat16, out=out)
    if name == "wrong":
        out[3, 5] += 8
    if name.startswith("returns"):
        return out * (name == "returns")
    return out
