// One line on standard error that says how far a sweep is. It shows only on a terminal.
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

// At most `width` characters, all of them printable ASCII.
std::string progress_text(const ProgressState& state, double elapsed_s, std::size_t width);

class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(const ProgressState& state);
  void clear();

 private:
  bool on_terminal_;
  bool visible_ = false;
  double started_s_;
  double shown_s_ = 0;
};

}  // namespace fp8bench
