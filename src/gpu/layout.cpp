#include "gpu/layout.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/cublaslt_rules.hpp"

namespace fp8bench {
namespace {

constexpr double kGuardBytes = 1024;  // also the alignment of every part
constexpr int kMostFences = 9;        // three for each output

struct Need {
  Part part;
  Area area;
  Region region;           // its offset is from an aligned address
  int64_t spare_rows = 0;  // for cuBLASLt's padded M
};

Region matrix_region(const Case& spec, int64_t rows, int64_t columns, int element_bytes) {
  return {spec.base_offset * element_bytes, rows, columns * element_bytes,
          (columns + spec.row_padding) * element_bytes};
}

Region vector_region(int64_t count, int element_bytes) {
  return {0, 1, count * element_bytes, count * element_bytes};
}

Region scale_region(const QuantizeProblem& problem) {
  const ScaleShape shape =
      scale_shape(problem.granularity, problem.rows, problem.columns, problem.group_size);
  const ScaleStrides strides = problem.scale_strides;
  const int bytes = bytes_of(problem.scale_type);
  if (strides.column > strides.row) return {0, shape.columns, shape.rows * bytes, strides.column * bytes};
  return {0, shape.rows, shape.columns * bytes, std::max(strides.row, shape.columns) * bytes};
}

std::vector<Need> needs_of(const Case& spec, bool with_half_operands) {
  const int wide = bytes_of(spec.dtype);
  const GemmProblem gemm = gemm_problem(spec);
  const QuantizeProblem x = x_problem(spec);
  const bool quantizes = spec.op == Op::quantize || spec.op == Op::linear;
  const int64_t spare_rows = spec.multiplies() ? restate_for_cublaslt(gemm).m - spec.m : 0;
  const Region out = matrix_region(spec, spec.m, spec.multiplies() ? spec.n : spec.k, wide);

  std::vector<Need> needs = {
      {Part::x_wide, quantizes ? Area::inputs : Area::originals, matrix_region(spec, spec.m, spec.k, wide)},
      {Part::x_fp8, quantizes ? Area::outputs : Area::inputs, matrix_region(spec, spec.m, spec.k, 1),
       spare_rows},
      {Part::x_scales, quantizes && !x.static_scale ? Area::outputs : Area::inputs, scale_region(x)},
  };
  if (spec.op != Op::quantize) needs.push_back({Part::out, Area::outputs, out, spare_rows});
  if (!spec.multiplies()) return needs;

  needs.push_back({Part::w_wide, Area::originals, matrix_region(spec, spec.n, spec.k, wide)});
  needs.push_back({Part::w_fp8, Area::inputs, matrix_region(spec, spec.n, spec.k, 1)});
  needs.push_back({Part::w_scales, Area::inputs, scale_region(w_problem(spec))});
  if (spec.bias)
    needs.push_back({Part::bias, Area::inputs, vector_region(spec.n, bytes_of(gemm.bias_type()))});
  if (mixes_scales(gemm)) {
    const int64_t rows = gemm.x_granularity == Granularity::tensor ? spec.m : spec.n;
    needs.push_back({Part::repeated_scale, Area::inputs, vector_region(rows, sizeof(float))});
  }
  if (with_half_operands) {
    needs.push_back({Part::x_half, Area::inputs, matrix_region(spec, spec.m, spec.k, 2)});
    needs.push_back({Part::w_half, Area::inputs, matrix_region(spec, spec.n, spec.k, 2)});
  }
  if (spec.op == Op::linear) {
    needs.push_back({Part::x_expected, Area::originals, matrix_region(spec, spec.m, spec.k, 1)});
    needs.push_back({Part::x_expected_scales, Area::originals, scale_region(x)});
  }
  if (spec.tolerance && spec.tolerance->against == Against::cublaslt) {
    needs.push_back({Part::baseline_out, Area::scratch, out});
  }
  return needs;
}

int64_t whole_bytes(double bytes) { return static_cast<int64_t>(std::min(bytes, 0x1p62)); }

// Lays out the parts of one area from `start`, and returns where it ends.
double place(Area area, const std::vector<Need>& needs, double start, Layout& layout) {
  double next = start + kGuardBytes;
  for (const Need& need : needs) {
    if (need.area != area) continue;
    Region region = need.region;
    next += static_cast<double>(region.offset);
    region.offset = whole_bytes(next);
    next += static_cast<double>(region.rows + need.spare_rows) * static_cast<double>(region.stride_bytes);
    next = (std::ceil(next / kGuardBytes) + 1) * kGuardBytes;
    layout.areas[static_cast<std::size_t>(need.part)] = area;
    layout.regions[static_cast<std::size_t>(need.part)] = region;
  }
  return next;
}

}  // namespace

Layout plan_layout(const Case& spec, int copies, bool with_half_operands) {
  std::vector<Need> needs = needs_of(spec, with_half_operands);
  needs.push_back({Part::tallies, Area::scratch, vector_region(copies + kMostFences, sizeof(std::uint64_t))});
  Layout layout{.copies = copies};
  const double input_bytes = place(Area::inputs, needs, 0, layout);
  const double copy_bytes = place(Area::outputs, needs, input_bytes, layout);
  const double originals_end = place(Area::originals, needs, copy_bytes * copies, layout);
  layout.total_bytes = place(Area::scratch, needs, originals_end, layout);
  layout.input_bytes = whole_bytes(input_bytes);
  layout.copy_bytes = whole_bytes(copy_bytes);
  layout.originals_bytes = whole_bytes(originals_end - copy_bytes * copies);
  return layout;
}

std::vector<Fence> output_fences(const Layout& layout, int64_t extra_out_rows) {
  // In the order in which they lie.
  constexpr std::pair<Part, const char*> kOutputs[] = {
      {Part::x_fp8, "the quantized values"}, {Part::x_scales, "the scales"}, {Part::out, "the output"}};
  std::vector<Fence> fences;
  const auto add = [&](const std::string& where, const Region& region) {
    if (region.rows > 0 && region.row_bytes > 0) fences.push_back({where, region});
  };
  const auto add_gap = [&](const std::string& where, int64_t from, int64_t to) {
    add(where, {from, 1, to - from, to - from});
  };

  int64_t next = layout.input_bytes;
  std::string previous;
  for (const auto& [part, name] : kOutputs) {
    if (layout.area(part) != Area::outputs) continue;
    Region region = layout.region(part);
    if (part == Part::out) region.rows += extra_out_rows;
    const int64_t middle = previous.empty() ? next : (next + region.offset) / 2;
    add_gap("after " + previous, next, middle);
    previous = name;
    add_gap("before " + previous, middle, region.offset);
    add("between the rows of " + previous, {region.offset + region.row_bytes, region.rows,
                                            region.stride_bytes - region.row_bytes, region.stride_bytes});
    next = region.offset + region.bytes();
  }
  add_gap("after " + previous, next, layout.copy_bytes);
  return fences;
}

}  // namespace fp8bench
