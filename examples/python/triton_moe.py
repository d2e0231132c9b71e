"""An expert layer in Triton with block scales, built as engines build it: sort, two GEMMs, and a sum.

fp8bench run --op moe --model qwen3-235b-a22b --tp 4 --m 64,4096 --granularity block --plugin triton_moe.py
"""

from typing import Any

import torch
import triton
import triton.language as tl

VARIANT = f"triton-{triton.__version__}"


@triton.jit
def quantize_groups(
    wide: tl.tensor, fp8: tl.tensor, scale: tl.tensor, M: int, K: int, GATED: tl.constexpr
) -> None:
    rows = tl.program_id(0).to(tl.int64) * 16 + tl.arange(0, 16)
    columns = tl.program_id(1) * 128 + tl.arange(0, 128)
    inside = (rows < M)[:, None]
    wide += rows[:, None] * (2 * K if GATED else K) + columns[None, :]
    values = tl.load(wide, inside, 0).to(tl.float32)
    if GATED:
        values *= tl.sigmoid(values) * tl.load(wide + K, inside, 0).to(tl.float32)
    scales = tl.maximum(tl.max(tl.abs(values), 1) / 448, 2.0**-126)
    tl.store(scale + rows * (K // 128) + tl.program_id(1), scales, rows < M)
    tl.store(fp8 + rows[:, None] * K + columns[None, :], values / scales[:, None], inside)


@triton.jit
def expert_gemm(
    x: tl.tensor,
    x_scale: tl.tensor,
    w: tl.tensor,
    w_scale: tl.tensor,
    out: tl.tensor,
    factors: tl.tensor,
    order: tl.tensor,
    starts: tl.tensor,
    tile_ends: tl.tensor,
    tile_experts: tl.tensor,
    E: int,
    N: int,
    K: int,
    PICKS_PER_ROW: tl.constexpr,
    BM: tl.constexpr,
) -> None:
    tile, strip = tl.program_id(1), tl.program_id(0)
    expert = tl.load(tile_experts + tile)
    if expert >= E:
        return
    first, end = tl.load(starts + expert), tl.load(starts + expert + 1)
    first += (tile - tl.load(tile_ends + expert) + tl.cdiv(end - first, BM)) * BM
    places = first + tl.arange(0, BM)
    picks = tl.load(order + places, places < end, 0)
    rows, columns, depth = picks // PICKS_PER_ROW, strip * 128 + tl.arange(0, 128), tl.arange(0, 128)
    x += rows[:, None] * K + depth[None, :]
    w += (expert * N + columns[None, :]) * K + depth[:, None]
    x_scale += rows * (K // 128)
    w_scale += (expert * (N // 128) + strip) * (K // 128)
    total = tl.zeros((BM, 128), tl.float32)
    for block in range(K // 128):
        scale = tl.load(x_scale + block) * tl.load(w_scale + block)
        total += tl.dot(tl.load(x + block * 128), tl.load(w + block * 128)) * scale[:, None]
    if factors is not None:
        total *= tl.load(factors + picks)[:, None]
    tl.store(out + picks[:, None] * N + columns[None, :], total, (places < end)[:, None])


def quantized(wide: torch.Tensor, gated: bool) -> tuple[torch.Tensor, torch.Tensor]:
    m, k = len(wide), wide.shape[1] // (2 if gated else 1)
    fp8 = wide.new_empty((m, k), dtype=torch.float8_e4m3fn)
    scale = wide.new_empty((m, k // 128), dtype=torch.float32)
    quantize_groups[triton.cdiv(m, 16), k // 128](wide, fp8, scale, m, k, gated)
    return fp8, scale


def require_plain(case: dict[str, Any]) -> None:
    plain = {"granularity": "block", "format": "e4m3", "activation": "silu", "gate_layout": "gate_first"}
    plain |= {"router_weight": "output", "scale_format": "fp32"}
    for key, value in plain.items():
        if case[key] != value:
            raise NotImplementedError(f"it takes no {key} {case[key]}")
    if case["bias"] or case.get("swiglu_limit") or case["ep"] > 1:
        raise NotImplementedError("it takes no bias, no limit on SwiGLU, and no experts of other GPUs")
    if case["n"] % 128 or case["k"] % 128 or case["row_padding"] or 0 in (case["m"], case["n"], case["k"]):
        raise NotImplementedError("it takes dense rows of whole blocks")


def moe(
    x: torch.Tensor,
    topk_ids: torch.Tensor,
    topk_weights: torch.Tensor,
    w_gate_up: torch.Tensor,
    w_gate_up_scale: torch.Tensor,
    w_down: torch.Tensor,
    w_down_scale: torch.Tensor,
    out: torch.Tensor,
    case: dict[str, Any],
) -> None:
    require_plain(case)
    (tokens, top_k), experts = topk_ids.shape, len(w_down)
    picks = tokens * top_k
    tile_rows = 16 if picks <= 16 * experts else 64
    tiles = picks // tile_rows + min(experts, picks)
    ids, order = topk_ids.flatten().sort()
    starts = torch.searchsorted(ids, torch.arange(experts + 1, device=x.device, dtype=ids.dtype))
    tile_ends = ((starts.diff() + tile_rows - 1) // tile_rows).cumsum(0)
    tile_experts = torch.searchsorted(tile_ends, torch.arange(tiles, device=x.device), right=True)

    def multiply(rows: torch.Tensor, w: torch.Tensor, w_scale: torch.Tensor, is_down: bool) -> torch.Tensor:
        _, n, k = w.shape
        product = x.new_empty((picks, n))
        expert_gemm[n // 128, tiles](
            *quantized(rows, gated=is_down), w, w_scale, product, topk_weights if is_down else None,
            order, starts, tile_ends, tile_experts, experts, n, k, 1 if is_down else top_k, tile_rows,
        )  # fmt: skip
        return product

    gate_up = multiply(x, w_gate_up, w_gate_up_scale, is_down=False)
    results = multiply(gate_up, w_down, w_down_scale, is_down=True)
    torch.sum(results.view(tokens, top_k, -1), 1, out=out)
