// GEMM kernels with faults, imitated on whole matrices. They share nothing with the replays that name them.
#pragma once

#include <span>

#include "kernels/random_problems.hpp"
#include "numerics/model/tensor_core.hpp"
#include "numerics/workload.hpp"

namespace fp8bench::test {

// As `mma.sync` on Hopper sums: in steps of 16, nearly to fp32's precision.
inline constexpr TensorCore kMmaSync{90, 16, 24, 24};

// What a kernel really multiplies, and how. It starts as a right one.
class Imitation {
 public:
  Imitation(const GemmWorkload& gemm, const Arithmetic& how)
      : inputs{gemm.inputs.x, gemm.inputs.w, gemm.inputs.bias}, arithmetic(how), out(gemm.out.view) {}

  void run() const;
  // Points a view at a dense copy of itself, which may be changed.
  const Matrix& own(Matrix& view);

  GemmInputs inputs;
  Arithmetic arithmetic;
  Matrix out;

 private:
  std::vector<Memory> memory_;
};

struct PlantedFault {
  const char* cause;
  void (*fit)(Case&);  // makes a case one in which the fault can happen
  void (*run)(Imitation&, Dice&);
};

std::span<const PlantedFault> planted_faults();

// What `check` claims of a file that claims nothing.
inline const Claim kUnclaimed{.origin = Origin::file};

}  // namespace fp8bench::test
