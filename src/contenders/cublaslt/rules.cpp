#include "contenders/cublaslt/rules.hpp"

namespace fp8bench {

GemmProblem restate_for_cublaslt(GemmProblem problem) {
  if (mixes_scales(problem)) problem.x_granularity = problem.w_granularity = Granularity::row;
  if (problem.block_scaled()) problem.m = round_up(problem.m, 4);
  return problem;
}

std::string cublaslt_refusal(const GemmProblem& problem) {
  const int out_bytes = bytes_of(problem.out_type);
  if (problem.x_format == Fp8Format::e5m2 && problem.w_format == Fp8Format::e5m2) {
    return "cuBLASLt does not multiply e5m2 by e5m2";
  }
  if (problem.k % 16 != 0) return "cuBLASLt needs K to be a multiple of 16";
  if (problem.n * out_bytes % 16 != 0) {
    return "cuBLASLt needs N to be a multiple of " + std::to_string(16 / out_bytes);
  }
  if (!problem.aligned || problem.x_stride % 16 != 0 || problem.w_stride % 16 != 0 ||
      problem.out_stride * out_bytes % 16 != 0) {
    return "cuBLASLt needs every row to start at a multiple of 16 bytes";
  }
  return "";
}

}  // namespace fp8bench
