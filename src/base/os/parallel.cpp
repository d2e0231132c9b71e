#include "base/os/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace fp8bench {

void in_parallel(int64_t tasks, double work, const std::function<void(int64_t)>& task) {
  constexpr double kWorkPerThread = 1 << 20;
  std::atomic<int64_t> next = 0;
  std::mutex mutex;
  std::map<int64_t, std::exception_ptr> failures;
  const auto take_tasks = [&] {
    for (int64_t index = next++; index < tasks; index = next++) {
      try {
        task(index);
      } catch (...) {
        next = tasks;  // all lower indices have been taken already
        const std::lock_guard lock(mutex);
        failures[index] = std::current_exception();
      }
    }
  };
  std::vector<std::jthread> helpers;
  if (const double wanted = std::min(static_cast<double>(tasks), work / kWorkPerThread); wanted >= 2) {
    const auto threads = static_cast<int>(std::min<double>(wanted, std::thread::hardware_concurrency()));
    for (int started = 1; started < threads; ++started) helpers.emplace_back(take_tasks);
  }
  take_tasks();
  helpers.clear();
  if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
}

}  // namespace fp8bench
