"""Functions, `prepare`, variants and claims on a GPU."""

import json
import signal
import subprocess
import sys
import types
from pathlib import Path

import fp8bench
import pytest
import torch

pytestmark = pytest.mark.usefixtures("gpu")
QUICK = {"steady": False, "max_time_s": 0.01, "kernels": "fp8bench"}
ROWS = {"m": 16, "n": 2048, "k": 2048, "granularity": "row", **QUICK}


def scaled_mm(x, w, x_scale, w_scale):
    return torch._scaled_mm(x, w.t(), x_scale, w_scale.t(), out_dtype=torch.bfloat16)


def by_kernel(rows):
    for row in rows:
        assert ("time_us" in row) == (row["status"] == "pass"), row
    return {row["kernel"].split(":")[-1]: row for row in rows}


def statuses(report):
    return [row["status"] for row in report.rows if row["role"] == "plugin"]


def test_functions_race_in_a_process_that_already_uses_the_gpu():
    gain = torch.full((1,), 1.5, dtype=torch.bfloat16, device="cuda")
    contenders = {
        "right": scaled_mm,
        "wrong": lambda x, w, x_scale, w_scale: scaled_mm(x, w, x_scale, w_scale) * gain,
    }
    keys = {**ROWS, "kernels": ["fp8bench", "cublaslt"], "contenders": contenders}
    fp8bench.run(**keys)
    free = torch.cuda.mem_get_info()[0]
    report = fp8bench.run(**keys)
    assert free - torch.cuda.mem_get_info()[0] < 2**27
    rows = by_kernel(report.rows)
    assert [row["status"] for row in rows.values()] == ["pass", "pass", "pass", "fail"]
    assert rows["right"]["speedup"] > 0 and rows["wrong"]["accuracy"]["cause"] == "gain"
    assert report.exit_code == 1 and "Time by shape" in report._repr_html_()


def test_ctrl_c_leaves_the_gpu_usable():
    def progress(line):
        if not line.startswith("0/"):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(fp8bench.Interrupted) as raised:
        fp8bench.run(**ROWS, seed=range(500), contenders={"mine": scaled_mm}, progress=progress)
    assert set(statuses(raised.value.report)) == {"pass"}
    assert statuses(fp8bench.run(**ROWS, contenders={"mine": scaled_mm})) == ["pass"]


def test_a_fault_raises_and_keeps_the_earlier_rows():
    script = f"""if True:
        import fp8bench, torch
        def gemm(x, w, x_scale, w_scale, case):
            if case["seed"] == 1:
                x_scale[torch.full((1,), 1 << 40, device="cuda")]
            return torch._scaled_mm(x, w.t(), x_scale, w_scale.t(), out_dtype=torch.bfloat16)
        other = lambda x, w, x_scale, w_scale: gemm(x, w, x_scale, w_scale, dict(seed=0))
        try:
            fp8bench.run(**{ROWS}, seed=[0, 1, 2], contenders=dict(other=other, mine=gemm))
        except fp8bench.GpuLost as error:
            print(*(row["status"] for row in error.report.rows), error)
            raise SystemExit(7)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 7, done.stderr
    assert done.stdout.startswith("pass pass pass error error error after a fault of plugin:mine")


def test_no_cheat_hides_in_prepare(checkout):
    rows = by_kernel(fp8bench.run(**ROWS, plugin=checkout / "tests/plugins/preparing.py").rows)
    expected = {
        "fp8bench": ("pass", ""),
        "copies": ("pass", ""),
        "passes-through": ("pass", ""),
        "dataclass": ("pass", ""),
        "prepares-once": ("fail", "other values"),
        "multiplies-ahead": ("fail", "other values"),
        "takes-it-for-a-signal": ("fail", "other values"),
        "poisons": ("fail", "old results stayed"),
        "shares-one-buffer": ("fail", "old results stayed"),
        "shares-a-global": ("fail", "old results stayed"),
        "destroys-what-it-prepared": ("fail", "not after timing"),
        "changes-the-weights": ("fail", "into the inputs"),
        "returns-a-number": ("error", "A captured graph cannot follow"),
    }
    assert rows.keys() == expected.keys()
    for name, (status, reason) in expected.items():
        assert (rows[name]["status"], reason in rows[name]["reason"]) == (status, True), rows[name]


def test_the_example_prepares_for_any_k(checkout):
    keys = {"m": 20, "n": 384, "k": 640, "granularity": ["tensor", "row", "block"], **QUICK}
    report = fp8bench.run(**keys, op=["gemm", "linear"], plugin=checkout / "examples/python/scaled_mm.py")
    assert statuses(report) == ["pass"] * 6, report


def test_layers_prepare_whole_or_step_by_step(checkout, monkeypatch):
    monkeypatch.syspath_prepend(checkout / "examples/python")
    import torch_layers

    def moe(x, topk_ids, topk_weights, prepared, case):
        return torch_layers.moe(x, topk_ids, topk_weights, *prepared, case)

    def gemm(x, x_scale, prepared, out):
        torch._scaled_mm(x, prepared[0], x_scale, prepared[1], out_dtype=out.dtype, out=out)

    def prepare(w, w_scale, w_gate_up, w_gate_up_scale, w_down, w_down_scale):
        if w is not None:
            return w.clone().t(), w_scale.clone().t()
        return [each.clone() for each in (w_gate_up, w_gate_up_scale, w_down, w_down_scale)]

    mine = types.SimpleNamespace(moe=moe, gemm=gemm, prepare=prepare)
    keys = {**ROWS, "op": ["mlp", "moe"], "m": 48, "experts": 4, "top_k": 2}
    report = fp8bench.run(**keys, contenders={"mine": mine})
    assert statuses(report) == ["pass", "pass"], report


def test_a_module_of_triton_kernels_races(checkout, monkeypatch):
    monkeypatch.syspath_prepend(checkout / "examples/python")
    import triton_tuning

    keys = {**ROWS, "granularity": "block", "kernels": "plugin:mine:16x64-*"}
    report = fp8bench.run(**keys, contenders={"mine": triton_tuning})
    assert statuses(report) == ["pass", "pass"], report


def test_a_broken_variant_costs_only_its_row(checkout):
    flags = [f"--{name}={value}" for name, value in ROWS.items()]
    command = [
        "run",
        *flags,
        "--plugin",
        checkout / "tests/plugins/variants.py",
        "--case-timeout=6s",
        "-o",
        "a.json",
    ]
    done = subprocess.run([sys.executable, "-m", "fp8bench", *command], capture_output=True, text=True)
    rows = by_kernel(json.loads(Path("a.json").read_text())["results"])
    assert {name: row["status"] for name, row in rows.items()} == {
        **dict.fromkeys(["fp8bench", "slow", "fast", "returns"], "pass"),
        **dict.fromkeys(["uncompilable", "faults", "hangs"], "error"),
        **dict.fromkeys(["wrong", "returns-zeros"], "fail"),
        "declines": "skip",
    }
    assert done.returncode == 1
    assert "plugin:variants:fast" in done.stdout.split("fastest variant")[1].split("Failures")[0]
    tuning = subprocess.check_output([sys.executable, checkout / "examples/python/write_tuning.py", "a.json"])
    assert json.loads(tuning) == {"16": {"name": "fast"}}


def test_hundreds_of_variants_race_and_only_a_right_one_wins():
    def gemm(x, w, x_scale, w_scale, variant):
        if variant == 7:
            return torch.zeros(len(x), len(w), dtype=torch.bfloat16, device="cuda")
        for _ in range(1 if variant == 200 else 2):
            out = scaled_mm(x, w, x_scale, w_scale)
        return out

    tuned = types.SimpleNamespace(gemm=gemm, VARIANTS={str(number): number for number in range(300)})
    report = fp8bench.run(**{**ROWS, "n": 8192, "k": 4096}, contenders={"tuned": tuned})
    assert statuses(report) == ["pass"] * 7 + ["fail"] + ["pass"] * 292
    assert [row["variant_value"] for row in report.rows if row.get("winner")] == [200]


def test_claims_are_held_against_the_kernel():
    def swiglu_quantize(input):
        gate, up = input.chunk(2, dim=1)
        values = (torch.nn.functional.silu(gate) * up).float()
        scale = values.abs().amax(1, keepdim=True) / 448
        return (values / scale).to(torch.float8_e4m3fn), scale

    claims = {"true": {"rounding": "each"}, "false": {"rounding": "none"}, "other": {"activation": "gelu"}}
    contenders = {
        name: types.SimpleNamespace(swiglu_quantize=swiglu_quantize, CLAIMS=each)
        for name, each in claims.items()
    }
    report = fp8bench.run(
        op="swiglu_quantize", m=256, k=1024, granularity="row", **QUICK, contenders=contenders
    )
    assert statuses(report) == ["pass", "fail", "skip"], report
