#include "formats/weights/case_data.hpp"

#include <fmt/format.h>

#include <map>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "formats/tensors/activations.hpp"
#include "formats/weights/views.hpp"
#include "numerics/backend/operands.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

// The index of a large model takes longer to parse than a case takes to run, so a process does it once.
Checkpoint& checkpoint_at(const std::string& path) {
  static std::map<std::string, Checkpoint> opened;
  return opened.try_emplace(path, path).first->second;
}

InputError misfit(const TensorSource& source, const Tensor& tensor) {
  return InputError(
      fmt::format("{}: {} does not fit the case; has the file changed?", source.path, tensor.describe()));
}

}  // namespace

CaseData::CaseData(const Case& spec, bool as_layer) : spec_(spec), as_layer_(as_layer) {
  if (spec.weights) read_weights(*spec.weights);
  if (spec.activations) read_activations(*spec.activations);
}

CaseData::~CaseData() {
  for (const SafetensorsFile* file : files_) file->release_pages();
}

const Tensor& CaseData::tensor(const std::string& path, const std::string& name) {
  return files_.emplace_back(&checkpoint_at(path).shards().file_of(name))->at(name);
}

Matrix CaseData::part_for(const MatrixInfo& info, const Tensor& tensor, Extent shape) {
  const bool has_slabs = tensor.elements() > shape.rows * shape.columns;
  const Matrix all = dense_matrix(tensor.bytes.data(), element_of(tensor), shape.rows, shape.columns);
  const Matrix part = rows_of(all, has_slabs ? info.slab.value_or(0) * shape.rows : 0, shape.rows);
  if (!info.is_transposed) return part;
  const OwnedMatrix copy = allocate_matrix(host_backend(), part.type, shape.rows, shape.columns);
  convert(host_backend(), transposed(dense_matrix(part.data, part.type, shape.columns, shape.rows)),
          copy.view);
  copies_.push_back(copy.memory);
  return copy.view;
}

void CaseData::read_weights(const TensorSource& source) {
  const MatrixInfo info = checkpoint_at(source.path).matrix(source.name, source.order);
  const Tensor& values = tensor(source.path, info.tensor_name);
  if (info.rows != (as_layer_ ? spec_.n : spec_.m) || info.columns != spec_.k) throw misfit(source, values);
  if (info.is_transposed)
    notes_.emplace_back(info.slab ? "the experts are stored as [E,K,N]" : "the matrix is stored as [K,N]");
  const Matrix matrix = part_for(info, values, {info.rows, info.columns});
  if (info.fp8) return read_fp8(source, info, matrix);
  wide_ = matrix;
  if (info.wide != spec_.dtype && spec_.dtype != WideType::fp32) {
    notes_.push_back(
        fmt::format("the {} weights were first rounded to {}", name_of(*info.wide), name_of(spec_.dtype)));
  }
}

void CaseData::read_fp8(const TensorSource& source, const MatrixInfo& info, const Matrix& values) {
  const StoredFp8& stored = *info.fp8;
  const Extent grid = stored.scaling.grid(values.extent());
  fp8_ = {values, part_for(info, tensor(source.path, stored.scale_name), grid), stored.scaling};
  as_stored_ =
      as_layer_ && stored.format == spec_.weight_format && stored.granularity() == spec_.weight_granularity;
  if (is_mx(stored.granularity())) notes_.emplace_back("the checkpoint is MXFP8, with E8M0 scales");
  if (!as_stored_) {
    notes_.emplace_back(
        "the checkpoint's FP8 weights were dequantized, then quantized again as the case says");
    return;
  }
  notes_.emplace_back(
      "w is the checkpoint's FP8 with its own scales, so the quantization error is that of x alone");
  if (stored.input_scale_name.empty() || spec_.scale_source != ScaleSource::calibrated) return;
  input_scale_ = part_for(info, tensor(source.path, stored.input_scale_name), {1, 1}).at(0, 0);
  if (!std::isnormal(*input_scale_) || *input_scale_ < 0) {
    throw InputError(fmt::format("{}: {} is {}, and a scale must be finite and above 0", source.path,
                                 quoted_text(stored.input_scale_name), *input_scale_));
  }
  if (spec_.activations) notes_.emplace_back("x has the checkpoint's input_scale");
}

void CaseData::read_activations(const TensorSource& source) {
  const MatrixInfo info = input_named(checkpoint_at(source.path).shards(), source.name);
  const Tensor& values = tensor(source.path, info.tensor_name);
  if (!info.wide || info.rows == 0 || info.columns != spec_.k) throw misfit(source, values);
  activations_ = part_for(info, values, {info.rows, info.columns});
}

RealValues CaseData::real_values() {
  return {activations_, as_stored_ ? std::nullopt : wide_weights(), stored_weights()};
}

Case CaseData::with_input_scale() const {
  Case spec = spec_;
  if (input_scale_) spec.scale_source = ScaleSource::given;
  spec.scale = input_scale_.value_or(spec.scale);
  return spec;
}

std::optional<Matrix> CaseData::wide_weights() {
  if (wide_ || !fp8_) return wide_;
  const Matrix& values = fp8_->values;
  const OwnedMatrix wide =
      allocate_matrix(host_backend(), element_of(spec_.dtype), values.rows, values.columns);
  dequantize(host_backend(), *fp8_, wide.view);
  copies_.push_back(wide.memory);
  return wide_ = wide.view;
}

}  // namespace fp8bench
