// The named tensors that a case's steps read and write.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reference/backend.hpp"

namespace fp8bench {

// Views of one copy of the tensors.
struct Tensors {
  std::map<std::string, Matrix, std::less<>> views;

  [[nodiscard]] const Matrix& operator[](const std::string& name) const { return views.at(name); }
  // Null for a tensor that the case lacks.
  template <class T = std::uint8_t>
  [[nodiscard]] T* data(const std::string& name) const {
    return views.contains(name) ? static_cast<T*>(const_cast<void*>(views.at(name).data)) : nullptr;
  }
};

// An `original` is read by the reference alone, and an `intermediate` passes from one step to another.
enum class Use : std::uint8_t { original, input, intermediate, output };

struct TensorSpec {
  // It may read the tensors before its own, and add notes for the case's rows.
  using Fill = std::function<void(Backend&, const Tensors&, std::vector<std::string>& notes)>;

  std::string name;
  Matrix shape;  // its type, sizes and strides; it has no data
  Use use = Use::input;
  std::string title;         // of what a kernel writes, such as "the output"
  int64_t base_offset = 0;   // elements past an aligned address
  int64_t spare_rows = 0;    // for a kernel that pads its problem
  bool zero_padded = false;  // a kernel may read what lies between its rows, and multiply it by zero
  Fill fill;
  // How its dimensions are shown to others, where that is not as a matrix.
  int64_t batches = 0;             // its rows are this many equal slabs, which make a leading dimension
  bool is_vector = false;          // its one row is its only dimension
  bool batches_by_column = false;  // its columns make the slabs

  [[nodiscard]] bool is_written() const { return use == Use::intermediate || use == Use::output; }
};

}  // namespace fp8bench
