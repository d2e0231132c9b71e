#include "gpu/cuda/entrants.hpp"

#include <fmt/format.h>

#include "gpu/cublaslt_rules.hpp"
#include "gpu/cublaslt_winners.hpp"

namespace fp8bench {
namespace {

GemmEntry own_gemm(const GemmVariant& variant, const GemmProblem& problem, const LaunchOptions& options) {
  return {.variant = variant.name,
          .arithmetic = variant.arithmetic,
          .bind = [=](const GemmBuffers& buffers, void* /*workspace*/) {
            return gemm_launch(variant, problem, buffers, options);
          }};
}

QuantizeEntry own_quantizer(const QuantizeVariant& variant, Op op, const QuantizeProblem& problem,
                            const LaunchOptions& options) {
  const auto launch = op == Op::dequantize ? dequantize_launch : quantize_launch;
  return {.variant = variant.name,
          .workspace_bytes = variant.workspace_bytes,
          .bind = [=](QuantizeBuffers buffers, void* workspace) {
            buffers.workspace = workspace;
            return launch(variant, problem, buffers, options);
          }};
}

std::shared_ptr<DeviceBuffer> zeroed_workspace(std::size_t bytes) {
  if (bytes == 0) return std::make_shared<DeviceBuffer>();
  auto workspace = std::make_shared<DeviceBuffer>(bytes);
  cuda_check(cudaMemset(workspace->data(), 0, bytes), "clearing a workspace");
  return workspace;
}

template <class Buffers, class BuffersOf>
Entrants enter_entry(const Entry<Buffers>& entry, BuffersOf buffers_of) {
  if (!entry.refusal.empty()) return {.refusal = entry.refusal};
  const auto bind = [=, workspace = zeroed_workspace(entry.workspace_bytes)](int copy) {
    return entry.bind(buffers_of(copy), workspace->data());
  };
  return {{{.variant = entry.variant, .arithmetic = entry.arithmetic, .bind = bind}}};
}

Entrants enter_quantizer(const Seat& seat, const DeviceOperands& operands, const LaunchOptions& options) {
  const Op op = operands.spec().op;
  const QuantizeProblem problem = x_problem(operands.spec());
  const auto buffers_of = [&operands](int copy) { return operands.x_buffers(copy); };
  if (seat.plugin != nullptr) {
    const auto& theirs = op == Op::dequantize ? seat.plugin->dequantize : seat.plugin->quantize;
    if (theirs) return enter_entry(theirs(problem, options), buffers_of);
  }
  return enter_entry(own_quantizer(seat.quantizer, op, problem, options), buffers_of);
}

GemmBuffers cublaslt_buffers(const DeviceOperands& operands, bool half, int copy) {
  GemmBuffers buffers = operands.gemm_buffers(copy);
  if (half) {
    buffers.x = operands.at(Part::x_half, copy);
    buffers.w = operands.at(Part::w_half, copy);
  } else if (operands.layout().has(Part::repeated_scale)) {
    const bool of_x = gemm_problem(operands.spec()).x_granularity == Granularity::tensor;
    (of_x ? buffers.x_scales : buffers.w_scales) =
        reinterpret_cast<float*>(operands.at(Part::repeated_scale, copy));
  }
  return buffers;
}

std::vector<std::string> cublaslt_notes(const Case& spec, const GemmProblem& restated, bool half) {
  std::vector<std::string> notes;
  if (half && spec.dtype == WideType::fp16) notes.emplace_back("the operands are fp16, like the output");
  if (half) return notes;
  if (restated.m != spec.m) notes.push_back(fmt::format("M is padded to {}, as cuBLASLt needs", restated.m));
  if (mixes_scales(gemm_problem(spec)))
    notes.emplace_back("the tensor scale is repeated for every row, untimed");
  if (spec.op == Op::linear) notes.emplace_back("the time is of fp8bench's quantizer followed by cuBLASLt");
  return notes;
}

Entrants enter_cublaslt(const DeviceOperands& operands, bool half, CublasLt& cublaslt) {
  const Case& spec = operands.spec();
  const GemmProblem problem = half ? gemm_problem(spec) : restate_for_cublaslt(gemm_problem(spec));
  const auto wide = half ? std::optional(half_type(spec.dtype)) : std::nullopt;
  const CublasLtOffer offer = cublaslt.offer(problem, cublaslt_buffers(operands, half, 0), wide);
  if (!offer.gemm) return {.refusal = offer.refusal};
  const auto configured = [=, &operands, &spec, gemm = offer.gemm](const CublasLtConfig& config) -> Entrant {
    return {.variant = config_name(config),
            .notes = cublaslt_notes(spec, problem, half),
            .extra_out_rows = problem.m - spec.m,
            .bind = [=, &operands](int copy) {
              return gemm->bind(config, cublaslt_buffers(operands, half, copy));
            }};
  };
  Entrants entrants{.library = Library{offer.gemm, problem_key(problem, wide), configured}};
  for (const CublasLtConfig& config : offer.gemm->suggested())
    entrants.candidates.push_back(configured(config));
  return entrants;
}

// Changes the candidates, and those that the library will make.
void amend(Entrants& entrants, const std::function<void(Entrant&)>& change) {
  for (Entrant& candidate : entrants.candidates) change(candidate);
  if (!entrants.library) return;
  entrants.library->configured = [change,
                                  configured = entrants.library->configured](const CublasLtConfig& config) {
    Entrant entrant = configured(config);
    change(entrant);
    return entrant;
  };
}

Entrants enter_gemm(const Seat& seat, const DeviceOperands& operands, const LaunchOptions& options,
                    CublasLt& cublaslt) {
  if (seat.role != Role::own && seat.role != Role::plugin) {
    return enter_cublaslt(operands, seat.role == Role::cublaslt_bf16, cublaslt);
  }
  const GemmProblem problem = gemm_problem(operands.spec());
  const bool theirs = seat.plugin != nullptr && seat.plugin->gemm;
  return enter_entry(theirs ? seat.plugin->gemm(problem, options) : own_gemm(seat.gemm, problem, options),
                     [&operands](int copy) { return operands.gemm_buffers(copy); });
}

void put_in_front(const Entrant& quantizer, Entrant& gemm) {
  gemm.variant = quantizer.variant + "+" + gemm.variant;
  gemm.bind = [bind_quantizer = quantizer.bind, bind_gemm = gemm.bind](int copy) -> Launch {
    return [quantize = bind_quantizer(copy), multiply = bind_gemm(copy)](cudaStream_t stream) {
      quantize(stream);
      multiply(stream);
    };
  };
}

Entrants enter_stages(const Seat& seat, const DeviceOperands& operands, const LaunchOptions& options,
                      CublasLt& cublaslt) {
  const Case& spec = operands.spec();
  if (!spec.multiplies()) return enter_quantizer(seat, operands, options);
  Entrants gemms = enter_gemm(seat, operands, options, cublaslt);
  if (spec.op == Op::gemm || seat.role == Role::cublaslt_bf16 || gemms.candidates.empty()) return gemms;

  Entrants quantizers = enter_quantizer(seat, operands, options);
  if (quantizers.candidates.empty()) return quantizers;
  amend(gemms, [&seat, quantizer = quantizers.candidates.front()](Entrant& gemm) {
    put_in_front(quantizer, gemm);
    if (seat.plugin == nullptr || (seat.plugin->gemm && seat.plugin->quantize)) return;
    gemm.notes.push_back(fmt::format("the {} is fp8bench's", seat.plugin->gemm ? "quantizer" : "GEMM"));
  });
  return gemms;
}

}  // namespace

std::vector<Launch> Entrant::rotation(int copies) const {
  std::vector<Launch> launches(copies);
  for (int copy = 0; copy < copies; ++copy) launches[copy] = bind(copy);
  return launches;
}

Entrants enter(const Seat& seat, const DeviceOperands& operands, const LaunchOptions& options,
               CublasLt& cublaslt) {
  Entrants entrants = enter_stages(seat, operands, options, cublaslt);
  amend(entrants, [&seat](Entrant& entrant) {
    entrant.kernel = seat.kernel;
    entrant.role = seat.role;
  });
  return entrants;
}

}  // namespace fp8bench
