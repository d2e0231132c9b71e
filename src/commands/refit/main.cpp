// The program behind scripts/refit-planner.sh.
#include <cstdio>

#include "base/os/messages.hpp"
#include "commands/refit/refit.hpp"
#include "report/render/render.hpp"

int main(int argc, char** argv) try {
  if (argc < 3) {
    fp8bench::tell_user("usage: refit_planner HEADER REPORT...");
    return 2;
  }
  const auto scores = fp8bench::refit_planner(argv[1], {argv + 2, argv + argc});
  std::fputs(fp8bench::render_terminal(scores, false).c_str(), stdout);
  return 0;
} catch (const std::exception& error) {
  fp8bench::tell_user(error.what());
  return 2;
}
