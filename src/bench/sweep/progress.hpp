// How far a sweep is, in words.
#pragma once

#include <cstddef>
#include <string>

namespace fp8bench {

struct ProgressState {
  std::size_t total = 0;
  std::size_t done = 0;
  std::size_t resumed = 0;   // of those done, by an earlier run
  std::size_t problems = 0;  // rows that failed or are errors
  std::string current;       // a case's id
};

std::string progress_text(const ProgressState& state, double elapsed_s);

}  // namespace fp8bench
