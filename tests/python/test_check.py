import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import fp8bench
import ml_dtypes
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

FP8 = torch.float8_e4m3fn


@pytest.fixture
def recorded(checkout):
    return lambda name, device="cpu": load_file(checkout / f"tests/data/dumps/{name}.safetensors", device)


@pytest.fixture
def gemm(recorded, device):
    return recorded("gemm_block_deepgemm", device)


def as_numpy(tensor):
    name = str(tensor.dtype).removeprefix("torch.")
    return tensor.view(torch.uint8).numpy().view(getattr(ml_dtypes, name, name))


def test_a_pass_names_the_arithmetic(gemm):
    verdict = fp8bench.assert_correct(**gemm, bias=None, accumulate="precise", match="exact")
    assert verdict
    assert (verdict.status, verdict.match, verdict.arithmetic) == ("pass", "exact", "sm90-precise")
    assert (verdict.cause, verdict.reason, verdict.case) == (None, "", "gemm/17x192x640/block/bf16")
    assert verdict.error == pytest.approx(1.6e-3, rel=0.05)


def test_every_dump_gets_the_commands_verdict(checkout, device):
    files = [
        *checkout.glob("tests/data/dumps/*"),
        *checkout.glob("tests/compat/inputs/operations/*.safetensors"),
    ]
    command = [sys.executable, "-m", "fp8bench", "check", "--json", "--device", "cpu"]
    for index, file in enumerate(files):  # without their metadata
        save_file(load_file(file), f"{index}.safetensors")
    printed = subprocess.run(
        [*command, *(f"{index}.safetensors" for index in range(len(files)))], capture_output=True
    )
    rows = json.loads(printed.stdout)["results"]
    assert len(rows) == len(files) > 20
    for file, row in zip(files, rows):
        found = fp8bench.check(**load_file(file, device)).row
        assert (found["status"], found["reason"]) == (row["status"], row["reason"]), file
        for key, value in row["accuracy"].items():  # a GPU adds up the errors in another order
            assert found["accuracy"][key] == (pytest.approx(value) if isinstance(value, float) else value), (
                file
            )


def test_a_failure_has_its_cause_and_first_wrong_element(gemm):
    gemm["out"] = gemm["out"] * 1.25
    verdict = fp8bench.check(**gemm)
    assert not verdict
    assert (verdict.status, verdict.cause) == ("fail", "gain")
    with pytest.raises(AssertionError, match=r"(?s)first at \[0, 0\]: expected .*, found .*cause: gain"):
        fp8bench.assert_correct(**gemm)


def test_a_tensor_that_nothing_used_is_undecided(gemm):
    assert fp8bench.check(**gemm, b=gemm["out"]).status == "undecided"
    with pytest.raises(AssertionError, match="--ignore is the keyword ignore"):
        fp8bench.assert_correct(**gemm, b=gemm["out"])
    assert fp8bench.check(**gemm, b=gemm["out"], c=gemm["out"], ignore=["b", "c"])


def test_a_static_scale_is_explained_in_pythons_terms():
    hidden = torch.randn(4, 128, generator=torch.Generator().manual_seed(0)).bfloat16()
    tensors = {"input": hidden, "quantized": (hidden.float() / 0.5).to(FP8)}
    with pytest.raises(ValueError, match="scale must be a tensor"):
        fp8bench.check(**tensors, scale=0.5)
    with pytest.raises(AssertionError, match=r'--scale is claims=\{"scale"'):
        fp8bench.assert_correct(**tensors, scale=torch.tensor(0.5))
    assert fp8bench.check(**tensors, scale=torch.tensor(0.5), claims={"scale": "static"})


def test_strides_do_not_matter(gemm):
    def spread(tensor):
        wider = tensor.new_empty((2 * len(tensor) + 1, 3 * tensor.shape[1]))
        return wider[1::2, ::3].copy_(tensor)

    for lay in (spread, lambda tensor: tensor.t().contiguous().t()):
        assert fp8bench.check(**{name: lay(each) for name, each in gemm.items()}).match == "exact"
    row = {**gemm, **{name: gemm[name][:1].expand(5, -1) for name in ("x", "x_scale", "out")}}
    assert fp8bench.check(**row).match == "exact"
    assert (
        fp8bench.check(**{**gemm, "w": gemm["w"].t(), "out": torch.nn.Parameter(gemm["out"])}).match
        == "exact"
    )


def test_numpy_arrays_may_have_any_order_and_lie_beside_tensors(recorded, gemm):
    arrays = {name: as_numpy(tensor) for name, tensor in recorded("gemm_block_deepgemm").items()}
    assert fp8bench.check(**arrays).match == "exact"
    assert fp8bench.check(**{name: np.asfortranarray(each) for name, each in arrays.items()}).match == "exact"
    backwards = {name: arrays[name][::-1] for name in ("x", "x_scale", "out")}
    assert (
        fp8bench.check(**{**gemm, **backwards, "w_scale": arrays["w_scale"].astype(">f4")}).match == "exact"
    )


def test_a_static_scale_is_claimed_beside_its_tensor():
    wide = np.linspace(-3, 3, 256, dtype=np.float32).reshape(2, 128)
    tensors = {
        "input": wide,
        "quantized": (wide * 4).astype(ml_dtypes.float8_e4m3fn),
        "scale": np.float32(0.25),
    }
    assert fp8bench.check(**tensors).status == "fail"
    assert fp8bench.check(**tensors, claims={"scale": "static"})
    assert fp8bench.check(**tensors, claims={"scale": 0.5}).status == "fail"


def test_both_steps_of_a_linear_layer_are_judged(device):
    torch.manual_seed(0)
    wide, w = torch.randn(8, 256, device=device), torch.randn(32, 256, device=device).to(FP8)

    def layer(gain=1.0, flush=0.0):
        scale = wide.abs().amax(1, keepdim=True) / 448
        x = (torch.where(wide.abs() < flush, 0, wide) / scale).to(FP8)
        out = (gain * (x.double() * scale) @ w.double().t()).bfloat16()
        return fp8bench.check(input=wide, x=x, x_scale=scale, w=w, w_scale=torch.ones(()), out=out)

    assert layer().case.startswith("linear/8x32x256/row/")
    assert layer().status == "pass"
    assert layer(gain=1.1).cause == "gain"
    assert layer(flush=0.1).reason.startswith("in the quantizer: ")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"out": None}, "the tensor 'out' is missing"),
        ({"out": torch.zeros(17, 191)}, r"must be \[17, 192\]"),
        ({"out": torch.zeros(17, 192, dtype=torch.float64)}, "must be BF16, F16 or F32"),
        ({"out": torch.zeros(17, 192, device="meta")}, "on the CPU or a GPU"),
        ({"out": torch.zeros(17, 192).to_sparse()}, "dense tensor"),
        ({"out": np.full((17, 192), None)}, "must be BF16"),
        ({"out": np.zeros((17, 192), ml_dtypes.float8_e4m3)}, "must be BF16"),
        ({"out": torch.empty(2**30, 2**30, 0)}, "overflows"),
        ({"w_scale": 0.5}, "w_scale must be a PyTorch tensor or a NumPy array"),
        ({"acumulate": "fast"}, "did you mean 'accumulate'"),
        ({"accumulate": "slow"}, "precise"),
        ({"accumulate": "\0\udcff"}, "."),
        ({"epsilon": np.float32(1)}, "epsilon is a claim"),
        ({"match": "none"}, "nothing would judge"),
        ({"match": "exact", "claims": {"match": "exact"}}, "claimed twice"),
        ({"claims": "exact"}, "must be a dict"),
    ],
)
def test_bad_input_is_a_value_error(recorded, change, message):
    with pytest.raises(ValueError, match=message):
        fp8bench.assert_correct(**{**recorded("gemm_block_deepgemm"), **change})


def test_a_tensor_without_elements_of_its_own_is_refused(gemm):
    fake = torch._subclasses.FakeTensorMode().from_tensor(gemm["out"])
    with pytest.raises(ValueError, match="FakeTensor"):
        fp8bench.check(**{**gemm, "out": fake})
    gemm["out"] = gemm["out"].clone()
    gemm["out"].untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="has been freed"):
        fp8bench.check(**gemm)


def test_no_mix_of_shapes_and_types_ends_the_interpreter(checkout, device):
    dice = random.Random(1)
    files = sorted(checkout.glob("tests/compat/inputs/operations/*.safetensors"))
    types = [FP8, torch.bfloat16, torch.float32, torch.int32, torch.int64, torch.uint8, torch.bool]
    refused = 0
    for _ in range(300):
        tensors = load_file(dice.choice(files), device)
        for name in dice.sample(sorted(tensors), 2):
            shape = [dice.choice([0, 1, 2, size, size]) for size in tensors[name].shape][dice.randrange(2) :]
            tensors[name] = torch.ones(shape, device=device).to(
                dice.choice([tensors[name].dtype] * 7 + types)
            )
        try:
            fp8bench.check(**tensors)
        except ValueError:
            refused += 1
    assert 0 < refused < 300


def test_threads_get_their_own_verdicts(gemm):
    outs = [gemm["out"], -gemm["out"]] * 4
    with ThreadPoolExecutor(4) as pool:
        verdicts = pool.map(lambda out: fp8bench.check(**{**gemm, "out": out}), outs)
    assert [verdict.status for verdict in verdicts] == ["pass", "fail"] * 4


@pytest.mark.parametrize("by_column", [False, True])
def test_it_waits_for_the_work_of_any_stream(recorded, gpu, by_column):
    gemm = recorded("gemm_block_deepgemm", gpu)
    out = torch.zeros_like(gemm["out"].t().contiguous().t() if by_column else gemm["out"])
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        out.copy_(gemm["out"])
    assert fp8bench.check(**{**gemm, "out": out})


def test_it_leaves_a_capture_whole(recorded, gpu):
    gemm, graph = recorded("gemm_block_deepgemm", gpu), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gemm["out"] = (kept := gemm["out"]).clone()
        with pytest.raises(ValueError, match="being captured"):
            fp8bench.check(**gemm)
    graph.replay()
    assert fp8bench.check(**gemm) and torch.equal(kept, gemm["out"])
