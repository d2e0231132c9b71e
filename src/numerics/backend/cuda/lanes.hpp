// How the reference shares a GPU. A lane is a thread with its own stream, and usually the caller is the only
// one. Everything here works on the thread's current GPU, and throws CudaError.
#pragma once

#include "numerics/backend/backend.hpp"

namespace fp8bench::lane {

// As Backend::for_each.
void spread(int64_t count, const std::function<void(int64_t)>& task);

// For all streams, unless this is one of several lanes.
void wait_for_earlier_work();

// Not cleared. It comes from a pool, since cudaMalloc and cudaFree take longer than most jobs.
Memory allocate(std::size_t bytes);
void release_memory();  // never throws

void copy(void* to, const void* from, std::size_t bytes);

// What this lane may count on.
int share_of_sms();
std::size_t share_of_memory();

}  // namespace fp8bench::lane
