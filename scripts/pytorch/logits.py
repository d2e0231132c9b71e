"""Compares a real model's logits in FP8 with those in bf16, on a text, and prints JSON.

python scripts/pytorch/logits.py EleutherAI/pythia-14m docs/numerics.md
"""

from __future__ import annotations

import sys
from pathlib import Path

import torch
import transformers
from contenders import CONTENDERS, become, print_report
from torch import Tensor

LENGTH = 256


def logits_of(source: str, contender: str, ids: Tensor) -> Tensor:
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.bfloat16).cuda()
    become(model, contender)
    return model(ids).logits.float()


def distances(found: Tensor, expected: Tensor, ids: Tensor) -> dict[str, float]:
    """Adding a constant to all of a token's logits changes nothing, so their mean is taken out."""
    found, expected = (each - each.mean(-1, keepdim=True) for each in (found, expected))
    logs, expected_logs = found.log_softmax(-1), expected.log_softmax(-1)
    figures = {
        "relative_error": (found - expected).norm() / expected.norm(),
        "kl_divergence": (expected_logs.exp() * (expected_logs - logs)).sum(-1).mean(),
        "same_top_token": (found.argmax(-1) == expected.argmax(-1)).float().mean(),
        "loss": -logs[:, :-1].gather(-1, ids[:, 1:, None]).mean(),
    }
    return {name: round(value.item(), 5) for name, value in figures.items()}


@torch.no_grad()
def main(source: str, text: Path) -> None:
    ids = transformers.AutoTokenizer.from_pretrained(source)(
        text.read_text(encoding="utf-8"), return_tensors="pt"
    ).input_ids[0]
    ids = ids[: len(ids) // LENGTH * LENGTH].view(-1, LENGTH).cuda()
    logits = {contender: logits_of(source, contender, ids) for contender in CONTENDERS}
    about = {"model": Path(source).name, "text": text.name, "tokens": ids.numel()}
    print_report(
        [
            {**about, "contender": name, **distances(each, logits["bf16"], ids)}
            for name, each in logits.items()
        ]
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
