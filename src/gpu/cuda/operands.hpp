// A case's operands and results in GPU memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "check/real_operands.hpp"
#include "gpu/cuda/resources.hpp"
#include "gpu/layout.hpp"
#include "reference/matrix.hpp"

namespace fp8bench {

// The block of GPU memory that one case after another is laid out in.
class Arena {
 public:
  // Throws OutOfDeviceMemory, with the size needed, unless there is room for `bytes` and for checking.
  std::uint8_t* reserve(double bytes);

 private:
  DeviceBuffer block_;
};

class DeviceOperands {
 public:
  // Fills every copy. `memory` has the layout's size.
  DeviceOperands(const Case& spec, const Layout& layout, std::uint8_t* memory);

  [[nodiscard]] const Case& spec() const { return spec_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  // For every row of the case.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  // 0 where x's scale is dynamic.
  [[nodiscard]] float x_static_scale() const { return x_static_scale_; }

  // Null for a part that the case lacks. Only inputs and outputs have further copies.
  [[nodiscard]] std::uint8_t* at(Part part, int copy = 0) const;
  [[nodiscard]] GemmBuffers gemm_buffers(int copy) const;
  // The quantizer's; in dequantize, `wide` is the output.
  [[nodiscard]] QuantizeBuffers x_buffers(int copy) const;
  // x_half or w_half.
  [[nodiscard]] Matrix half_matrix(Part part) const;

  // Fills the outputs and their fences, in the first `copies`, with kPoisonByte.
  void poison(int copies) const;
  // A hash of each copy's outputs and fences.
  [[nodiscard]] std::vector<std::uint64_t> output_digests(int copies) const;
  // Where a kernel has written outside its outputs, or "".
  [[nodiscard]] std::string breached_fences(int copy, int64_t extra_out_rows) const;
  // Makes the inputs again if a kernel has changed any of them, and says whether one had.
  bool repair_inputs();

 private:
  void fill();
  void fill_x(const RealOperands& real);
  void fill_w(const RealOperands& real);
  void fill_for_cublaslt() const;
  void replicate() const;
  void upload_rows(Part part, const void* dense) const;
  void clear(Part part) const;
  [[nodiscard]] std::uint64_t* zeroed_tallies() const;
  [[nodiscard]] std::vector<std::uint64_t> input_digests() const;

  Case spec_;
  Layout layout_;
  std::uint8_t* memory_;
  std::vector<std::string> notes_;
  float x_static_scale_ = 0;
  std::vector<std::uint64_t> intact_digests_;
};

}  // namespace fp8bench
