// The portable GEMM's variants, and which of them suits a problem.
#include <algorithm>

#include "kernels/gemm/portable/portable.hpp"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace {

constexpr int kLoneShape = 1;
constexpr int kFlatShape = 2;
constexpr std::array kPortableSplits{1, 2, 3, 4, 6, 8, 12, 16};

int64_t tiles_of(const PortableShape& shape, const Product& problem) {
  return ceil_div(problem.m(), shape.m) * ceil_div(problem.n(), shape.n);
}

int resident_blocks(const PortableShape& shape, const DeviceLimits& device) {
  constexpr int kReservedBytes = 1024;
  return std::max(device.shared_bytes_per_sm / (shape.shared_bytes() + kReservedBytes), 1);
}

GemmVariant portable_variant(int shape_index, int splits, const Product& problem,
                             const DeviceLimits& device) {
  const PortableShape& shape = kPortableShapes[shape_index];
  GemmVariant variant{.name = "portable-" + std::to_string(shape.m) + "x" + std::to_string(shape.n) +
                              (shape.warps == 8 ? "-8warps" : "") +
                              (splits > 1 ? "-split" + std::to_string(splits) : ""),
                      .tile_m = shape.m,
                      .tile_n = shape.n,
                      .shape_index = shape_index,
                      .arithmetic = portable_arithmetic(shape_index, problem, device)};
  variant.arithmetic.k_splits = splits;
  const int64_t tiles = tiles_of(shape, problem);
  if (splits > 1) {
    variant.counter_bytes = portable_counter_bytes(tiles);
    variant.workspace_bytes = variant.counter_bytes + sizeof(float) * tiles * splits * shape.m * shape.n;
  }
  return variant;
}

// Flat tiles serve few rows, and problems of so few tiles that large ones would leave many SMs idle. K is
// split while all blocks are resident and each has enough of it to fill its stages. Past two blocks on an SM,
// a further split must also lighten the busiest SM.
GemmVariant suitable_variant(const Product& problem, const DeviceLimits& device) {
  const bool is_alone_on_its_sm = tiles_of(kPortableShapes[0], problem) <= device.sm_count;
  const int large = is_alone_on_its_sm ? kLoneShape : large_portable_shape(device);
  const PortableShape& flat = kPortableShapes[kFlatShape];
  // A large tile with block scales is slower, so flat ones pay for longer.
  const int flat_tiles_per_large = problem.block_scaled() ? 4 : 3;
  const bool few =
      problem.m() <= flat.m || tiles_of(flat, problem) <= int64_t{flat_tiles_per_large} * device.sm_count;
  if (!few || problem.batch_invariant) return portable_variant(large, 1, problem, device);
  int chosen = 1;
  const auto per_sm = [&](int splits) { return ceil_div(tiles_of(flat, problem) * splits, device.sm_count); };
  for (const int splits : kPortableSplits) {
    if (per_sm(splits) > resident_blocks(flat, device) || problem.k_blocks() < int64_t{splits} * flat.stages)
      break;
    if (per_sm(chosen) < 2 || per_sm(splits) * chosen < per_sm(chosen) * splits) chosen = splits;
  }
  return portable_variant(kFlatShape, chosen, problem, device);
}

}  // namespace

int large_portable_shape(const DeviceLimits& device) {
  return resident_blocks(kPortableShapes[0], device) > 1 ? 0 : kLoneShape;
}

// fp16's sums keep all of fp32's bits, so a large tile leaves them in the tensor core.
GemmArithmetic portable_arithmetic(int shape_index, const Product& problem, const DeviceLimits& device) {
  const Instruction instruction = device.portable_instruction();
  const bool runs = instruction == Instruction::warp_fp16 && !problem.block_scaled() &&
                    !kPortableShapes[shape_index].is_flat();
  return {instruction, 1, runs ? Accumulate::fast : Accumulate::precise};
}

std::vector<GemmVariant> portable_variants(const Product& problem, const DeviceLimits& device) {
  std::vector<GemmVariant> variants{suitable_variant(problem, device)};
  variants.front().name = "portable";
  for (int index = 0; index < std::ssize(kPortableShapes); ++index) {
    for (const int splits : kPortableSplits) {
      if (splits == 1 || kPortableShapes[index].is_flat())
        variants.push_back(portable_variant(index, splits, problem, device));
    }
  }
  return variants;
}

std::string_view portable_refusal(const GemmVariant& variant, const Product& problem) {
  const int splits = variant.arithmetic.k_splits;
  if (splits > 1 && problem.batch_invariant) return "it splits K, which batch_invariant forbids";
  if (splits > 1 && splits > problem.k_blocks()) return "K has fewer blocks of 128 than it has splits";
  return grid_refusal(tiles_of(kPortableShapes[variant.shape_index], problem));
}

}  // namespace fp8bench
