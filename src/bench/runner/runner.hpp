// Turns a case into its rows on one GPU. It belongs in a worker process, since a fault poisons the process.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/core/case.hpp"
#include "bench/device/device.hpp"
#include "bench/runner/contender.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

enum class RunDepth : std::uint8_t {
  timed,    // check, time, check again, and try the doubtful on other values
  checked,  // --no-timing
  once,     // --once: each contender is launched once, and cuBLASLt tries only its first candidate
};

// How a baseline measured a case.
struct Pins {
  std::map<std::string, std::string> variants;  // by kernel; cuBLASLt's are used again
  std::optional<bool> steady;
};

// The contenders of a case, one for each row.
using ContendersOf = std::function<Contenders(const Case&)>;

// A contender's launch, and the memory that holds the results which have just passed. Both last until the
// call returns. The spans are whole 16-byte words, and what is no result in them is kPoisonByte.
struct PassedWork {
  Launch launch;
  std::vector<std::span<std::uint8_t>> results;
};

struct RunOptions {
  RunDepth depth = RunDepth::timed;
  TimingMethod timing;
  std::filesystem::path dump_directory;  // where wrong results are written; empty for nowhere
  ContendersOf contenders_of;
  std::map<std::string, Pins> pins;                  // by id
  std::optional<Match> match;                        // the loosest that a plug-in's result may have
  std::function<void(const PassedWork&)> on_passed;  // for a caller that goes on to repeat the work
};

// Told whose work the GPU is about to do, or is waited for: a row's kernel, or "" for inputs and checks.
// While timing it is called about once a millisecond.
using NowRunning = std::function<void(const std::string& kernel)>;

// Stands for a kernel while cuBLASLt's configurations are searched. A case that leaves it out does not
// search.
inline constexpr const char* kSearching = "cublaslt search";

class Runner {
 public:
  virtual ~Runner() = default;

  // One row for each contender that is not in `left_out`. Throws CudaError
  // after a fault, which the kernel last named to `now_running` is to blame for; the process must then end.
  virtual std::vector<Row> run(const Case& spec, const NowRunning& now_running,
                               const std::vector<std::string>& left_out) = 0;
};

// Makes `gpu` the current one. Rows get a roofline share if `gpu.info.ceilings` is set.
std::unique_ptr<Runner> make_runner(const Gpu& gpu, const RunOptions& options);

}  // namespace fp8bench
