#include "weights/case_data.hpp"

#include <fmt/format.h>

#include <map>

#include "core/errors.hpp"
#include "core/names.hpp"
#include "weights/views.hpp"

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
  return files_.emplace_back(&checkpoint_at(path).file_of(name))->at(name);
}

void CaseData::read_weights(const TensorSource& source) {
  const MatrixInfo info = checkpoint_at(source.path).matrix(source.name);
  const Tensor& values = tensor(source.path, source.name);
  if (info.rows != (as_layer_ ? spec_.n : spec_.m) || info.columns != spec_.k) throw misfit(source, values);
  if (info.fp8) return read_fp8(source, *info.fp8);
  wide_ = matrix_of(values);
  if (info.wide != spec_.dtype && spec_.dtype != WideType::fp32) {
    notes_.push_back(
        fmt::format("the {} weights were first rounded to {}", name_of(*info.wide), name_of(spec_.dtype)));
  }
}

void CaseData::read_fp8(const TensorSource& source, const StoredFp8& stored) {
  fp8_ = scaled_matrix_of(tensor(source.path, source.name), tensor(source.path, stored.scale_name),
                          {stored.granularity});
  as_stored_ =
      as_layer_ && stored.format == spec_.weight_format && stored.granularity == spec_.weight_granularity;
  if (!as_stored_) {
    notes_.emplace_back(
        "the checkpoint's FP8 weights were dequantized, then quantized again as the case says");
    return;
  }
  notes_.emplace_back(
      "w is the checkpoint's FP8 with its own scales, so the quantization error is that of x alone");
  if (stored.input_scale_name.empty() || spec_.scale_source != ScaleSource::calibrated) return;
  input_scale_ = matrix_of(tensor(source.path, stored.input_scale_name)).at(0, 0);
  if (!std::isnormal(*input_scale_) || *input_scale_ < 0) {
    throw InputError(fmt::format("{}: {} is {}, and a scale must be finite and above 0", source.path,
                                 quoted_text(stored.input_scale_name), *input_scale_));
  }
  notes_.emplace_back(
      spec_.activations
          ? "x has the checkpoint's input_scale"
          : "x is generated, but has the checkpoint's input_scale, which was made for real activations");
}

void CaseData::read_activations(const TensorSource& source) {
  const Tensor& values = tensor(source.path, source.name);
  if (!values.wide_type() || values.rows() == 0 || values.columns() != spec_.k) throw misfit(source, values);
  activations_ = matrix_of(values);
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
  const auto [row_shift, column_shift] = fp8_->sharing();
  for (int64_t row = 0; row < values.rows; ++row) {
    for (int64_t column = 0; column < values.columns; ++column) {
      wide.view.set(row, column,
                    values.at(row, column) * fp8_->scales.at(row >> row_shift, column >> column_shift));
    }
  }
  dequantized_ = wide.memory;
  return wide_ = wide.view;
}

}  // namespace fp8bench
