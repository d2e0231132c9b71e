// The named tensors that a case's steps read and write.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "numerics/backend/backend.hpp"

namespace fp8bench {

// All of an operand's batches as one matrix, where each begins as the one before it ends.
Matrix stacked(const Operand& operand, const void* data = nullptr);

struct BoundTensor {
  Operand operand;
  const void* data = nullptr;
  int rank = 2;  // as files and plug-ins see it: 1 for a single row, and 3 with its batches leading

  [[nodiscard]] std::vector<int64_t> shape() const;
  [[nodiscard]] std::vector<int64_t> strides() const;
};

// `run` fills these, `check` takes them from a file, and a prediction makes small ones.
struct Tensors {
  std::map<std::string, BoundTensor, std::less<>> bound;
  std::vector<Memory> memory;  // of those that nothing else owns

  [[nodiscard]] bool has(const std::string& name) const { return bound.contains(name); }
  [[nodiscard]] Matrix operator[](const std::string& name) const {
    return stacked(bound.at(name).operand, bound.at(name).data);
  }
  [[nodiscard]] std::optional<Matrix> find(const std::string& name) const {
    return has(name) ? std::optional((*this)[name]) : std::nullopt;
  }
  [[nodiscard]] Matrix batch(const std::string& name, int64_t index) const {
    return view_of(bound.at(name).operand, bound.at(name).data, index);
  }
  [[nodiscard]] ScaledMatrix scaled(const std::string& values, const std::string& scales,
                                    int64_t index = 0) const {
    return with_scales(batch(values, index), bound.at(scales).operand, bound.at(scales).data, index);
  }
  // Null for a tensor that the case lacks.
  template <class T = std::uint8_t>
  [[nodiscard]] T* data(const std::string& name) const {
    return has(name) ? static_cast<T*>(const_cast<void*>(bound.at(name).data)) : nullptr;
  }

  void bind(const std::string& name, const Matrix& matrix) {
    bound[name] = {operand_of(matrix), matrix.data};
  }
  void bind(const std::string& name, const OwnedMatrix& matrix) {
    bind(name, matrix.view);
    memory.push_back(matrix.memory);
  }
};

// An `original` is read by the reference alone, and an `intermediate` passes from one step to another.
enum class Use : std::uint8_t { original, input, intermediate, output };

struct TensorSpec {
  // It may read the tensors before its own, and add notes for the case's rows.
  using Fill = std::function<void(Backend&, const Tensors&, std::vector<std::string>& notes)>;

  std::string name;
  Operand operand;
  Use use = Use::input;
  std::string title;        // of what a kernel writes, such as "the output"
  int64_t base_offset = 0;  // elements past an aligned address
  int rank = 2;
  int64_t spare_rows = 0;    // for a kernel that pads its problem
  bool zero_padded = false;  // a kernel may read what lies between its rows, and multiply it by zero
  Fill fill;

  [[nodiscard]] bool is_written() const { return use == Use::intermediate || use == Use::output; }
  [[nodiscard]] BoundTensor at(const void* data) const { return {operand, data, rank}; }
};

// Filled, in host memory.
Tensors host_tensors(const std::vector<TensorSpec>& specs);

}  // namespace fp8bench
