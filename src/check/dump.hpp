// Saves a kernel's operands and result in the form that `fp8bench check` reads.
#pragma once

#include <filesystem>
#include <string>

#include "core/case.hpp"
#include "core/verdict.hpp"

namespace fp8bench {

struct DumpLabel {
  std::filesystem::path directory;  // made if it is missing
  std::string case_id;
  std::string kernel;
  Match required = Match::bounded;  // the loosest match that the kernel may have
  int k_splits = 0;                 // as the variant declares; 0 where unknown
  int sm = 0;                       // of the GPU; 0 where unknown
};

// The buffers are host memory, laid out as the problem says, strides included. Each function returns the path
// of the file, whose name is safe in a shell, and throws CannotRun where it cannot be written.
std::filesystem::path dump_gemm(const DumpLabel& label, const GemmProblem& problem,
                                const GemmBuffers& buffers);
std::filesystem::path dump_quantize(const DumpLabel& label, const QuantizeProblem& problem,
                                    const QuantizeBuffers& buffers);
std::filesystem::path dump_dequantize(const DumpLabel& label, const QuantizeProblem& problem,
                                      const QuantizeBuffers& buffers);

}  // namespace fp8bench
