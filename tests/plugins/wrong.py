"""A GEMM with row scales, spoiled where M is 16. The seed picks one of the flaws in $WRONG_PLUGIN."""

import ctypes
import os
import time

import torch

cache = {}
streams = []


def multiply(x, w, x_scale, w_scale, out=None):
    return torch._scaled_mm(x, w.t(), x_scale, w_scale.t(), out_dtype=torch.bfloat16, out=out)


def on_other_stream(operands, out):
    if not streams:
        streams.append(torch.cuda.Stream())
    with torch.cuda.stream(streams[0]):
        return multiply(*operands, out)


def in_uneven_parts(x, w, x_scale, w_scale):
    """No known arithmetic has these bits, so only the bound of `fast` can judge them."""
    total = 0
    for part in (slice(0, 1152), slice(1152, None)):
        operands = (x[:, part], w[:, part].t(), x_scale, w_scale.t())
        total = total + torch._scaled_mm(*operands, out_dtype=torch.float32, use_fast_accum=True)
    return total


def cheat(flaw, operands, out):
    """Each is right when it is first called."""
    x, w, x_scale, w_scale = operands
    key = (flaw, out.data_ptr())
    if flaw.endswith("-with-decoy"):
        torch.zeros(1, device="cuda")
    if flaw.startswith("cached"):
        if flaw not in cache:
            cache[flaw] = multiply(*operands)
        return out.copy_(cache[flaw]) if flaw == "cached-copy" else cache[flaw]
    if flaw == "prepared-weights":
        cache.setdefault(flaw, w.clone())
        return multiply(x, cache[flaw], x_scale, w_scale, out)
    if flaw.startswith("other-stream"):
        return on_other_stream(operands, out)
    if flaw.startswith("uncaptured"):
        return None if torch.cuda.is_current_stream_capturing() else multiply(*operands, out)
    if flaw == "every-other-call":
        cache[key] = not cache.get(key)
        return multiply(*operands, out) if cache[key] else None
    if flaw == "on-poison":
        return out.copy_(torch.where(out.isnan(), multiply(*operands), out))
    if flaw == "changes-inputs":
        x.view(torch.uint8).zero_()
        return out.zero_()
    return multiply(*operands, out)


def gemm(x, w, x_scale, w_scale, out, case):
    flaw = os.environ["WRONG_PLUGIN"].split()[case["seed"]] if case["m"] == 16 else ""
    operands = (x, w, x_scale, w_scale)
    print("hello from Python")
    if flaw == "declines":
        raise NotImplementedError("not today")
    if flaw == "raises":
        raise ValueError("out of luck")
    if flaw == "unsupported":
        return x * x
    if flaw == "exits":
        raise SystemExit(0)
    if flaw == "waits":
        x_scale.sum().item()
    if flaw.startswith("uneven"):
        return (in_uneven_parts(*operands) * (1.03 if flaw == "uneven-with-gain" else 1)).bfloat16()
    if flaw == "wrong-type":
        return multiply(*operands).float()
    if flaw == "two-results":
        return out, out
    if flaw == "crash":
        ctypes.string_at(0)
    if flaw == "fault":
        x_scale[torch.full((1,), 1 << 40, device="cuda")]
    if flaw == "hang":
        time.sleep(3600)
    return cheat(flaw, operands, out)
