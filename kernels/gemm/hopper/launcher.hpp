// Makes the closure that launches a Hopper GEMM.
#pragma once

#include "kernels/gemm/schedule.hpp"
#include "kernels/launch.hpp"

namespace fp8bench::hopper {

Launch launch(const GemmVariant& variant, const Schedule& schedule, const GemmProblem& problem,
              const GemmBuffers& buffers, const LaunchOptions& options);

}  // namespace fp8bench::hopper
