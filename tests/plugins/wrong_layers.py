"""The example's `moe`, with the fault that the seed selects."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "examples" / "python"))
import torch_layers


def moe(x, topk_ids, topk_weights, w_gate_up, w_gate_up_scale, w_down, w_down_scale, case):
    faults = [topk_weights * (topk_ids != 3), topk_weights.flip(1), topk_weights * 1.02]
    weights = (w_gate_up, w_gate_up_scale, w_down, w_down_scale)
    return torch_layers.moe(x, topk_ids, faults[case["seed"]], *weights, case)
