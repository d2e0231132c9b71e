#include "gpu/cuda/checker.hpp"

#include "check/dump.hpp"
#include "reference/quantize_judge.hpp"

namespace fp8bench {

Finding Checker::check(const Entrant& entrant) {
  now_running_("");
  operands_.poison(1);
  if (quantizes(entrant))
    poison_quantized(cuda_backend(), x_problem(operands_.spec()), operands_.x_buffers(0));
  now_running_(entrant.kernel);
  return launch_and_examine(entrant, entrant.bind(0), 1);
}

Finding Checker::check_replay(const Entrant& entrant, cudaGraphExec_t graph) {
  now_running_("");
  operands_.poison(operands_.layout().copies);
  const auto replay = [=](cudaStream_t stream) {
    cuda_check(cudaGraphLaunch(graph, stream), "launching a graph");
  };
  return launch_and_examine(entrant, replay, operands_.layout().copies);
}

void Checker::keep_as_baseline() {
  if (!operands_.layout().has(Part::baseline_out)) return;
  const GemmProblem problem = gemm_problem(operands_.spec());
  baseline_ = out_matrix(problem, operands_.at(Part::baseline_out));
  convert(cuda_backend(), out_matrix(problem, operands_.at(Part::out)), *baseline_);
}

Finding Checker::launch_and_examine(const Entrant& entrant, const Launch& launch, int copies) {
  now_running_(entrant.kernel);
  {
    const ProfilerRange range(entrant.kernel + " " + entrant.variant);
    launch(stream_);
    cuda_check(cudaGetLastError(), "launching a kernel");
    cuda_check(cudaDeviceSynchronize(), "running a kernel");
  }
  now_running_("");
  if (operands_.repair_inputs()) return {{Status::fail, "wrote out of bounds, into the inputs"}};

  const GemmArithmetic declared = entrant.arithmetic.value_or(GemmArithmetic{false, 0});
  const std::vector<std::uint64_t> digests = operands_.output_digests(copies);
  Finding finding;
  for (int copy = 0; copy < copies && finding.verdict.status == Status::pass; ++copy) {
    const ResultKey key{digests[copy], entrant.role, declared.k_splits, declared.wgmma};
    if (!findings_.contains(key)) findings_.emplace(key, judge(entrant, copy));
    finding = findings_.at(key);
    finding.copy = copy;
  }
  return finding;
}

Finding Checker::judge(const Entrant& entrant, int copy) {
  const Case& spec = operands_.spec();
  Finding finding;
  Op stage = spec.op == Op::linear ? Op::quantize : spec.op;
  if (quantizes(entrant) || spec.op == Op::dequantize) finding.verdict = judge_x(copy);
  if (spec.multiplies() && finding.verdict.status == Status::pass) {
    stage = Op::gemm;
    finding.verdict = judge_product(entrant, copy);
  } else if (spec.multiplies()) {
    finding.verdict.reason.insert(0, "in quantizing x: ");
  }
  if (finding.verdict.status == Status::fail && entrant.role != Role::cublaslt_bf16)
    finding.wrong_stage = stage;

  if (const std::string places = operands_.breached_fences(copy, entrant.extra_out_rows); !places.empty()) {
    const std::string also = finding.verdict.reason.empty() ? "" : "; " + finding.verdict.reason;
    finding.verdict.status = Status::fail;
    finding.verdict.reason = "wrote out of bounds: " + places + also;
  }
  return finding;
}

Verdict Checker::judge_x(int copy) const {
  const Case& spec = operands_.spec();
  const QuantizeProblem problem = x_problem(spec);
  const QuantizeBuffers buffers = operands_.x_buffers(copy);
  const Matrix input = wide_matrix(problem, operands_.at(Part::x_wide));
  const ScaledMatrix quantized = scaled_matrix(problem, buffers.fp8, buffers.scales);
  const QuantizeClaim claim = quantize_claim(spec, operands_.x_static_scale());
  if (spec.op != Op::dequantize) return judge_quantize(cuda_backend(), input, quantized, claim);
  return judge_dequantize(cuda_backend(), quantized, wide_matrix(problem, buffers.wide), input, claim);
}

Verdict Checker::judge_product(const Entrant& entrant, int copy) {
  const Case& spec = operands_.spec();
  const bool half = entrant.role == Role::cublaslt_bf16;
  std::optional<GemmJudge>& gemm_judge = half ? half_judge_ : fp8_judge_;
  if (!gemm_judge) gemm_judge.emplace(cuda_backend(), product_inputs(half));

  GemmClaim claim = gemm_claim(spec, sm_, entrant.arithmetic);
  claim.baseline = baseline_;
  // A tolerance is about FP8, and one against cuBLASLt is about the others.
  const bool is_baseline = entrant.role != Role::own && entrant.role != Role::plugin;
  if (half || (is_baseline && operands_.layout().has(Part::baseline_out))) claim.tolerance.reset();
  if (half) claim.accumulate = Accumulate::precise;
  return gemm_judge->judge(out_matrix(gemm_problem(spec), operands_.at(Part::out, copy)), claim);
}

GemmInputs Checker::product_inputs(bool half) const {
  const Case& spec = operands_.spec();
  GemmBuffers buffers = operands_.gemm_buffers(0);
  if (spec.op == Op::linear) {
    // The first stage has been found exact by now, and its outputs do not outlast the next poisoning.
    buffers.x = operands_.at(Part::x_expected);
    buffers.x_scales = reinterpret_cast<const float*>(operands_.at(Part::x_expected_scales));
  }
  GemmInputs inputs = gemm_inputs(gemm_problem(spec), buffers);
  if (half)
    return {{operands_.half_matrix(Part::x_half)}, {operands_.half_matrix(Part::w_half)}, inputs.bias};
  inputs.wide_x = wide_matrix(x_problem(spec), operands_.at(Part::x_wide));
  inputs.wide_w = wide_matrix(w_problem(spec), operands_.at(Part::w_wide));
  return inputs;
}

bool Checker::quantizes(const Entrant& entrant) const {
  const Op op = operands_.spec().op;
  return op == Op::quantize || (op == Op::linear && entrant.role != Role::cublaslt_bf16);
}

std::filesystem::path Checker::dump(const Entrant& entrant, const Finding& finding,
                                    const std::filesystem::path& directory) const {
  const Case& spec = operands_.spec();
  std::array<std::vector<std::uint8_t>, kPartCount> on_host;
  const auto fetch = [&](Part part) {
    std::vector<std::uint8_t>& bytes = on_host[static_cast<std::size_t>(part)];
    const int64_t count = operands_.layout().region(part).bytes();
    if (count > 0) bytes = download(operands_.at(part, finding.copy), count);
    return bytes.data();
  };

  DumpLabel label{directory, spec.id, entrant.kernel, Match::exact, 0, sm_};
  if (finding.wrong_stage == Op::quantize) {
    return dump_quantize(label, x_problem(spec),
                         {fetch(Part::x_wide), fetch(Part::x_fp8), fetch(Part::x_scales)});
  }
  if (finding.wrong_stage == Op::dequantize) {
    return dump_dequantize(label, x_problem(spec),
                           {fetch(Part::out), fetch(Part::x_fp8), fetch(Part::x_scales)});
  }
  const GemmClaim claim = gemm_claim(spec, sm_, entrant.arithmetic);
  label.required = claim.required;
  label.k_splits = claim.k_splits.value_or(0);
  return dump_gemm(label, gemm_problem(spec),
                   {fetch(Part::x_fp8), fetch(Part::w_fp8), reinterpret_cast<float*>(fetch(Part::x_scales)),
                    reinterpret_cast<float*>(fetch(Part::w_scales)), fetch(Part::bias), fetch(Part::out)});
}

}  // namespace fp8bench
