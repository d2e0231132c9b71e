"""FP8 as PyTorch alone gives it: `_scaled_mm` with block scales, and compiled quantizers.

Gate and up are one GEMM, and the SwiGLU is compiled into the next quantizer, as in ours. PyTorch's grouped
GEMM takes only row scales, so the experts have those.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

E4M3 = torch.float8_e4m3fn
torch._dynamo.config.recompile_limit = 64  # each shape gets code of its own


def scale_of(values: Tensor, dimensions: tuple[int, ...]) -> Tensor:
    return values.abs().amax(dimensions, keepdim=True).clamp(min=1e-20) / 448


def by_groups(x: Tensor) -> tuple[Tensor, Tensor]:
    """With block scales, `_scaled_mm` needs a multiple of 4 rows."""
    groups = functional.pad(x, (0, 0, 0, -len(x) % 4)).float().unflatten(1, (-1, 128))
    scale = scale_of(groups, (2,))
    return (groups / scale).to(E4M3).flatten(1), scale.squeeze(2).t().contiguous()


def by_rows(x: Tensor) -> tuple[Tensor, Tensor]:
    scale = scale_of(x.float(), (-1,))
    return (x / scale).to(E4M3), scale.squeeze(-1)


def swiglu(both: Tensor) -> Tensor:
    gate, up = both.float().chunk(2, -1)
    return functional.silu(gate) * up


quantize = torch.compile(by_groups, dynamic=False)
swiglu_quantize = torch.compile(lambda both: by_groups(swiglu(both)), dynamic=False)


class Linear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        blocks = weight.float().unflatten(1, (-1, 128)).unflatten(0, (-1, 128))
        scale = scale_of(blocks, (1, 3))
        self.w, self.bias = (blocks / scale).to(E4M3).view(weight.shape).t(), bias
        # PyTorch insists on dense strides, although cuBLASLt then reads rows padded to a multiple of 4.
        rows, _, columns, _ = scale.shape
        padded = functional.pad(scale.view(rows, columns), (0, -columns % 4))
        self.w_scale = padded.as_strided((rows, columns), (columns, 1)).t()

    def multiply(self, x: Tensor, x_scale: Tensor) -> Tensor:
        out = torch._scaled_mm(x, self.w, x_scale.t(), self.w_scale, out_dtype=torch.bfloat16)
        return out if self.bias is None else out + self.bias

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        return self.multiply(*quantize(rows))[: len(rows)].unflatten(0, x.shape[:-1])


class Mlp(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, mlp: torch.nn.Module) -> None:
        super().__init__()
        self.gate_up = Linear(torch.cat([mlp.gate_proj.weight, mlp.up_proj.weight]))
        self.down = Linear(mlp.down_proj.weight)

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        out = self.down.multiply(*swiglu_quantize(self.gate_up.multiply(*quantize(rows))))
        return out[: len(rows)].unflatten(0, x.shape[:-1])


@torch.compile(dynamic=False)
def through_experts(
    x: Tensor, ids: Tensor, weights: Tensor, gate_up: list[Tensor], down: list[Tensor]
) -> Tensor:
    experts, order = ids.flatten().sort()
    offsets = (experts <= torch.arange(len(down[0]), device=x.device)[:, None]).sum(1, dtype=torch.int32)

    def multiply(rows: Tensor, w: Tensor, w_scale: Tensor) -> Tensor:
        quantized, scale = by_rows(rows)
        return torch._scaled_grouped_mm(quantized, w.mT, scale, w_scale, offs=offsets, out_dtype=x.dtype)

    results = multiply(swiglu(multiply(x[order // ids.shape[1]], *gate_up)), *down)
    places = torch.empty_like(order).scatter(0, order, torch.arange(len(order), device=x.device))
    return (results[places].unflatten(0, ids.shape).float() * weights[..., None]).sum(1).to(x.dtype)


class Experts(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, experts: torch.nn.Module) -> None:
        super().__init__()
        self.gate_up, self.down = list(by_rows(experts.gate_up_proj)), list(by_rows(experts.down_proj))

    def forward(self, x: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
        return through_experts(x, ids, weights, self.gate_up, self.down)


def convert(model: torch.nn.Module, kinds: dict[str, str]) -> None:
    """Replaces the modules that `fp8bench.nn.convert` would."""
    makers = {"linear": lambda old: Linear(old.weight, old.bias), "mlp": Mlp, "experts": Experts}
    for name, kind in kinds.items():
        model.set_submodule(name, makers[kind](model.get_submodule(name)))
