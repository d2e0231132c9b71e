// The tensors that a caller of the library describes, and what their shapes and types say of a case.
#pragma once

#include <climits>
#include <map>
#include <string>
#include <vector>

#include "ops/draft.hpp"

namespace fp8bench {

struct Described {
  std::string type;  // as plug-ins name it, or "int64"
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  bool is_output = false;
  std::uintptr_t address = 0;  // which only shows its alignment

  // Whether all its elements are one and the same in memory.
  [[nodiscard]] bool is_one_value() const;
};

// Each function throws InputError where the tensor is missing, or cannot be what is asked.
struct Descriptions {
  std::map<std::string, Described, std::less<>> tensors;
  // What helps the planner and no shape shows: the real rows to expect, and the experts on all GPUs.
  std::optional<int64_t> rows;
  std::optional<int64_t> experts;

  [[nodiscard]] bool has(const std::string& name) const { return tensors.contains(name); }
  [[nodiscard]] bool is_input(const std::string& name) const { return has(name) && !(*this)[name].is_output; }
  [[nodiscard]] const Described& operator[](const std::string& name) const;
  // `axes` has a letter for each dimension that the tensor must have, such as "ENK", and `axis` is one of
  // them.
  // NOLINTNEXTLINE(modernize-use-nodiscard): it also serves as a check
  int64_t size(const std::string& name, std::string_view axes, char axis, int64_t least = 0,
               int64_t most = INT_MAX) const;
  [[nodiscard]] WideType wide_type(const std::string& name) const;
  [[nodiscard]] Fp8Format format(const std::string& name) const;
};

// Sets the format and the scaling that "quantized" and "scale" show.
void fit_quantized(const Descriptions& given, Draft& draft);

// Sets the format of the weights `w`, and both operands' scalings. Where the operation quantizes x itself, an
// input "x_scale" is static, and without one x gets the finest scales that go with those of w.
void fit_scalings(const Descriptions& given, const std::string& w, bool quantizes_x, Draft& draft);

}  // namespace fp8bench
