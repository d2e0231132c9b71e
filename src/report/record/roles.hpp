// What a row's role was before reports recorded it. Only here may the record know names of kernels and ops.
#pragma once

#include <string_view>

#include "report/record/record.hpp"

namespace fp8bench {

// Also for a row of which no more than the kernel's name is known, as after a crash or from a dump.
inline Row::Role role_by_name(std::string_view kernel) {
  using enum Row::Role;
  if (kernel.starts_with("fp8bench")) return kernel == "fp8bench" ? own : variant;
  if (kernel == "cublaslt") return baseline;
  if (kernel == "cublaslt-bf16") return unquantized;
  if (kernel.starts_with("cublaslt")) return kernel == "cublaslt-control" ? repeat : untuned;
  if (kernel.starts_with("plugin:")) return plugin;
  return kernel == "model" ? model : external;
}

// The kernel less its variant, where it is "plugin:NAME:VARIANT".
inline std::string_view without_plugin_variant(std::string_view kernel) {
  constexpr std::string_view kPrefix = "plugin:";
  return kernel.starts_with(kPrefix) ? kernel.substr(0, kernel.find(':', kPrefix.size())) : kernel;
}

inline bool is_plugin_variant(std::string_view kernel) { return without_plugin_variant(kernel) != kernel; }

// Whether a library launched one GEMM for each expert. No engine does, so a speedup over it would say
// nothing.
inline bool is_expert_loop(const Row& row) {
  return row.is_library() && row.variant.find("per-expert") != std::string::npos;
}

// The baseline of `linear` includes our own quantizer, so it would hide a slowdown of that.
inline bool is_control_by_name(const Row& row) {
  return row.role == Row::Role::baseline && field_or<std::string>(row.fields, "op", "") != "linear";
}

}  // namespace fp8bench
