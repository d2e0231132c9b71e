#include "base/os/clock.hpp"

#include <fmt/chrono.h>

#include <chrono>
#include <ctime>

namespace fp8bench {

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string utc_now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

std::optional<double> unix_seconds(const std::string& utc) {
  std::tm time{};
  const char* end = strptime(utc.c_str(), "%Y-%m-%dT%H:%M:%S%z", &time);
  if (end == nullptr || *end != '\0') return std::nullopt;
  const long offset_s = time.tm_gmtoff;  // which timegm() clears
  return static_cast<double>(timegm(&time) - offset_s);
}

}  // namespace fp8bench
