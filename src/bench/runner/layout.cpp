#include "bench/runner/layout.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fp8bench {
namespace {

constexpr double kGuardBytes = 1024;  // also the alignment of every tensor

// The rows of a matrix that lies by columns are its columns.
Region region_of(const Matrix& shape) {
  const int bytes = bytes_of(shape.type);
  if (shape.column_stride > shape.row_stride)
    return {0, shape.columns, shape.rows * bytes, std::max(shape.column_stride, shape.rows) * bytes};
  return {0, shape.rows, shape.columns * bytes, std::max(shape.row_stride, shape.columns) * bytes};
}

int64_t whole_bytes(double bytes) { return static_cast<int64_t>(std::min(bytes, 0x1p62)); }

// Lays out the tensors of these uses from `start`, and returns where they end.
double place(std::initializer_list<Use> uses, double start, Layout& layout) {
  double next = start + kGuardBytes;
  for (const TensorSpec& tensor : layout.tensors) {
    if (std::count(uses.begin(), uses.end(), tensor.use) == 0) continue;
    Region& region = layout.regions[tensor.name] = region_of(stacked(tensor.operand));
    next += static_cast<double>(tensor.base_offset * bytes_of(tensor.operand.type));
    region.offset = whole_bytes(next);
    next += static_cast<double>(region.rows + tensor.spare_rows) * static_cast<double>(region.stride_bytes);
    next = (std::ceil(next / kGuardBytes) + 1) * kGuardBytes;
  }
  return next;
}

}  // namespace

Tensors Layout::views(const std::uint8_t* memory, int copy) const {
  Tensors found;
  for (const TensorSpec& tensor : tensors) {
    const int64_t offset =
        regions.at(tensor.name).offset + (tensor.use == Use::original ? 0 : copy * copy_bytes);
    found.bound[tensor.name] = tensor.at(memory + offset);
  }
  return found;
}

Spot Layout::input_at(int64_t offset) const {
  const Use use = offset < copies * copy_bytes ? Use::input : Use::original;
  if (use == Use::input) offset %= copy_bytes;
  Spot nearest{"the inputs", offset};
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const TensorSpec& tensor : tensors) {
    const Region& region = regions.at(tensor.name);
    const int64_t distance = std::max(region.offset - offset, offset - region.offset - region.bytes());
    if (tensor.use != use || distance >= least) continue;
    least = distance;
    nearest = {tensor.name, offset - region.offset};
  }
  return nearest;
}

Layout plan_layout(const std::vector<TensorSpec>& tensors, int copies) {
  Layout layout{.tensors = tensors, .copies = copies};
  const double input_bytes = place({Use::input}, 0, layout);
  const double copy_bytes = place({Use::intermediate, Use::output}, input_bytes, layout);
  layout.total_bytes = place({Use::original}, copy_bytes * copies, layout);
  layout.input_bytes = whole_bytes(input_bytes);
  layout.copy_bytes = whole_bytes(copy_bytes);
  layout.originals_bytes = whole_bytes(layout.total_bytes - copy_bytes * copies);
  return layout;
}

std::vector<Fence> result_fences(const Layout& layout, const std::map<std::string, int64_t>& extra_rows) {
  std::vector<Fence> fences;
  TensorSpec beside;
  const auto add = [&](const std::string& where, const Region& region) {
    if (region.rows > 0 && region.row_bytes > 0)
      fences.push_back({where + " " + beside.title, beside.name, region});
  };
  const auto add_gap = [&](const std::string& where, int64_t from, int64_t to) {
    add(where, {from, 1, to - from, to - from});
  };

  int64_t next = layout.input_bytes;
  for (const TensorSpec& tensor : layout.tensors) {
    if (!tensor.is_written()) continue;
    Region region = layout.regions.at(tensor.name);
    if (extra_rows.contains(tensor.name)) region.rows += extra_rows.at(tensor.name);
    const int64_t middle = beside.name.empty() ? next : (next + region.offset) / 2;
    add_gap("after", next, middle);
    beside = tensor;
    add_gap("before", middle, region.offset);
    add("between the rows of", {region.offset + region.row_bytes, region.rows,
                                region.stride_bytes - region.row_bytes, region.stride_bytes});
    next = region.offset + region.bytes();
  }
  add_gap("after", next, layout.copy_bytes);
  return fences;
}

}  // namespace fp8bench
