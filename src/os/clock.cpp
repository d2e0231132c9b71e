#include "os/clock.hpp"

#include <fmt/chrono.h>

#include <chrono>
#include <ctime>

namespace fp8bench {

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string utc_now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

}  // namespace fp8bench
