"""`fp8bench.ops`. Its results are judged by `fp8bench.assert_correct`."""

import concurrent.futures

import fp8bench
import pytest
import torch
from fp8bench import ops
from torch._subclasses import FakeTensorMode

E4M3 = torch.float8_e4m3fn
OF_X = {"tensor": "tensor", "row": "row", "block": "group", "group": "group", "mx": "mx"}


def wide(*shape, dtype=torch.bfloat16, device="cuda"):
    """Its rows and its runs of columns differ in size, so that a wrong scale shows."""
    generator = torch.Generator(device).manual_seed(sum(shape))
    values = torch.randn(shape, generator=generator, device=device)
    gains = 1 + torch.arange(shape[-1], device=device) // 128 % 3
    return (values * gains * (0.5 + torch.rand((*shape[:-1], 1), generator=generator, device=device))).to(
        dtype
    )


def factors(m, n, k, granularity):
    x, x_scale = ops.quantize(wide(m, k), granularity=OF_X[granularity])
    w, w_scale = ops.quantize(wide(n, k), granularity=granularity)
    return {"x": x, "w": w, "x_scale": x_scale, "w_scale": w_scale}


def stacked(count, n, k, granularity):
    pairs = [ops.quantize(matrix / k**0.5, granularity=granularity) for matrix in wide(count, n, k)]
    return [torch.stack(each) for each in zip(*pairs)]


def layer_weights(experts, n, k, granularity):
    tensors = [*stacked(experts or 1, 2 * n, k, granularity), *stacked(experts or 1, k, n, granularity)]
    names = ["w_gate_up", "w_gate_up_scale", "w_down", "w_down_scale"]
    return {name: tensor if experts else tensor[0] for name, tensor in zip(names, tensors)}


def routed(m, experts, top_k):
    weights, ids = wide(m, experts).softmax(-1).topk(top_k)
    return {"topk_ids": ids, "topk_weights": weights}


def latest_variant(operator):
    return next(reversed(operator.prepared.values())).plan.variant


def same(one, other):
    return one.dtype == other.dtype and torch.equal(one.float(), other.float())


@pytest.mark.parametrize("granularity", OF_X)
@pytest.mark.parametrize("shape", [(1, 256, 512), (30, 400, 1408), (700, 1024, 640)])
def test_a_gemm_takes_the_quantizers_results_without_a_copy(gpu, granularity, shape):
    tensors = factors(*shape, granularity)
    assert "copies" not in latest_variant(ops._quantize)
    bias = wide(shape[1])
    out = ops.gemm(**tensors, bias=bias)
    assert "copies" not in latest_variant(ops._gemm)
    fp8bench.assert_correct(**tensors, bias=bias, out=out, accumulate="precise")
    x = wide(shape[0], shape[2])
    assert same(ops.linear(x, tensors["w"], tensors["w_scale"], bias, granularity=granularity), out)
    fp8bench.assert_correct(input=x, quantized=tensors["x"], scale=tensors["x_scale"])
    fp8bench.assert_correct(
        quantized=tensors["w"], scale=tensors["w_scale"], out=ops.dequantize(tensors["w"], tensors["w_scale"])
    )


def test_other_layouts_give_the_same_bits(gpu):
    tensors = factors(30, 256, 1408, "block")
    tensors["w_scale"] = torch.exp2(tensors["w_scale"].log2().ceil())
    expected = ops.gemm(**tensors)

    def within(tensor, first):
        whole = torch.zeros(len(tensor), tensor.shape[1] + 48, dtype=tensor.dtype, device=gpu)
        return whole[:, first : first + tensor.shape[1]].copy_(tensor)

    for name, tensor in tensors.items():
        for other in (
            tensor.contiguous(),
            tensor.t().contiguous().t(),
            within(tensor, 16),
            within(tensor, 3),
        ):
            assert same(ops.gemm(**tensors | {name: other}), expected), (name, other.stride())
    for dtype in (torch.bfloat16, torch.float16, torch.float8_e8m0fnu):
        assert same(ops.gemm(**tensors | {"w_scale": tensors["w_scale"].to(dtype)}), expected)
    out = within(torch.zeros_like(expected), 3)
    assert ops.gemm(**tensors, out=out) is out and same(out, expected)
    assert not out._base[:, :3].any() and not out._base[:, 259:].any()
    tensors = factors(30, 256, 512, "tensor")
    history = torch.cat([tensors["x_scale"], tensors["x_scale"], tensors["w_scale"]]).flatten()
    assert same(ops.gemm(tensors["x"], tensors["w"], history[1], history[2]), ops.gemm(**tensors))


def test_leading_dimensions_are_tokens(gpu):
    w, w_scale = ops.quantize(wide(256, 512), granularity="block")
    x = wide(3, 5, 512)
    for view in (x, x[:, -1:], x.transpose(0, 1), x[0, 0], x[:, :0], x[:1].expand(2, 5, 512)):
        expected = ops.linear(view.reshape(-1, 512).clone(), w, w_scale)
        assert same(ops.linear(view, w, w_scale), expected.view(*view.shape[:-1], 256))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(16, 512, 4096), (2100, 2048, 512), (70, 131, 256), (5, 24, 20)])
def test_a_sum_in_place_has_the_bits_of_one_that_is_not(gpu, dtype, shape):
    for granularity in ("tensor", "group"):
        tensors, c = factors(*shape, granularity), wide(*shape[:2], dtype=dtype)
        expected = ops.gemm(**tensors, c=c)
        fp8bench.assert_correct(**tensors, c=c, out=expected)
        assert same(ops.gemm(**tensors, c=c, out=c), expected)


@pytest.mark.parametrize("granularity", ["tensor", "row", "group", "block", "mx"])
def test_casts(gpu, granularity):
    x = wide(200, 640)
    results = ops.quantize(x, granularity=granularity, transpose="both", format=torch.float8_e5m2)
    assert "copies" not in latest_variant(ops._quantize)
    fp8bench.assert_correct(input=x, **dict(zip(["quantized", "scale", "quantized_t", "scale_t"], results)))
    assert same(ops.quantize(x, granularity=granularity, transpose="only", format="e5m2")[0], results[2])


def test_other_keys_of_the_quantizers(gpu):
    x, scale = wide(200, 640), torch.tensor(0.05, device=gpu)
    quantized, given, amax = ops.quantize(x, scale, record_amax=True)
    assert given is scale and amax.item() == x.abs().max().item()
    fp8bench.assert_correct(input=x, quantized=quantized, scale=scale, claims={"scale": "static"})
    for keys in (
        {"granularity": "column"},
        {"granularity": "group", "group_size": 32},
        {"granularity": "mx-block"},
        {"granularity": "mx", "scale_layout": "tiled"},
        {"granularity": "row", "recipe": "tensorrt-llm"},
    ):
        quantized, scale = ops.quantize(x, **keys)
        layout = {"scale_layout": keys.get("scale_layout")}
        fp8bench.assert_correct(input=x, quantized=quantized, scale=scale, **layout)
        out = ops.dequantize(quantized, scale, **layout, dtype=torch.float32)
        fp8bench.assert_correct(quantized=quantized, scale=scale, out=out, **layout)


@pytest.mark.parametrize("granularity", ["tensor", "row", "block", "mx"])
def test_fused_quantizers_and_the_mlp(gpu, granularity):
    x, residual, weight = wide(70, 1024), wide(70, 1024).flip(0), wide(1024)
    quantized, scale = ops.swiglu_quantize(x, granularity=granularity, activation="gelu")
    fp8bench.assert_correct(input=x, quantized=quantized, scale=scale, activation="gelu")
    norm = {"weight": weight, "residual": residual}
    results = ops.rmsnorm_quantize(x, **norm, granularity=granularity, epsilon=1e-5)
    fp8bench.assert_correct(input=x, **norm, **dict(zip(["quantized", "scale", "residual_out"], results)))
    weights = layer_weights(0, 512, 1024, granularity)
    out, residual_out = ops.mlp(x, **norm, **weights)
    fp8bench.assert_correct(x=x, **norm, **weights, out=out, residual_out=residual_out)


@pytest.mark.parametrize("granularity", ["tensor", "row", "block"])
@pytest.mark.parametrize("m", [16, 900])
def test_experts_leave_out_ids_that_name_none(gpu, granularity, m):
    tensors = {"x": wide(m, 512), **routed(m, 12, 4), **layer_weights(8, 256, 512, granularity)}
    tensors["topk_ids"][0, 0], tensors["topk_ids"][1, 0] = -1, 2**32 + 1
    torch.full((2**26,), 1e30, device=gpu)  # what the workspace will hold
    out = ops.moe(**tensors, granularity=granularity)
    tensors["topk_ids"][1, 0] = -1
    fp8bench.assert_correct(**tensors, out=out)


@pytest.mark.parametrize("granularity", ["tensor", "row", "block"])
def test_grouped_and_batched_gemms(gpu, granularity):
    w, w_scale = stacked(3, 256, 384, granularity)
    weights = {"w": w, "w_scale": w_scale}
    x, x_scale = ops.quantize(wide(384, 384), granularity=OF_X[granularity])
    ids = torch.tensor([0] * 128 + [2] * 200 + [-1] * 56, device=gpu)
    for counts in ({"offsets": torch.tensor([0, 5, 5, 384], device=gpu)}, {"m_indices": ids}):
        tensors = {"x": x, "x_scale": x_scale, **weights, **counts}
        fp8bench.assert_correct(**tensors, out=ops.grouped_gemm(**tensors))
    x, x_scale = stacked(3, 50, 384, OF_X[granularity])
    tensors = {"x": x, "x_scale": x_scale[0] if granularity == "tensor" else x_scale, **weights}
    counts = torch.tensor([50, 0, 7], dtype=torch.int32, device=gpu)
    fp8bench.assert_correct(
        **tensors, masked_m=counts, out=ops.grouped_gemm(**tensors, masked_m=counts, rows=57)
    )
    if granularity == "tensor":
        with pytest.raises(ValueError, match="w_scale"):
            ops.batched_gemm(**tensors)
        tensors["w_scale"] = w_scale[0]
    fp8bench.assert_correct(**tensors, out=ops.batched_gemm(**tensors))


def small_model(device):
    first, second = (
        (torch.zeros(n, k, dtype=E4M3, device=device), torch.ones(n // 128, k // 128, device=device))
        for n, k in [(512, 384), (384, 256)]
    )
    if device == "cuda":
        first, second = (ops.quantize(wide(*w.shape) / 32, granularity="block") for w, _ in (first, second))

    def model(x):
        both = ops.linear(x * 2, *first, constant_weights=True)
        h, h_scale = ops.swiglu_quantize(both, granularity="block", swiglu_limit=7.5)
        quantized, scale = ops.quantize(ops.gemm(h, second[0], h_scale, second[1], dtype=torch.float16))
        return ops.dequantize(quantized, scale)

    return model


def test_one_graph_is_traced_for_any_number_of_tokens():
    graphs = []
    model = torch.compile(
        small_model("meta"),
        fullgraph=True,
        dynamic=True,
        backend=lambda graph, _: graphs.append(graph) or graph,
    )
    for tokens in (5, 7, 200):
        assert model(torch.empty(2, tokens, 384, dtype=torch.bfloat16, device="meta")).shape == (
            2,
            tokens,
            384,
        )
    assert len(graphs) == 1 and graphs[0].code.count("torch.ops.fp8bench.") == 5


@pytest.mark.parametrize("options", [{"dynamic": True}, {"mode": "reduce-overhead"}])
def test_compiled_calls_have_the_eager_bits(gpu, options):
    model = small_model(gpu)
    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, **options)
    for tokens in (6, 6, 6, 300):
        x = torch.randn(tokens, 384, device=gpu).bfloat16()
        assert same(compiled(x), model(x))


def test_a_graph_replays_on_new_inputs_even_if_it_was_planned_while_capturing(gpu):
    model, x = small_model(gpu), wide(11, 384)
    weights, picks = layer_weights(8, 256, 384, "block"), routed(11, 8, 2)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = ops.moe(model(x), **picks, **weights)
    for _ in range(3):
        x.normal_()
        picks["topk_ids"].add_(1).remainder_(8)
        graph.replay()
        assert same(out, ops.moe(model(x), **picks, **weights))


def test_threads_share_plans_on_streams_of_their_own(gpu):
    model, weights, picks = small_model(gpu), layer_weights(8, 256, 384, "row"), routed(40, 8, 2)
    inputs = [wide(40, 384) * gain for gain in (1, 2, 3, 4)]
    expected = [ops.moe(model(x), **picks, **weights) for x in inputs]
    torch.cuda.synchronize()

    def work(x, right):
        with torch.cuda.stream(torch.cuda.Stream()):
            return all(
                [same(out, right) for out in [ops.moe(model(x), **picks, **weights) for _ in range(100)]]
            )

    with concurrent.futures.ThreadPoolExecutor(len(inputs)) as pool:
        assert all(pool.map(work, inputs, expected))


def test_pytorchs_own_check_of_an_operator_passes(gpu):
    tests = ["test_faketensor"]  # the others need arithmetic in FP8
    w, w_scale = ops.quantize(wide(256, 512), granularity="block")
    torch.library.opcheck(
        torch.ops.fp8bench.quantize, (wide(6, 512), None, ["granularity=group"]), test_utils=tests
    )
    torch.library.opcheck(
        torch.ops.fp8bench.linear, (wide(6, 512), w, w_scale, None, None, []), test_utils=tests
    )


def test_a_gradient_is_refused_when_it_is_asked_for():
    x = torch.empty(4, 384, dtype=torch.bfloat16, device="meta", requires_grad=True)
    out = small_model("meta")(x)
    with pytest.raises(RuntimeError, match="inference only"):
        out.sum().backward()


def test_what_needs_no_gpu_to_refuse():
    x = wide(4, 256, device="cpu")
    with pytest.raises(ValueError, match="must be on one GPU, and input is on cpu"):
        ops.quantize(x)
    with pytest.raises(ValueError, match="scale must be a tensor, not a float"):
        ops.quantize(x, 0.5)
    with FakeTensorMode(), pytest.raises(ValueError, match="granularity must be one of tensor, row"):
        ops.quantize(torch.empty(4, 256), granularity="rows")


def test_the_librarys_reasons_are_raised(gpu):
    tensors = factors(16, 256, 512, "block")
    for change, reason in [
        ({"w": tensors["w"].t()}, "whose K must be 512, not 256"),
        ({"x": tensors["x"].double()}, "no kernel takes the type 'torch.float64'"),
        ({"w_scale": tensors["w_scale"].cpu()}, "w_scale is on cpu"),
        ({"acumulate": "fast"}, "did you mean 'accumulate'"),
        ({"x_scale": None}, "x_scale must be a tensor"),
    ]:
        with pytest.raises(ValueError, match=reason):
            ops.gemm(**tensors | change)
    weights = layer_weights(4, 128, 256, "row")
    biases = {"w_gate_up_bias": wide(4, 256), "w_down_bias": wide(4, 256)}
    with pytest.raises(NotImplementedError, match="can add biases"):
        ops.moe(wide(4, 256), **routed(4, 4, 2), **weights, **biases, router_weight="input")
