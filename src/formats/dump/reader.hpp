// Hands out the tensors of a file that `fp8bench check` is given, for an operation to make sense of.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "formats/tensors/safetensors.hpp"
#include "numerics/backend/backend.hpp"

namespace fp8bench {

// Each getter throws InputError where the tensor is missing or unfit.
class DumpReader {
 public:
  // The `ignored` tensors count as missing.
  DumpReader(const SafetensorsFile& file, Backend& home, std::set<std::string> ignored)
      : file_(file), home_(home), ignored_(std::move(ignored)) {}

  // What the user is told if a tensor is missing.
  void expect(std::string tensors) { expected_ = std::move(tensors); }

  // The backend in whose memory the tensors lie. Only it can read them, and it holds what is made of them.
  [[nodiscard]] Backend& home() const { return home_; }

  [[nodiscard]] bool has(std::string_view name) const {
    return file_.find(name) != nullptr && !ignored_.contains(std::string(name));
  }
  [[nodiscard]] bool is_fp8(std::string_view name) const {
    return has(name) && file_.find(name)->fp8_format();
  }
  // These three give 0 for a tensor that is missing.
  [[nodiscard]] int64_t rows(std::string_view name) const { return has(name) ? file_.find(name)->rows() : 0; }
  [[nodiscard]] int64_t columns(std::string_view name) const {
    return has(name) ? file_.find(name)->columns() : 0;
  }
  [[nodiscard]] std::size_t rank(std::string_view name) const {
    return has(name) ? file_.find(name)->shape.size() : 0;
  }
  // The shapes of these three follow from the tensors that `because_of` describes.
  Matrix wide(const std::string& name, int64_t rows, int64_t columns, const std::string& because_of);
  Matrix fp8(const std::string& name, Extent extent, const std::string& because_of);
  OwnedMatrix integers(const std::string& name, int64_t rows, int64_t columns, const std::string& because_of);
  const Tensor& fp8(const std::string& name);
  const Tensor& scales(const std::string& name);
  // The names of the tensors that nobody has asked for, less the ignored ones.
  [[nodiscard]] std::vector<std::string> unused() const;

 private:
  const Tensor& take(const std::string& name);

  const SafetensorsFile& file_;
  Backend& home_;
  std::string expected_;
  std::set<std::string> ignored_;
  std::set<std::string> taken_;
};

}  // namespace fp8bench
