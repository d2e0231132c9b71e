// Which contenders a case's `kernels` stand for. Nothing here needs a GPU.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/case.hpp"
#include "gpu/contender.hpp"

namespace fp8bench {

enum class Role : std::uint8_t { own, cublaslt, cublaslt_heuristic, cublaslt_control, cublaslt_bf16, plugin };

// One row of a case, before anything has run.
struct Seat {
  std::string kernel;
  Role role = Role::own;
  std::string refusal;                // why it is skipped, where that is known without a GPU
  GemmVariant gemm;                   // ours, in gemm and linear
  QuantizeVariant quantizer;          // ours, in quantize and dequantize, and for all roles in linear
  const Contender* plugin = nullptr;  // one of those given to line_up()
};

// At least one seat, in the order of `spec.kernels`, then the plug-ins.
std::vector<Seat> line_up(const Case& spec, const DeviceLimits& device, const std::vector<Contender>& plugins,
                          bool dependent_launch = true);

// The kernel names of line_up().
std::vector<std::string> row_kernels(const Case& spec, const DeviceLimits& device,
                                     const std::vector<Contender>& plugins);

struct NamedContender {
  const char* kernel;
  Role role;
  const char* description;
};

// What `kernels` takes besides "fp8bench:VARIANT".
const std::vector<NamedContender>& named_contenders();

struct OwnKernel {
  Op op;  // linear runs the kernels of quantize and gemm
  std::string name;
  std::vector<std::string> variants;
};

// The whole catalog.
std::vector<OwnKernel> own_kernels();

// Throws InputError, with the nearest valid choice, if one of `kernels` is no contender and matches no
// variant in the catalog.
void require_known_kernels(const std::vector<std::string>& kernels);

}  // namespace fp8bench
