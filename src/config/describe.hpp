// How plans and reports name a case.
#pragma once

#include <string>

#include "base/core/case.hpp"
#include "base/core/case_fields.hpp"

namespace fp8bench {

// Every key that the case's op uses, defaults included, under its name in configs. Sizes are `m`, `n` and
// `k`; quantizers have `shape` in place of `n`. A model's layer adds `model`, `layer`, `tp`, `tokens`,
// `layer_count` and `expert`, and real data adds the tensors' names as `tensor` and `activations`.
CaseFields describe(const Case& spec);

// A value as ids show it.
std::string value_text(const FieldValue& value);

// Keys that are in an id only where they tell cases apart.
struct IdExtras {
  bool target_sm = false;
  bool model = false;
};

// Such as "gemm/64x8192x8192/row/bf16/accumulate=fast".
std::string case_id(const Case& spec, IdExtras extras = {});

}  // namespace fp8bench
