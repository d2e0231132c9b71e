#include "dump/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/errors.hpp"
#include "core/names.hpp"
#include "weights/views.hpp"

namespace fp8bench {

Matrix DumpReader::wide(const std::string& name, int64_t rows, int64_t columns,
                        const std::string& because_of) {
  const Tensor& tensor = take(name);
  if (!tensor.wide_type()) throw InputError(tensor.describe() + " must be BF16, F16 or F32");
  if (tensor.rows() == rows && tensor.columns() == columns) return matrix_of(tensor);
  throw InputError(
      fmt::format("{} must be [{}, {}], to go with {}", tensor.describe(), rows, columns, because_of));
}

const Tensor& DumpReader::fp8(const std::string& name) {
  const Tensor& tensor = take(name);
  if (tensor.fp8_format()) return tensor;
  throw InputError(
      fmt::format("{} must be F8_E4M3, F8_E5M2 or F8_E4M3FNUZ{}", tensor.describe(),
                  tensor.dtype.ends_with('8') ? "; save raw bytes as .view(torch.float8_e4m3fn)" : ""));
}

const Tensor& DumpReader::scales(const std::string& name) {
  const Tensor& tensor = take(name);
  if (!holds_scales(tensor)) throw InputError(tensor.describe() + " must be F32, F16, BF16 or F8_E8M0");
  return tensor;
}

std::vector<std::string> DumpReader::unused() const {
  std::vector<std::string> names;
  for (const Tensor& tensor : file_.tensors()) {
    if (!taken_.contains(tensor.name)) names.push_back(tensor.name);
  }
  return names;
}

const Tensor& DumpReader::take(const std::string& name) {
  const Tensor* tensor = file_.find(name);
  if (tensor == nullptr) throw InputError(fmt::format("the tensor '{}' is missing: {}", name, expected_));
  if (std::max(tensor->rows(), tensor->columns()) > std::numeric_limits<std::int32_t>::max()) {
    throw InputError(tensor->describe() + " has over 2^31 - 1 rows or columns");
  }
  taken_.insert(name);
  return *tensor;
}

std::vector<ScaledMatrix> pair_with_scales(const Tensor& values, const Tensor& scales,
                                           const std::vector<Granularity>& allowed, bool any_group_size) {
  std::vector<ScaledMatrix> pairings;
  for (const ScaleLayout& layout : scale_layouts(scales, values.rows(), values.columns())) {
    if (std::count(allowed.begin(), allowed.end(), layout.granularity) == 0) continue;
    if (any_group_size || layout.group_size == kBlockSize)
      pairings.push_back(scaled_matrix_of(values, scales, layout));
  }
  if (!pairings.empty()) return pairings;
  std::string shapes;
  for (const Granularity granularity : allowed) {
    const ScaleShape grid = scale_shape(granularity, values.rows(), values.columns(), kBlockSize);
    shapes += fmt::format("{}[{}, {}] by {}", shapes.empty() ? "" : ", ", grid.rows, grid.columns,
                          name_of(granularity));
  }
  throw InputError(fmt::format("{} does not fit {}, whose scales are {}{}", scales.describe(),
                               values.describe(), shapes, allowed.size() == 1 ? ", as claimed" : ""));
}

Matrix Staging::operator()(Matrix matrix) {
  if (&backend_ == &host_backend() || matrix.size() == 0) return matrix;
  Memory& copy = copies_[matrix.data];
  if (!copy) {
    const auto bytes = static_cast<std::size_t>(matrix.size() * bytes_of(matrix.type));
    copy = backend_.allocate(bytes);
    backend_.copy(copy.get(), matrix.data, bytes);
  }
  matrix.data = copy.get();
  return matrix;
}

}  // namespace fp8bench
