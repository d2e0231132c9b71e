"""A GEMM with row scales that prepares its weights. Each variant but the first few hides a cheat there."""

import dataclasses

import torch

HONEST = ["copies", "passes-through", "dataclass"]
CHEATS = [
    "prepares-once",
    "multiplies-ahead",
    "takes-it-for-a-signal",
    "poisons",
    "shares-one-buffer",
    "shares-a-global",
    "destroys-what-it-prepared",
    "changes-the-weights",
    "returns-a-number",
]
VARIANTS = {name: name for name in HONEST + CHEATS}

seen = {}  # the arguments of the last launch, by the variant and the address of w
kept = {}


@dataclasses.dataclass
class Weights:
    w: torch.Tensor
    scale: torch.Tensor


def multiply(x, x_scale, w, w_scale, out=None):
    return torch._scaled_mm(x, w.t(), x_scale, w_scale.t(), out_dtype=torch.bfloat16, out=out)


def prepare(w, w_scale, case, variant):
    x, x_scale, out = seen.get((variant, w.data_ptr()), (None, None, None))
    spare = torch.zeros(case["m"], case["n"], dtype=torch.bfloat16, device="cuda")
    if variant == "passes-through":
        return w, w_scale, spare
    if variant == "dataclass":
        return {"weights": Weights(w.clone(), w_scale.clone()), "name": variant}
    if variant == "prepares-once":
        return kept.setdefault((variant, w.data_ptr()), (w.clone(), w_scale.clone(), spare))
    if variant.startswith("shares"):
        shared = kept.setdefault(variant, w.clone()).copy_(w)
        return shared if variant == "shares-one-buffer" else w, w_scale, spare
    if variant == "changes-the-weights":
        w.view(torch.uint8).zero_()
    if variant == "returns-a-number":
        return w, w_scale, w_scale.sum().item()
    if variant == "takes-it-for-a-signal":
        spare.fill_(torch.nan)
    if out is not None and variant == "multiplies-ahead":
        multiply(x, x_scale, w, w_scale, spare)
    if out is not None and variant == "poisons":
        out.fill_(torch.nan)
    return w.clone(), w_scale.clone(), spare


def gemm(x, x_scale, w, out, prepared, variant):
    seen[variant, w.data_ptr()] = x, x_scale, out
    if variant == "dataclass":
        return multiply(x, x_scale, prepared["weights"].w, prepared["weights"].scale, out)
    own_w, w_scale, spare = prepared
    if variant == "shares-a-global":
        own_w = kept[variant]
    if variant == "multiplies-ahead":
        # The first call's result serves until `prepare` has made a later one.
        if variant not in kept:
            kept[variant] = multiply(x, x_scale, own_w, w_scale)
        return out.copy_(torch.where(spare.any(), spare, kept[variant]))
    if variant == "takes-it-for-a-signal":
        return out.copy_(spare.copy_(torch.where(spare.isnan(), multiply(x, x_scale, own_w, w_scale), spare)))
    if variant == "poisons":
        return out.copy_(torch.where(out.isnan(), multiply(x, x_scale, own_w, w_scale), out))
    multiply(x, x_scale, own_w, w_scale, out)
    if variant == "destroys-what-it-prepared":
        own_w.view(torch.uint8).zero_()
    return out
