// The courses of all times over a history of reports. docs/trend.md states the rules.
#pragma once

#include <string>
#include <vector>

#include "report/record/merge.hpp"
#include "report/trend/course.hpp"

namespace fp8bench {

// From the oldest report to the newest.
using History = std::vector<NamedReport>;

struct Trend {
  TrendOptions options;
  std::vector<Course> courses;  // the most urgent first
  std::vector<std::string> notes;
  Ruling ruling = Ruling::passed;
  std::string reason;  // unless it passed
};

// Frees what a trend does not read, so that a long history fits in memory.
void keep_only_times(Report& report);

// The trend points into the history, which is not empty.
Trend find_trend(const History& history, const TrendOptions& options);

}  // namespace fp8bench
