// Where a case's operands and results lie in one block of GPU memory. Nothing here needs a GPU.
//
//   [inputs | outputs] x copies | originals | scratch
//
// Timed launches rotate through the copies. Originals are what only the reference reads. Guard bytes
// surround every part.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/case.hpp"

namespace fp8bench {

enum class Part : std::uint8_t {
  x_wide,
  x_fp8,
  x_scales,
  w_wide,
  w_fp8,
  w_scales,
  bias,
  out,                // of a GEMM or a dequantization
  repeated_scale,     // for cuBLASLt: the tensor scale of a mixed pair, once for each row
  x_half,             // for cublaslt-bf16
  w_half,             // for cublaslt-bf16
  x_expected,         // linear: the reference's quantization of x
  x_expected_scales,  // linear
  baseline_out,       // cuBLASLt's result, where a tolerance needs it
  tallies,            // 64-bit words for digests and counts
};
inline constexpr std::size_t kPartCount = static_cast<std::size_t>(Part::tallies) + 1;

enum class Area : std::uint8_t { absent, inputs, outputs, originals, scratch };

// Rows of bytes. The offset is from the start of the block, and in the first copy.
struct Region {
  int64_t offset = 0;
  int64_t rows = 0;
  int64_t row_bytes = 0;
  int64_t stride_bytes = 0;

  [[nodiscard]] int64_t bytes() const { return rows * stride_bytes; }
};

struct Layout {
  std::array<Area, kPartCount> areas{};
  std::array<Region, kPartCount> regions{};
  int copies = 1;
  int64_t input_bytes = 0;  // of one copy; its outputs follow
  int64_t copy_bytes = 0;
  int64_t originals_bytes = 0;
  // The other sizes mean nothing for a case that is too large for 64-bit addresses, but this one holds.
  double total_bytes = 0;

  [[nodiscard]] Area area(Part part) const { return areas[static_cast<std::size_t>(part)]; }
  [[nodiscard]] const Region& region(Part part) const { return regions[static_cast<std::size_t>(part)]; }
  [[nodiscard]] bool has(Part part) const { return area(part) != Area::absent; }
};

Layout plan_layout(const Case& spec, int copies, bool with_half_operands);

// The type of x_half and w_half. cuBLASLt makes an fp16 output only from fp16 operands.
constexpr WideType half_type(WideType dtype) { return dtype == WideType::fp16 ? dtype : WideType::bf16; }

// Bytes among a copy's outputs that no kernel may write.
struct Fence {
  std::string place;  // such as "after the output"
  Region region;
};

// Together with the outputs they cover that area exactly. A GEMM whose M is padded has `extra_out_rows`.
std::vector<Fence> output_fences(const Layout& layout, int64_t extra_out_rows);

}  // namespace fp8bench
