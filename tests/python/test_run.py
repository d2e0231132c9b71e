"""`run`, with predictions on the CPU. test_races.py has what needs a GPU."""

import functools
import html
import json
import pickle
import signal
import sys
import types
from pathlib import Path

import fp8bench
import numpy as np
import pytest

TINY = {"m": 2, "n": 16, "k": 32, "device": "cpu"}
LONG = {"m": 512, "n": 512, "k": 4096, "seed": range(2000), "device": "cpu"}


def ids(report):
    return [row["id"] for row in report.rows]


def plugins(report):
    return [(row["case"]["op"], row["kernel"]) for row in report.rows if row["role"] == "plugin"]


def my_gemm(x, w, x_scale, w_scale, out, tile=64):
    pass


def test_keys_a_dict_and_a_file_give_the_same_cases():
    keys = {"m": [1, 3], "nk": [(16, 32)], "granularity": ["row", "block"], "bias": True, "device": "cpu"}
    Path("-a b.json").write_text(json.dumps(keys))
    expected = [f"gemm/{m}x16x32/{scales}/bf16/bias=true" for m in (1, 3) for scales in ("row", "block")]
    assert sorted(ids(fp8bench.run(**keys))) == sorted(expected)
    assert ids(fp8bench.run(keys)) == ids(fp8bench.run(Path("-a b.json"))) == ids(fp8bench.run(**keys))
    assert ids(fp8bench.run(keys, m=range(1, 4, 2))) == ids(fp8bench.run(keys, m=np.array([1, 3])))
    assert ids(fp8bench.run(shapes=(2, 16, 32), device="cpu", filter=None)) == ["gemm/2x16x32/tensor/bf16"]


def test_the_report_names_its_call_and_takes_versus():
    report = fp8bench.run(**TINY, versus="mine", contenders={"mine": my_gemm})
    assert report.data["command"] == (
        "fp8bench.run(m=2, n=16, k=32, device='cpu', versus='mine', contenders={'mine': my_gemm})"
    )
    assert report.data["versus"] == "plugin:mine"
    assert report.data["tool"]["pytorch"] == sys.modules["torch"].__version__


def test_a_shipped_config_takes_the_commands_flags():
    report = fp8bench.run("smoke", device="cpu", filter=["quantize/*", "dequantize/*"], strict=False)
    assert report.passed and report.data["name"] == "smoke"
    assert {row["case"]["op"] for row in report.rows} == {"quantize", "dequantize"}


def test_a_failed_row_fails_the_report():
    report = fp8bench.run(**TINY, tolerance={"relative": 1e-9})
    assert (report.rows[0]["status"], report.exit_code, report.passed, bool(report)) == (
        "fail",
        1,
        False,
        False,
    )


def test_a_report_prints_shows_and_saves_itself(capfd):
    report = fp8bench.run({**TINY, "name": "<b>&"}, output="first.json")
    assert capfd.readouterr().out == ""
    assert "1 case, 1 result: 1 passed" in str(report)
    for name in ("race.html", "race.json"):
        report.save(name)
    assert (
        json.loads(Path("race.json").read_text()) == json.loads(Path("first.json").read_text()) == report.data
    )
    page = html.unescape(report._repr_html_().split('srcdoc="')[1].split('"')[0])
    assert page == Path("race.html").read_text()
    assert "<table" in page and "<svg" in page and "<b>&" not in page


@pytest.mark.parametrize("name", ["config.json", "race.txt", "race.prom", "absent/race.html", "a\0.html"])
def test_saving_refuses_what_the_command_refuses(name):
    Path("config.json").write_text('{"m": 1}')
    with pytest.raises(ValueError):
        fp8bench.run(**TINY).save(name)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("config.json", '{"m": 1}')]


def test_a_function_joins_the_operation_that_it_fits():
    def quantize(input, quantized, scale):
        pass

    tuned = types.SimpleNamespace(gemm=lambda x, variant: None, VARIANTS={"a": 1, "b": 2})
    contenders = {
        "plain": my_gemm,
        "bound": functools.partial(my_gemm, tile=32),
        "q": quantize,
        "tuned": tuned,
    }
    assert plugins(fp8bench.run(**TINY, op=["quantize", "gemm"], contenders=contenders)) == [
        ("quantize", "plugin:q"),
        *(("gemm", f"plugin:{name}") for name in ("plain", "bound", "tuned:a", "tuned:b")),
    ]
    for op, keys in ("batched_gemm", {"batch": 2}), ("mlp", {}):
        assert plugins(fp8bench.run(**TINY, op=op, **keys, contenders={"f": my_gemm})) == [(op, "plugin:f")]


def test_files_get_their_own_modules_and_leave_ours_alone():
    before = list(sys.path), list(sys.meta_path)
    for name in ("old", "new"):
        Path(name).mkdir()
        Path(name, "beside.py").write_text(f"VARIANTS = {{'{name}': 1}}")
        Path(name, "mine.py").write_text("from beside import VARIANTS\ndef gemm(x, variant): pass")
        assert plugins(fp8bench.run(**TINY, plugin=Path(name, "mine.py"))) == [
            ("gemm", f"plugin:mine:{name}")
        ]
    assert (sys.path, sys.meta_path) == before and "beside" not in sys.modules


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"granularty": "row"}, "did you mean --granularity"),
        ({"m": -1}, "--m"),
        ({"m": []}, "the list is empty"),
        ({"config": "decod"}, "did you mean"),
        ({"config": {"mm": 1}}, "unknown key 'mm'"),
        ({"config": 3}, "config must be"),
        ({"contenders": [my_gemm]}, "contenders must be a dict"),
        ({"contenders": {"a b": my_gemm}}, "its name must be"),
        ({"contenders": {"f": 3}}, "no function that is named after an operation"),
        ({"contenders": {"f": lambda x, xscale: None}}, "did you mean 'x_scale'"),
        ({"contenders": {"f": lambda *tensors: None}}, "gets its arguments by name"),
        (
            {"contenders": {"f": my_gemm}, "resume": True, "output": "a.json"},
            "whether a function has changed",
        ),
        ({"case_timeout": "1s"}, "nothing can stop a kernel"),
    ],
)
def test_bad_input_is_a_value_error(keys, message):
    with pytest.raises(ValueError, match=message):
        fp8bench.run(**{**TINY, **keys})


def test_ctrl_c_keeps_the_finished_cases_and_the_next_run_is_whole():
    lines = []

    def progress(line):
        lines.append(line)
        if not line.startswith("0/"):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(fp8bench.Interrupted) as raised:
        fp8bench.run(**LONG, progress=progress, output="part.json")
    report = pickle.loads(pickle.dumps(raised.value)).report  # as from a pool of processes
    assert "/2000 cases" in lines[-1] and 0 < len(report.rows) < 2000
    assert not report.passed and not report.data["complete"]
    assert json.loads(Path("part.json").read_text()) == report.data
    assert fp8bench.run(**TINY).passed


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_that_the_caller_ignores_stays_ignored(name):
    number = getattr(signal, name)
    before = signal.signal(number, signal.SIG_IGN)
    assert fp8bench.run(**TINY, output="tiny.json").passed
    ignored = int(Path("/proc/self/status").read_text().split("SigIgn:")[1].split()[0], 16)
    signal.signal(number, before)
    assert ignored >> (number - 1) & 1


def test_a_notebook_gets_a_line_of_progress(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))

    def write(text):
        if text.startswith("\r") and "/2000 cases" in text:
            raise KeyboardInterrupt
        return len(text)

    monkeypatch.setattr(sys, "stderr", types.SimpleNamespace(write=write, flush=list, isatty=bool))
    with pytest.raises(fp8bench.Interrupted):
        fp8bench.run(**LONG)
