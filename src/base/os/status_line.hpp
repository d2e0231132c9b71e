// One line on standard error that is redrawn in place. It shows only on a terminal.
#pragma once

#include <string>

namespace fp8bench {

// Whether it is a terminal that knows colours and moves of the cursor.
bool takes_escapes(int descriptor);

class StatusLine {
 public:
  StatusLine();
  ~StatusLine() { clear(); }
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  // Draws at most ten times a second, cut to the terminal's width, with `?` for all but printable ASCII.
  void show(std::string text);
  void clear();

 private:
  bool on_terminal_;
  bool visible_ = false;
  double shown_s_ = 0;
};

}  // namespace fp8bench
