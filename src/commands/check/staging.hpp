// Puts a file's tensors where a backend can read them.
#pragma once

#include <map>
#include <utility>

#include "ops/step.hpp"

namespace fp8bench {

// Unless they lie there already, it copies each tensor once, and keeps the copies for as long as it lives.
class Staging {
 public:
  Staging(Backend& backend, const Backend& home) : backend_(backend), copies_tensors_(&backend != &home) {}

  // What the step makes of these tensors, which have their names in the file.
  Verdict judge(const Step& step, const Tensors& tensors, const Claim& claim);

 private:
  BoundTensor staged(BoundTensor tensor);

  Backend& backend_;
  bool copies_tensors_;
  std::map<std::pair<const void*, int64_t>, Memory> copies_;  // by first byte and size
};

}  // namespace fp8bench
