// What planning and launching need of a GPU, besides kernels.
#pragma once

#include <string_view>

#include "kernels/launch.hpp"

namespace fp8bench {

// A GB10's driver gives the rate of transfers where others give the memory's clock, which is half of that.
constexpr double real_memory_gbps(std::string_view gpu_name, double reported) {
  return gpu_name.find("GB10") != std::string_view::npos ? reported / 2 : reported;
}

// The peak rate that follows from the memory's clock and width, as the driver gives them.
double reported_memory_gbps(int gpu);
DeviceLimits device_limits(int gpu);

// Returns the calling thread's GPU. A thread that has not used CUDA yet gets that GPU's context.
int enter_current_gpu();

// Captures a launch and drops it. That loads its kernels, which a first launch would have to wait for.
void rehearse(const Launch& launch);

}  // namespace fp8bench
