"""Calling a plug-in's function, with the host's memory in place of the GPU's."""

import contextlib
import itertools

import torch
from fp8bench import _launch
from fp8bench._load import Plugin


def test_each_graph_keeps_the_results_that_it_returned(monkeypatch):
    out, calls = torch.zeros(2), itertools.count(1)
    for name in ("stream", "ExternalStream", "MemPool"):
        monkeypatch.setattr(torch.cuda, name, contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", bool)
    monkeypatch.setattr(_launch.TensorSpec, "view", lambda spec, address: out)
    monkeypatch.setattr(_launch.TensorSpec, "mismatch", lambda spec, value: "")
    plugin = Plugin(lambda: torch.full((2,), float(next(calls))), is_file=False)
    spec = {"type": "fp32", "shape": [2], "strides": [1], "is_result": True, "is_weight": False}
    function = _launch.OpenFunction(plugin, "", {}, "gemm", [], {}, {"out": spec}, may_return=True)
    marks = []
    for _ in range(3):
        function.launch({"out": 16}, 0)
        marks.append(function.mark_results())
    function.launch({"out": 16}, 0)
    for mark, value in zip([*marks, None], [1, 2, 3, 4]):
        function.collect({"out": 16}, 0, mark)
        assert out.tolist() == [value, value]
