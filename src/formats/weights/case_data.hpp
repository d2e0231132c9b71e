// A case's weights and activations, as views of their files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/core/case.hpp"
#include "formats/tensors/checkpoint.hpp"
#include "numerics/backend/backend.hpp"
#include "numerics/sample/sample.hpp"

namespace fp8bench {

// The pages that were read are given back with the object, so memory does not grow with the checkpoint.
class CaseData {
 public:
  // With `as_layer` the weights are the N x K of a product, and otherwise the M x K of a quantizer. Throws
  // InputError where the files do not fit the case.
  CaseData(const Case& spec, bool as_layer);
  ~CaseData();
  CaseData(const CaseData&) = delete;
  CaseData& operator=(const CaseData&) = delete;

  // The weights as wide values. Those of an FP8 checkpoint are dequantized into memory of this object.
  std::optional<Matrix> wide_weights();
  // An FP8 checkpoint's own bytes and scales, where the case multiplies them as they are.
  [[nodiscard]] std::optional<ScaledMatrix> stored_weights() const {
    return as_stored_ ? fp8_ : std::nullopt;
  }
  [[nodiscard]] std::optional<Matrix> activations() const { return activations_; }
  // All of the above, as a prediction takes them.
  RealValues real_values();
  // The case, with the checkpoint's scale for x where it asks for a static one.
  [[nodiscard]] Case with_input_scale() const;
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  const Tensor& tensor(const std::string& path, const std::string& name);
  // The dense matrix of this shape that belongs to `info`: of its values or scales, and of a stack its own
  // slab.
  Matrix part_for(const MatrixInfo& info, const Tensor& tensor, Extent shape);
  void read_weights(const TensorSource& source);
  void read_fp8(const TensorSource& source, const MatrixInfo& info, const Matrix& values);
  void read_activations(const TensorSource& source);

  const Case& spec_;
  bool as_layer_;
  std::vector<const SafetensorsFile*> files_;
  std::optional<Matrix> wide_;
  std::vector<Memory> copies_;
  std::optional<ScaledMatrix> fp8_;
  bool as_stored_ = false;
  std::optional<Matrix> activations_;
  std::optional<float> input_scale_;
  std::vector<std::string> notes_;
};

}  // namespace fp8bench
