#include "edge_cases.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/core/names.hpp"
#include "ops/grouped_gemm/grouped.hpp"

namespace fp8bench::test {
namespace {

using enum Granularity;

struct Shape {
  int64_t m;
  int64_t n;  // unused by quantizers
  int64_t k;
  int64_t row_padding = 0;
  int64_t base_offset = 0;
};

struct ScaleMode {
  Granularity x;
  Granularity w;
  Accumulate accumulate;
  ScaleLayout layout = ScaleLayout::plain;
};

using ScaleModes = std::span<const ScaleMode>;

constexpr std::array<ScaleMode, 5> kScaleModes = {{{tensor, tensor, Accumulate::fast},
                                                   {row, row, Accumulate::precise},
                                                   {block, block, Accumulate::precise},
                                                   {row, tensor, Accumulate::fast},
                                                   {tensor, row, Accumulate::precise}}};
constexpr ScaleModes kUsualModes = ScaleModes(kScaleModes).first(3);
constexpr std::array<ScaleMode, 3> kMxModes = {{{mx, mx, Accumulate::fast, ScaleLayout::tiled},
                                                {mx, mx, Accumulate::precise},
                                                {mx_block, mx_block, Accumulate::fast}}};

Case for_all_variants(Case spec, const Shape& shape, std::size_t turn) {
  spec.row_padding = shape.row_padding;
  spec.base_offset = shape.base_offset;
  spec.dtype = static_cast<WideType>(turn % 3);
  spec.seed = turn;
  spec.kernels = {"fp8bench:*"};
  return spec;
}

// Types, formats and bias take turns with periods that share no factor, so each mode meets them all.
void add_gemms(const std::vector<Shape>& shapes, ScaleModes modes, std::vector<Case>& cases) {
  for (const Shape& shape : shapes) {
    for (const ScaleMode& mode : modes) {
      const std::size_t turn = cases.size();
      Case spec = for_all_variants(gemm_case(shape.m, shape.n, shape.k, mode.x), shape, turn);
      spec.weight_granularity = mode.w;
      spec.accumulate = mode.accumulate;
      spec.scale_layout = mode.layout;
      spec.bias = turn % 2 == 1;
      // Most variants are e4m3's alone, so a lone mode keeps to that.
      const std::size_t formats = modes.size() > 1 ? turn % 7 : 0;
      if (formats == 3 || formats == 6) spec.format = Fp8Format::e5m2;
      if (formats >= 5) spec.weight_format = Fp8Format::e5m2;
      cases.push_back(spec);
    }
  }
}

// Groups on both operands, and every kind of scales with a `c` or an FP8 output.
void add_training_gemms(const std::vector<Shape>& shapes, std::vector<Case>& cases) {
  constexpr ScaleMode kGroups{group, group, Accumulate::precise};
  constexpr std::array kModes{kGroups,        kScaleModes[0], kGroups, kScaleModes[1],
                              kScaleModes[2], kMxModes[0],    kGroups};
  const std::size_t first = cases.size();
  add_gemms(shapes, kModes, cases);
  for (std::size_t turn = first; turn < cases.size(); ++turn) {
    Case& spec = cases[turn];
    const std::size_t formats = turn % 11;
    spec.format = formats == 1 || formats == 5 || formats == 8 ? Fp8Format::e5m2 : Fp8Format::e4m3;
    spec.weight_format = formats == 3 || formats == 8 ? Fp8Format::e5m2 : Fp8Format::e4m3;
    spec.add = turn % 5 < 3;
    if (turn % 5 == 2 || turn % 5 == 3) spec.out_format = static_cast<Fp8Format>(turn % 13 % 2);
  }
}

void add_casts(const std::vector<Shape>& shapes, std::vector<Case>& cases) {
  for (const Shape& shape : shapes) {
    for (const Granularity granularity :
         {tensor, tensor, tensor, row, group, group, block, mx, mx, mx_block, row}) {
      const std::size_t turn = cases.size();
      Case spec = for_all_variants(quantizer_case("quantize", shape.m, shape.k, granularity), shape, turn);
      spec.transpose = turn % 2 == 0 ? Transpose::both : Transpose::only;
      spec.format = static_cast<Fp8Format>(turn % 7 % (is_mx(granularity) ? 2 : 3));
      spec.data = turn % 5 < 2 ? Data::hazards : Data::outliers;
      if (granularity == group) spec.group_size = kScaleBlock >> turn % 13 % 3;
      if (granularity == mx && turn % 4 < 2) spec.scale_layout = ScaleLayout::tiled;
      if (granularity == row && turn % 4 == 0) spec.recipe = Recipe::vllm;
      if (granularity == tensor && turn % 3 > 0) spec.scale_source = ScaleSource::calibrated;
      spec.record_amax = spec.scale_source == ScaleSource::calibrated && turn % 17 < 12;
      cases.push_back(spec);
      spec.transpose = Transpose::none;
      if (spec.record_amax) cases.push_back(spec);
    }
  }
}

// bf16, so that the Hopper kernel takes them. tests/bench/cuda/experts_test.cpp has the edges.
void add_experts(const std::vector<int64_t>& group_sizes, int64_t n, int64_t k, std::vector<Case>& cases) {
  for (const ScaleModes modes : {kUsualModes, ScaleModes(kMxModes)}) {
    for (const auto& layout : names_of(ExpertLayout{})) {
      const ScaleMode& mode = modes[cases.size() % modes.size()];
      Case spec = gemm_case(0, n, k, mode.x == mx_block ? mx : mode.x);
      spec.weight_granularity = mode.w;
      spec.op = "grouped_gemm";
      spec.accumulate = mode.accumulate;
      spec.mixture = {.group_sizes = group_sizes, .layout = layout.value};
      spec.kernels = {"fp8bench:*"};
      settle_mixture(spec);
      cases.push_back(spec);
    }
  }
}

// Options take turns with periods that share no factor.
void add_fused(const std::vector<Shape>& shapes, std::vector<Case>& cases) {
  for (const Shape& shape : shapes) {
    for (std::size_t step = 0; step < 2 * 4 * 2; ++step) {
      const std::size_t turn = cases.size();
      const bool is_norm = step % 2 == 1;
      Case spec = quantizer_case(is_norm ? "rmsnorm_quantize" : "swiglu_quantize", shape.m, shape.k,
                                 std::array{tensor, tensor, row, group}[step / 2 % 4]);
      spec = for_all_variants(spec, shape, turn);
      if (step / 2 % 4 == 0) spec.scale_source = ScaleSource::calibrated;
      if (spec.granularity == group) spec.group_size = kScaleBlock >> turn % 7 % 3;
      spec.format = static_cast<Fp8Format>(turn % 11 % 3);
      if (turn % 5 == 0) spec.scale_format = ScaleFormat::ue8m0;
      if (turn % 13 < 3) spec.recipe = Recipe::vllm;
      spec.data = turn % 17 < 4 ? Data::hazards : turn % 17 < 8 ? Data::outliers : Data::normal;
      spec.fusion = {.rounding = static_cast<Rounding>(turn % 19 % 3),
                     .gate_layout = static_cast<GateLayout>(turn % 23 % 3),
                     .activation = static_cast<Activation>(turn % 29 % 2),
                     .swiglu_limit = turn % 31 < 10 ? 1.5F : kNoLimit,
                     .residual = step >= 8};
      cases.push_back(spec);
    }
  }
}

// Rules, layouts and formats take turns.
void add_mx_quantizers(const std::vector<Shape>& shapes, std::vector<Case>& cases) {
  constexpr std::array kRules{Recipe::standard,     Recipe::ocp,          Recipe::torchao,
                              Recipe::torchao_ceil, Recipe::torchao_even, Recipe::compressed_tensors,
                              Recipe::standard};
  for (const Shape& shape : shapes) {
    for (const std::string op : {"quantize", "dequantize", "swiglu_quantize", "rmsnorm_quantize"}) {
      for (const ScaleMode& mode : kMxModes) {
        if (mode.x == mx_block && op.ends_with("_quantize")) continue;
        const std::size_t turn = cases.size();
        Case spec = for_all_variants(quantizer_case(op, shape.m, shape.k, mode.x), shape, turn);
        spec.scale_layout = mode.layout;
        spec.recipe = kRules[turn % kRules.size()];
        spec.format = turn % 11 < 3 ? Fp8Format::e5m2 : Fp8Format::e4m3;
        spec.data = turn % 13 < 5 ? Data::hazards : Data::outliers;
        cases.push_back(spec);
      }
    }
  }
}

void add_quantizers(const std::vector<Shape>& shapes, std::vector<Case>& cases) {
  std::size_t turn = 0;
  for (const Shape& shape : shapes) {
    for (const Granularity granularity : {tensor, row, column, group, block}) {
      for (const std::string op : {"quantize", "dequantize"}) {
        Case spec = for_all_variants(quantizer_case(op, shape.m, shape.k, granularity), shape, turn);
        spec.format = static_cast<Fp8Format>(turn / 3 % 3);
        if (granularity == group) spec.group_size = kScaleBlock >> (turn / 5 % 3);
        cases.push_back(spec);
        if (granularity != tensor || op != "quantize") continue;
        spec.scale_source = ScaleSource::calibrated;
        cases.push_back(spec);
      }
      ++turn;
    }
  }
}

}  // namespace

Case gemm_case(int64_t m, int64_t n, int64_t k, Granularity granularity) {
  return {
      .id = "case", .m = m, .n = n, .k = k, .granularity = granularity, .weight_granularity = granularity};
}

Case quantizer_case(const std::string& op, int64_t m, int64_t k, Granularity granularity) {
  return {.id = "case", .op = op, .m = m, .k = k, .shape = {m, k}, .granularity = granularity};
}

std::vector<Case> edge_cases() {
  std::vector<Case> cases;
  add_gemms({{1, 8, 16},
             {7, 200, 1040},
             {16, 129, 2064},
             {33, 520, 1168, 16, 16},
             {64, 256, 1024},
             {100, 136, 7040},
             {127, 72, 192},
             {300, 264, 1040},
             {513, 777, 400},
             {5, 3, 1},
             {131, 67, 257, 3, 1},
             {0, 16, 32},
             {16, 0, 32},
             {9, 24, 0}},
            kScaleModes, cases);
  add_gemms({{1, 8, 16},
             {7, 200, 1040},
             {33, 520, 2064, 16, 16},
             {100, 136, 1168},
             {300, 264, 400},
             {131, 67, 257, 3, 1},
             {0, 16, 32},
             {9, 24, 0}},
            kMxModes, cases);
  add_mx_quantizers({{3, 0, 17}, {130, 0, 1076}, {65, 0, 1368, 5, 1}, {5, 0, 7168}, {0, 0, 64}, {4, 0, 0}},
                    cases);
  add_quantizers({{1, 0, 1},
                  {3, 0, 17},
                  {130, 0, 1076},
                  {65, 0, 1368, 5, 1},
                  {257, 0, 512, 16, 16},
                  {5, 0, 7168},
                  {2, 0, 70000},
                  {0, 0, 64},
                  {4, 0, 0}},
                 cases);
  add_fused({{1, 0, 8},
             {15, 0, 2880, 8},
             {29, 0, 1368, 5, 1},
             {3, 0, 17},
             {14, 0, 8200},
             {2, 0, 70000},
             {0, 0, 64},
             {4, 0, 0}},
            cases);
  add_training_gemms({{7, 200, 1040},
                      {16, 129, 400},
                      {33, 520, 1168, 16, 16},
                      {300, 392, 1040},
                      {131, 67, 257, 3, 1},
                      {140, 264, 656, 4},
                      {9, 24, 0}},
                     cases);
  add_casts({{1, 0, 1},
             {33, 0, 17},
             {128, 0, 128},
             {130, 0, 1076},
             {265, 0, 368, 5, 1},
             {272, 0, 512, 16, 16},
             {0, 0, 64},
             {4, 0, 0}},
            cases);
  add_experts({0, 1, 16, 17, 32, 33, 192, 193, 0}, 264, 400, cases);
  return cases;
}

std::vector<Case> small_cases() {
  std::vector<Case> cases;
  add_gemms({{7, 72, 1040}}, kUsualModes, cases);
  add_gemms({{7, 72, 2064}}, ScaleModes(kMxModes).first(1), cases);
  add_mx_quantizers({{3, 0, 1160}}, cases);
  add_quantizers({{9, 0, 256}, {3, 0, 17}}, cases);
  add_fused({{3, 0, 1160}, {2, 0, 64}}, cases);
  add_training_gemms({{7, 72, 1040, 0, 4}}, cases);
  add_casts({{144, 0, 136}}, cases);
  add_experts({3, 0, 20, 70}, 136, 784, cases);
  return cases;
}

std::vector<Case> large_cases() {
  std::vector<Case> cases;
  add_gemms({{3100, 3336, 400}, {40, 20000, 1168}, {20, 18000, 1040}}, kUsualModes, cases);
  add_gemms({{1500, 1800, 400}, {20, 18000, 2064}}, ScaleModes(kMxModes).first(1), cases);
  add_mx_quantizers({{2100, 0, 4104}}, cases);
  add_quantizers({{2100, 0, 4104}}, cases);
  add_fused({{2100, 0, 4104}, {128, 0, 14336}, {100, 0, 7168}}, cases);
  add_training_gemms({{2100, 3336, 400}}, cases);
  add_gemms({{1500, 1800, 401}}, kUsualModes.first(1), cases);
  add_casts({{2100, 0, 4112}}, cases);
  // The first is more than the SMs hold, and the second has many strips of several teams.
  for (const auto& [m, granularity] : {std::pair{5000, tensor}, {9001, column}})
    cases.push_back(for_all_variants(quantizer_case("quantize", m, 4104, granularity), {}, 0));
  add_experts({1500, 7, 0, 900}, 4104, 400, cases);
  return cases;
}

std::string variant_key(const std::string& op, const std::string& kernel) { return op + " " + kernel; }

std::vector<std::string> variants_missing_from(const std::vector<std::string>& covered) {
  std::vector<std::string> missing;
  for (const Operation* operation : operations()) {
    for (const KernelFamily& family : operation->kernels()) {
      for (const std::string& variant : family.variants) {
        const std::string key = variant_key(operation->name, "fp8bench:" + variant);
        if (std::find(covered.begin(), covered.end(), key) == covered.end()) missing.push_back(key);
      }
    }
  }
  return missing;
}

}  // namespace fp8bench::test
