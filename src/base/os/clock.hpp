// The time, for measuring spans and for dating reports.
#pragma once

#include <optional>
#include <string>

namespace fp8bench {

// On a clock that never jumps and is the same in every process.
double steady_seconds();

// ISO 8601, such as "2026-01-31T12:00:00Z".
std::string utc_now();

// Of a time as utc_now() writes it, or with an offset; nothing for other text.
std::optional<double> unix_seconds(const std::string& utc);

}  // namespace fp8bench
