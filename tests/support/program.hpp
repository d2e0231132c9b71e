// Runs the built program as a user would.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "support/paths.hpp"

namespace fp8bench::test {

using Words = std::vector<std::string>;

// An environment in which the program finds no GPU.
inline const Words kNoGpu{"CUDA_VISIBLE_DEVICES=-1"};

struct Outcome {
  int exit_code = 0;  // 128 + n where signal n killed the program
  std::string out;
  std::string err;
};

class RunningProgram {
 public:
  // `environment` holds words for env(1): its options, then NAME=value entries.
  explicit RunningProgram(const std::vector<std::string>& arguments,
                          const std::vector<std::string>& environment = {});
  ~RunningProgram();  // kills it, unless it was waited for
  RunningProgram(const RunningProgram&) = delete;
  RunningProgram& operator=(const RunningProgram&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }
  Outcome wait();

 private:
  ScratchDirectory streams_;
  pid_t pid_ = 0;
};

inline Outcome run_program(const std::vector<std::string>& arguments,
                           const std::vector<std::string>& environment = {}) {
  return RunningProgram(arguments, environment).wait();
}

// Polls until `condition` holds. False if it still does not after a minute.
bool eventually(const std::function<bool()>& condition);

// Whether the process has ended, even if nobody has reaped it.
bool has_ended(pid_t pid);

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace fp8bench::test
