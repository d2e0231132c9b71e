// The first question that a kernel answers: can it run this problem on this device, and as which variant?
// Everything here is plain C++ and needs no GPU. launch.hpp asks the second question.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernels/arithmetic.hpp"
#include "kernels/problems.hpp"

namespace fp8bench {

// What the planners need to know of a GPU. The defaults describe an H100 SXM.
struct DeviceLimits {
  int sm = 90;
  int sm_count = 132;
  int shared_bytes_per_sm = 233472;
  int shared_bytes_per_block = 232448;  // with opt-in
  int64_t l2_bytes = 52428800;
  double peak_memory_gbps = 3352.32;  // from the memory's clock and width; 0 if unknown
  int code_sm = 0;                    // what the portable kernels were compiled for, where that is not `sm`

  // sm_90 and sm_100 have no `mma.sync` for FP8.
  [[nodiscard]] constexpr Instruction portable_instruction() const {
    const int major = (code_sm == 0 ? sm : code_sm) / 10;
    return major == 9 || major == 10 ? Instruction::warp_fp16 : Instruction::warp_fp8;
  }
};

enum class GemmKernel : std::uint8_t { persistent, low_latency, portable };

struct GemmVariant {
  std::string name;
  GemmKernel kernel = GemmKernel::portable;
  int tile_m = 0;       // rows of the output that a thread block computes at a time
  int tile_n = 0;       // columns
  int cluster_m = 1;    // tiles, one above the other, whose blocks share their loads of w
  int shape_index = 0;  // in kTileShapes, or for the portable kernel in kPortableShapes
  GemmArithmetic arithmetic;
  std::size_t workspace_bytes = 0;
  std::size_t counter_bytes = 0;  // at the start of the workspace; the rest need not be zeroed
  // It first copies both operands, and all else here describes the product of the copies.
  bool realigns = false;

  // It first restates MXFP8 operands, and the members above describe the GEMM that follows.
  [[nodiscard]] bool restates() const { return arithmetic.mx_scales != MxScales::promoted; }
  [[nodiscard]] bool folds() const { return arithmetic.mx_scales == MxScales::folded; }
  [[nodiscard]] bool mixes() const { return restates() && !folds() && kernel == GemmKernel::low_latency; }
};

struct QuantizeVariant {
  std::string name;
  std::size_t workspace_bytes = 0;
};

// A variant of the catalog, and why it cannot run the problem at hand; `refusal` is empty where it can.
template <class Variant>
struct Offer {
  Variant variant;
  std::string refusal;
};

// Every variant in the catalog, whatever the problem: first those that can run it, the planner's pick
// leading, then those that cannot. Empty problems can be run too.
std::vector<Offer<GemmVariant>> gemm_offers(const Product& problem, const DeviceLimits& device);
std::vector<Offer<QuantizeVariant>> quantize_offers(const QuantizeProblem& problem,
                                                    const DeviceLimits& device);
std::vector<Offer<QuantizeVariant>> dequantize_offers(const QuantizeProblem& problem,
                                                      const DeviceLimits& device);

// The refusal in one variant's offer.
std::string gemm_refusal(const GemmVariant& variant, const Product& problem, const DeviceLimits& device);

}  // namespace fp8bench
