// A step's dump as tensors that a test can edit, and what `check` says of those.
#pragma once

#include "base/core/errors.hpp"
#include "bench/runner/failure_dump.hpp"
#include "commands/check/check.hpp"
#include "ops/host_case.hpp"
#include "support/paths.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {

inline TensorMap saved_tensors(const Step& step, const Tensors& tensors, const Claim& known) {
  const ScratchDirectory scratch;
  DumpWriter dump(host_backend(), "", "");
  save_step(dump, step, tensors, step.claim(known));
  return copy_of(SafetensorsFile(dump.write(scratch.path("dumps"))));
}

inline Row checked_row(const TensorMap& tensors, const Metadata& claims = {}) {
  const std::string content = file_content(tensors);
  const SafetensorsFile file = in_memory(content);
  return FileCheck(file, claims).judge(host_backend());
}

inline std::string check_refusal(const TensorMap& tensors) try {
  return "accepted: " + checked_row(tensors).verdict.reason;
} catch (const InputError& error) {
  return error.what();
}

}  // namespace fp8bench::test
