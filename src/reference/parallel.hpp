// Spreads tasks over the host's cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace fp8bench {

// `work` is a rough count of operations, which tells whether threads are worth starting.
inline void in_parallel(int64_t tasks, double work, const std::function<void(int64_t)>& task) {
  constexpr double kWorkPerThread = 1 << 20;
  std::atomic<int64_t> next = 0;
  const auto take_tasks = [&] {
    for (int64_t index = next++; index < tasks; index = next++) task(index);
  };
  std::vector<std::jthread> helpers;
  if (const double wanted = std::min(static_cast<double>(tasks), work / kWorkPerThread); wanted >= 2) {
    const auto threads = static_cast<int>(std::min<double>(wanted, std::thread::hardware_concurrency()));
    for (int started = 1; started < threads; ++started) helpers.emplace_back(take_tasks);
  }
  take_tasks();
}

}  // namespace fp8bench
