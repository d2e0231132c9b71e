// An operation as plug-ins and the library's callers see it: named tensors and the case's keys. No operation
// has code of its own here.
#pragma once

#include <string>
#include <vector>

#include "base/core/case.hpp"
#include "ops/step.hpp"

namespace fp8bench {

struct CallTensor {
  std::string name;    // the parameter's
  std::string tensor;  // the pipeline's name for it
  std::string type;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  bool is_written = false;
  bool is_result = false;  // written, and not only on the way to the others
};

struct Call {
  std::string op;
  std::vector<CallTensor> tensors;  // those that the case has, in the order of the operation's parameters
  CaseFields fields;

  // Whether `step` reads something that this writes.
  [[nodiscard]] bool feeds(const Step& step) const;
};

// All of the case's steps as one.
Call call_of_case(const Case& spec, const Pipeline& pipeline);
// One step, as the operation that it is by itself.
Call call_of_step(const Case& spec, const Pipeline& pipeline, const Step& step);

}  // namespace fp8bench
