#include "check/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "check/views.hpp"
#include "core/errors.hpp"

namespace fp8bench {
namespace {

constexpr std::string_view kExpected =
    "a GEMM has x, w, x_scale, w_scale and out; a quantization has input, quantized and scale; a "
    "dequantization has quantized, scale and out";

// Hands out the file's tensors by role, and remembers which were asked for.
class Roles {
 public:
  explicit Roles(const SafetensorsFile& file) : file_(file) {}

  [[nodiscard]] bool has(std::string_view name) const { return file_.find(name) != nullptr; }

  const Tensor& wide(const std::string& name) {
    const Tensor& tensor = take(name);
    if (!tensor.wide_type()) throw InputError(tensor.describe() + " must be BF16, F16 or F32");
    return tensor;
  }

  const Tensor& fp8(const std::string& name) {
    const Tensor& tensor = take(name);
    if (tensor.fp8_format()) return tensor;
    throw InputError(
        fmt::format("{} must be F8_E4M3, F8_E5M2 or F8_E4M3FNUZ{}", tensor.describe(),
                    tensor.dtype.ends_with('8') ? "; save raw bytes as .view(torch.float8_e4m3fn)" : ""));
  }

  const Tensor& scales(const std::string& name) {
    const Tensor& tensor = take(name);
    if (!holds_scales(tensor)) throw InputError(tensor.describe() + " must be F32, F16, BF16 or F8_E8M0");
    return tensor;
  }

  [[nodiscard]] std::vector<std::string> unused() const {
    std::vector<std::string> names;
    for (const Tensor& tensor : file_.tensors()) {
      if (!taken_.contains(tensor.name)) names.push_back(tensor.name);
    }
    return names;
  }

 private:
  const Tensor& take(const std::string& name) {
    const Tensor* tensor = file_.find(name);
    if (tensor == nullptr) throw InputError(fmt::format("the tensor '{}' is missing: {}", name, kExpected));
    if (std::max(tensor->rows(), tensor->columns()) > std::numeric_limits<std::int32_t>::max()) {
      throw InputError(tensor->describe() + " has over 2^31 - 1 rows or columns");
    }
    taken_.insert(name);
    return *tensor;
  }

  const SafetensorsFile& file_;
  std::set<std::string> taken_;
};

Matrix with_shape(const Tensor& tensor, int64_t rows, int64_t columns, const std::string& because_of) {
  if (tensor.rows() == rows && tensor.columns() == columns) return matrix_of(tensor);
  throw InputError(
      fmt::format("{} must be [{}, {}], to go with {}", tensor.describe(), rows, columns, because_of));
}

// `allowed` is what the operation knows, or the one granularity that is claimed.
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

std::vector<ScaledMatrix> gemm_operand(Roles& roles, const std::string& name,
                                       std::optional<Granularity> claimed) {
  using enum Granularity;
  const Tensor& values = roles.fp8(name);
  if (values.fp8_format() == Fp8Format::e4m3fnuz) {
    throw InputError(values.describe() + ": no GPU that fp8bench models multiplies this format");
  }
  if (claimed == column) throw InputError("a GEMM has no column scales; those per output channel are `row`");
  return pair_with_scales(values, roles.scales(name + "_scale"),
                          claimed ? std::vector{*claimed} : std::vector{tensor, row, group, block}, false);
}

bool changes_along_k(const ScaledMatrix& operand) { return operand.granularity >= Granularity::group; }

std::vector<Reading> gemm_readings(Roles& roles, const Claims& claims) {
  // As in configs, `block` is 1 x 128 on x.
  const bool blocks = claims.granularity == Granularity::block;
  const auto xs = gemm_operand(roles, "x", blocks ? Granularity::group : claims.granularity);
  const auto ws = gemm_operand(
      roles, "w",
      blocks ? claims.weight_granularity.value_or(Granularity::block) : claims.weight_granularity);
  // Where the shapes allow a pairing that kernels offer, no other is tried.
  std::vector<Reading> readings;
  for (const ScaledMatrix& x : xs) {
    for (const ScaledMatrix& w : ws) {
      const bool block_scaled = x.granularity == Granularity::group && w.granularity == Granularity::block;
      if (block_scaled || (!changes_along_k(x) && !changes_along_k(w))) readings.push_back({x, w});
    }
  }
  if (readings.empty()) readings.push_back({xs.front(), ws.front()});
  if (claims.accumulate == Accumulate::fast) {
    std::erase_if(readings, [](const Reading& reading) {
      return changes_along_k(reading.x) || changes_along_k(reading.w);
    });
    if (readings.empty()) throw InputError("`fast` accumulation cannot be claimed for block scales");
  }
  return readings;
}

Evidence read_gemm(Roles& roles, const Claims& claims) {
  const Tensor& x = roles.fp8("x");
  const Tensor& w = roles.fp8("w");
  if (w.shape.size() != 2 || w.columns() != x.columns()) {
    throw InputError(fmt::format("{} must be [N, {}], to go with {}; out = x * w^T", w.describe(),
                                 x.columns(), x.describe()));
  }
  Evidence evidence{.op = Op::gemm, .shape = x.shape};
  evidence.out = with_shape(roles.wide("out"), x.rows(), w.rows(), x.describe() + " and " + w.describe());
  if (roles.has("bias")) evidence.bias = with_shape(roles.wide("bias"), 1, w.rows(), w.describe());
  evidence.readings = gemm_readings(roles, claims);
  return evidence;
}

std::vector<Reading> quantizer_readings(const Tensor& quantized, const Tensor& scales, const Claims& claims,
                                        bool fixed_scale) {
  using enum Granularity;
  if (fixed_scale && claims.granularity.value_or(tensor) != tensor) {
    throw InputError(fmt::format("a static scale is per tensor, not per {}", name_of(*claims.granularity)));
  }
  const std::optional<Granularity> claimed = fixed_scale ? tensor : claims.granularity;
  std::vector<Reading> readings;
  for (const ScaledMatrix& x : pair_with_scales(
           quantized, scales,
           claimed ? std::vector{*claimed} : std::vector{tensor, row, column, group, block}, true)) {
    // On a square matrix, [M, 1] means rows and [1, K] columns. Only flat scales leave that open.
    const bool transposed =
        !readings.empty() && scales.shape.size() > 1 && x.scales.rows != readings.front().x.scales.rows;
    if (!transposed) readings.push_back({x});
  }
  return readings;
}

Evidence read_quantizer(Roles& roles, const Claims& claims) {
  const Tensor& quantized = roles.fp8("quantized");
  const auto alike = [&](const std::string& name) {
    return with_shape(roles.wide(name), quantized.rows(), quantized.columns(), quantized.describe());
  };
  Evidence evidence{.op = roles.has("out") ? Op::dequantize : Op::quantize, .shape = quantized.shape};
  if (roles.has("out")) evidence.out = alike("out");
  if (roles.has("input") || !evidence.out) evidence.input = alike("input");
  const bool fixed_scale = evidence.input && claims.scale && claims.scale->source != ScaleSource::dynamic;
  evidence.readings = quantizer_readings(quantized, roles.scales("scale"), claims, fixed_scale);
  return evidence;
}

}  // namespace

Evidence read_evidence(const SafetensorsFile& file, const Claims& claims) try {
  Roles roles(file);
  const bool gemm = roles.has("w") || (roles.has("x") && !roles.has("quantized"));
  if (!gemm && !roles.has("quantized") && !roles.has("input")) {
    throw InputError(fmt::format("the tensors to check are missing: {}", kExpected));
  }
  Evidence evidence = gemm ? read_gemm(roles, claims) : read_quantizer(roles, claims);
  evidence.unused = roles.unused();
  return evidence;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", file.label(), error.what()));
}

}  // namespace fp8bench
