// Spreads tasks over the host's cores.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>

namespace fp8bench {

// Calls `task` with each index below `tasks`. `work` is a rough count of operations, which tells whether
// threads are worth starting. If tasks throw, the caller gets the exception of the lowest index.
void in_parallel(int64_t tasks, double work, const std::function<void(int64_t)>& task);

// For tasks that are each worth a thread.
inline void in_parallel(int64_t tasks, const std::function<void(int64_t)>& task) {
  in_parallel(tasks, std::numeric_limits<double>::infinity(), task);
}

}  // namespace fp8bench
