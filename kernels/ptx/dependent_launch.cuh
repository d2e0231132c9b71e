// Programmatic dependent launch (PTX ISA, "griddepcontrol"). Both calls do nothing in an ordinary launch.
#pragma once

namespace fp8bench::ptx {

// Returns once the previous kernel in the stream has ended and its writes are visible.
__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// The next kernel may start once every block of this one has called this or ended; a block's first call
// counts for all of its threads. So that no more than two kernels overlap, call it only once the previous
// kernel is known to have ended.
__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace fp8bench::ptx
