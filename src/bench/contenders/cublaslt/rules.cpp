#include <sstream>

#include "bench/contenders/cublaslt/rules.hpp"

namespace fp8bench {

Product as_tiled_mx(Product problem) {
  for (Operand* operand : {&problem.x, &problem.w}) {
    operand->scaling = kPerMxGroup;
    operand->scale_type = Element::e8m0;
    *operand = batched(with_tiled_scales(*operand), operand->batches);
  }
  problem.accumulate = Accumulate::precise;  // that mode has no other
  return problem;
}

Product restate_for_cublaslt(Product problem) {
  if (problem.is_mx()) problem = as_tiled_mx(problem);
  if (mixes_scales(problem)) {
    for (Operand* operand : {&problem.x, &problem.w}) {
      operand->scaling = kPerRow;
      operand->scale_strides = {1, 1, operand->rows};
    }
  }
  if (problem.block_scaled() && problem.x.batches == 1)
    problem = with_rows(problem, round_up(problem.m(), 4));
  return problem;
}

Product with_rows(Product problem, int64_t rows) {
  problem.x.rows = problem.out.rows = rows;
  problem.x.batches = problem.w.batches = problem.out.batches = 1;
  problem.x = as_factor(problem.x);
  problem.w = as_factor(problem.w);
  return problem;
}

std::string cublaslt_refusal(const Product& problem, bool grouped) {
  const int out_bytes = bytes_of(problem.out.type);
  if (problem.x.type == Element::e5m2 && problem.w.type == Element::e5m2) {
    return "cuBLASLt does not multiply e5m2 by e5m2";
  }
  if (problem.has_fp8_output() && !problem.is_fp8())
    return "cuBLASLt makes an FP8 output only from FP8 operands";
  if (problem.is_mx() && problem.k() % kMxGroup != 0)
    return "with MXFP8, cuBLASLt needs K to be a multiple of 32";
  if (problem.block_scaled() && !grouped && problem.m() % 4 != 0)
    return "with block scales, cuBLASLt needs M to be a multiple of 4";
  if (problem.k() % 16 != 0) return "cuBLASLt needs K to be a multiple of 16";
  if (problem.n() * out_bytes % 16 != 0) {
    return "cuBLASLt needs N to be a multiple of " + std::to_string(16 / out_bytes);
  }
  if (!problem.aligned() || problem.x.strides.row % 16 != 0 || problem.w.strides.row % 16 != 0 ||
      problem.out.strides.row * out_bytes % 16 != 0) {
    return "cuBLASLt needs every row to start at a multiple of 16 bytes";
  }
  return "";
}

// With row scales and `c`, cuBLASLt 13.1 hangs with option 4 of tiles such as 16 x 704 and 32 x 320. It has
// no call that gives a tile's size, so this covers all of the newer tiles.
bool may_hang(const Product& problem, const CublasLtConfig& config) {
  constexpr int kFirstNewerTile = 36;  // CUBLASLT_MATMUL_TILE_8x128
  constexpr int kFirstHangingOption = 4;
  return problem.adds && problem.w.scaling.is_row() && config.tile >= kFirstNewerTile &&
         config.option >= kFirstHangingOption;
}

std::string cublaslt_warning(int sm, const std::string& version) {
  int major = 0;
  int minor = 0;
  char dot = 0;
  std::istringstream(version) >> major >> dot >> minor;
  if (sm / 10 != 12 || version.empty() || std::pair(major, minor) >= std::pair(13, 3)) return "";
  return "cuBLASLt " + version +
         " has known FP8 faults on this GPU, which CUDA 13.2 mends; suspect it first if its rows fail";
}

}  // namespace fp8bench
