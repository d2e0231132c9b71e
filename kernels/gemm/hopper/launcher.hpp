// Makes the closure that launches a Hopper GEMM.
#pragma once

#include "kernels/gemm/schedule.hpp"
#include "kernels/launch.hpp"

namespace fp8bench::hopper {

Launch launch(const GemmVariant& variant, const Schedule& schedule, const Product& problem,
              const GemmBuffers& buffers, const LaunchOptions& options);

}  // namespace fp8bench::hopper
