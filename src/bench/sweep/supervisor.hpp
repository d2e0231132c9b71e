// Runs cases in a worker process, and replaces the worker whenever one of them ruins it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/core/case.hpp"
#include "bench/runner/runner.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

// How long a worker may take to open its device.
inline constexpr double kStartLimitS = 120;

// How cases become rows.
struct Bench {
  std::function<std::unique_ptr<Runner>()> make_runner;             // called in each new worker
  std::function<std::vector<std::string>(const Case&)> kernels_of;  // the names of a case's rows, in order
  std::function<double(const Case&)> time_limit_s;
};

struct SweepListener {
  std::function<void(std::vector<Row>)> case_done;  // in the order of the cases
  // After each case, and a few times a second during one, with the kernel that last ran in it.
  std::function<void(const std::string& kernel)> tick;
};

// A kernel that faults, crashes or hangs gets an `error` row, and its case runs again without it. After a
// fault in the search of cuBLASLt, the case runs again without that. Where no
// kernel is to blame, every row of the case is an error. Returns early after a signal (worker/signals.hpp).
// Throws CannotRun if a worker cannot start, as when the GPU is gone. Without workers a fault ruins this
// process's GPU, so that throws too, after the rows of its case.
void run_cases(const std::vector<const Case*>& cases, const Bench& bench, const SweepListener& listener);

// The row of a kernel that gave no result.
Row row_without_result(const Case& spec, const std::string& kernel, Status status, const std::string& reason);

}  // namespace fp8bench
