#include "sweep/progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "core/clock.hpp"

namespace fp8bench {
namespace {

constexpr double kRedrawS = 0.1;

std::string format_time(double seconds) {
  const auto whole = static_cast<long>(std::ceil(seconds));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string progress_text(const ProgressState& state, double elapsed_s, std::size_t width) {
  std::string text = fmt::format("{}/{} cases", state.done, state.total);
  if (state.problems > 0) text += fmt::format(", {} failed", state.problems);
  if (state.done > state.resumed) {
    const double case_s = elapsed_s / static_cast<double>(state.done - state.resumed);
    text += fmt::format(", {} left", format_time(case_s * static_cast<double>(state.total - state.done)));
  }
  text = (text + "  " + state.current).substr(0, width);
  std::replace_if(
      text.begin(), text.end(), [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

ProgressLine::ProgressLine() : on_terminal_(can_redraw()), started_s_(steady_seconds()) {}

void ProgressLine::show(const ProgressState& state) {
  if (!on_terminal_ || steady_seconds() - shown_s_ < kRedrawS) return;
  shown_s_ = steady_seconds();
  visible_ = true;
  // A line that reached the last column would wrap, and could not be redrawn.
  const std::string text = progress_text(state, shown_s_ - started_s_, terminal_width() - 1);
  std::fputs(("\r" + text + "\x1b[K").c_str(), stderr);
}

void ProgressLine::clear() {
  if (visible_) std::fputs("\r\x1b[K", stderr);
  visible_ = false;
}

}  // namespace fp8bench
