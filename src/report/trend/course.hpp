// One time over a history of reports, each of which is named by its place there, from the oldest.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/gate/gate.hpp"
#include "report/gate/speed_evidence.hpp"

namespace fp8bench {

struct TrendOptions {
  double max_slowdown = GateOptions{}.max_slowdown;
  bool force = false;        // join the reports of different setups into one course
  std::size_t accepted = 0;  // what was lost up to this report is forgiven
};

struct Movement {
  enum class Kind : std::uint8_t { step, drift };

  Kind kind = Kind::step;
  std::size_t first = 0;
  std::size_t last = 0;  // of a step, the same as `first`
  double time_ratio = 1;
};

constexpr auto names_of(Movement::Kind /*tag*/) {
  using enum Movement::Kind;
  return named<Movement::Kind>({{step, "step"}, {drift, "drift"}});
}

struct CoursePoint {
  std::size_t report = 0;
  Measurement measurement;
  double time_us = 0;
  double fitted_us = 0;
};

// One time of one kernel on one case, in one setup.
struct Course {
  std::string id;
  std::string kernel;
  std::string device;
  std::string launching;  // "alone" or "chained"; empty for a kernel that is timed in one way
  std::vector<CoursePoint> points;
  Change change = Change::same;
  std::string reason;
  std::optional<double> noise;         // absent, like the figures below, where there are too few points
  std::optional<double> reference_us;  // the level that the newest is held against
  std::optional<double> current_us;
  std::optional<double> time_ratio;
  std::optional<double> machine_ratio;  // the part of a rise that the machine explains
  std::optional<std::size_t> began;     // the report at which a rise past the limit began
  std::vector<Movement> movements;
};

// Fits the course's points, which are times of `way`, and fills in all that follows them.
void judge_course(Course& course, Launching way, const TrendOptions& options);

}  // namespace fp8bench
