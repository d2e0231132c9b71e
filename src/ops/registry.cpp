#include <stdexcept>

#include "ops/operation.hpp"

namespace fp8bench {

// Each NAME is a folder beside this file, which defines NAME_operation().
#define FP8BENCH_OPERATIONS(X) \
  X(gemm)                      \
  X(linear)                    \
  X(quantize)                  \
  X(dequantize)                \
  X(grouped_gemm)              \
  X(batched_gemm)              \
  X(swiglu_quantize)           \
  X(rmsnorm_quantize)          \
  X(mlp)                       \
  X(moe)

#define FP8BENCH_DECLARE_OPERATION(name) const Operation& name##_operation();
FP8BENCH_OPERATIONS(FP8BENCH_DECLARE_OPERATION)

const std::vector<const Operation*>& operations() {
#define FP8BENCH_LIST_OPERATION(name) &name##_operation(),
  static const std::vector kAll{FP8BENCH_OPERATIONS(FP8BENCH_LIST_OPERATION)};
  return kAll;
}

std::vector<std::string> operation_names() {
  std::vector<std::string> names;
  for (const Operation* operation : operations()) names.push_back(operation->name);
  return names;
}

std::vector<std::pair<std::string, std::string>> tensors_of_dumps() {
  std::vector<std::pair<std::string, std::string>> lists;
  for (const Operation* operation : operations()) {
    if (!operation->dump_tensors.empty()) lists.emplace_back(operation->name, operation->dump_tensors);
  }
  return lists;
}

bool is_weight(std::string_view parameter) {
  return parameter == "w" || parameter.starts_with("w_") || parameter == "bias" || parameter == "weight";
}

const Operation& operation_named(std::string_view name) {
  for (const Operation* operation : operations()) {
    if (operation->name == name) return *operation;
  }
  throw std::logic_error("no operation is called " + std::string(name));
}

}  // namespace fp8bench
