"""What `prepare` returns for new weights reaches the memory that a graph has captured."""

import dataclasses

import pytest
import torch
from fp8bench._errors import PluginError
from fp8bench._prepared import renew


@dataclasses.dataclass
class Packed:
    __slots__ = ("w",)
    w: torch.Tensor


def prepared(value):
    layer = torch.nn.Module()
    layer.register_buffer("w", torch.full((2,), value))
    layer.cycle = [layer]
    with torch.inference_mode():
        return {
            "packed": Packed(torch.full((2, 3), value).to(torch.float8_e4m3fn).t()),
            "others": (torch.tensor(value).expand(4), torch.full((8,), value)[:3], 128, None, torch.bfloat16),
            "layer": layer,
        }


def tensors_of(of):
    return [of["packed"].w, of["others"][0], of["others"][1].as_strided((8,), (1,)), of["layer"].w]


def test_every_tensor_is_renewed_in_place_with_its_padding():
    kept = prepared(1.0)
    tensors = tensors_of(kept)
    renew(kept, prepared(2.0))
    assert [each.float().unique().tolist() for each in tensors] == [[2.0]] * 4


@pytest.mark.parametrize(
    ("kept", "new"),
    [(0.5, 0.25), (None, 1), ([1], [1, 1]), (torch.zeros(2), torch.zeros(3))],
)
def test_what_a_graph_cannot_follow_is_refused(kept, new):
    with pytest.raises(PluginError, match=r"`prepared\['scale'\]` was"):
        renew({"scale": kept}, {"scale": new})
