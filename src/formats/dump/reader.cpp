#include "formats/dump/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/core/errors.hpp"
#include "formats/weights/views.hpp"

namespace fp8bench {
namespace {

Matrix matrix_of_extent(const Tensor& tensor, Extent extent, const std::string& because_of) {
  if (Extent{tensor.rows(), tensor.columns()} == extent) return matrix_of(tensor);
  throw InputError(fmt::format("{} must be [{}, {}], to go with {}", tensor.describe(), extent.rows,
                               extent.columns, because_of));
}

}  // namespace

Matrix DumpReader::wide(const std::string& name, int64_t rows, int64_t columns,
                        const std::string& because_of) {
  const Tensor& tensor = take(name);
  if (!tensor.wide_type()) throw InputError(tensor.describe() + " must be BF16, F16 or F32");
  return matrix_of_extent(tensor, {rows, columns}, because_of);
}

Matrix DumpReader::fp8(const std::string& name, Extent extent, const std::string& because_of) {
  return matrix_of_extent(fp8(name), extent, because_of);
}

OwnedMatrix DumpReader::integers(const std::string& name, int64_t rows, int64_t columns,
                                 const std::string& because_of) {
  const Tensor& tensor = take(name);
  if (tensor.dtype != "I32" && tensor.dtype != "I64")
    throw InputError(tensor.describe() + " must be I32 or I64");
  if (tensor.elements() != rows * columns)
    throw InputError(
        fmt::format("{} must have {} values, to go with {}", tensor.describe(), rows * columns, because_of));
  if (tensor.dtype == "I32") return {{}, dense_matrix(tensor.bytes.data(), Element::int32, rows, columns)};
  std::vector<std::int32_t> values;
  for (const int64_t value : fetch<int64_t>(home_, tensor.bytes.data(), tensor.elements())) {
    if (!std::in_range<std::int32_t>(value))
      throw InputError(fmt::format("{} holds {}, which is out of range", tensor.describe(), value));
    values.push_back(static_cast<std::int32_t>(value));
  }
  OwnedMatrix narrow = allocate_matrix(home_, Element::int32, rows, columns);
  home_.copy(narrow.memory.get(), values.data(), values.size() * sizeof(std::int32_t));
  return narrow;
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
  if (holds_scales(tensor) || tensor.dtype == "U8" || tensor.dtype == "I32") return tensor;
  throw InputError(tensor.describe() + " must be F32, F16, BF16 or F8_E8M0, or ue8m0 scales in U8 or I32");
}

std::vector<std::string> DumpReader::unused() const {
  std::vector<std::string> names;
  for (const Tensor& tensor : file_.tensors()) {
    if (has(tensor.name) && !taken_.contains(tensor.name)) names.push_back(tensor.name);
  }
  return names;
}

const Tensor& DumpReader::take(const std::string& name) {
  const Tensor* tensor = file_.find(name);
  if (!has(name)) throw InputError(fmt::format("the tensor '{}' is missing: {}", name, expected_));
  if (std::max(tensor->rows(), tensor->columns()) > std::numeric_limits<std::int32_t>::max()) {
    throw InputError(tensor->describe() + " has over 2^31 - 1 rows or columns");
  }
  taken_.insert(name);
  return *tensor;
}

}  // namespace fp8bench
