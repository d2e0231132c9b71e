#include "base/os/status_line.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/os/clock.hpp"

namespace fp8bench {
namespace {

constexpr double kRedrawS = 0.1;

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

bool takes_escapes(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

StatusLine::StatusLine() : on_terminal_(takes_escapes(STDERR_FILENO)) {}

void StatusLine::show(std::string text) {
  if (!on_terminal_ || steady_seconds() - shown_s_ < kRedrawS) return;
  shown_s_ = steady_seconds();
  visible_ = true;
  // A line that reached the last column would wrap, and could not be redrawn.
  text = text.substr(0, terminal_width() - 1);
  for (char& letter : text) {
    if (letter < ' ' || letter > '~') letter = '?';
  }
  std::fputs(("\r" + text + "\x1b[K").c_str(), stderr);
}

void StatusLine::clear() {
  if (visible_) std::fputs("\r\x1b[K", stderr);
  visible_ = false;
}

}  // namespace fp8bench
