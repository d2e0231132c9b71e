#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace fp8bench::test {

// A kernel that lets the next one start at once, and sets the bytes only 20 ms later.
void enqueue_late_write(std::uint8_t* bytes, int count, std::uint8_t value, cudaStream_t stream);

}  // namespace fp8bench::test
