#include "report/trend/course.hpp"

#include <algorithm>
#include <cmath>

#include "base/text/text.hpp"
#include "report/record/statistics.hpp"
#include "report/trend/pieces.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kWitnesses = 9;  // the reports at each end of a rise that speak for the machine

// Steps and drifts of less than the gate's noise are left out. A drift that bends counts as one.
std::vector<Movement> movements_of(const std::vector<Piece>& pieces, const std::vector<CoursePoint>& points) {
  std::vector<Movement> found;
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    const Piece& piece = pieces[at];
    const std::size_t first = points[piece.first].report;
    double from = piece.start;
    bool goes_on = false;
    if (at > 0) {
      const Piece& before = pieces[at - 1];
      const double left = before.at(before.last);
      const auto [least, most] = std::minmax(before.slope, piece.slope);
      const double jump = piece.start - left;
      if (std::abs(jump - std::clamp(jump, least, most)) >= kAssumedNoise) {
        found.push_back({Movement::Kind::step, first, first, std::exp(jump)});
      } else {
        from = left;
        goes_on = before.slope * piece.slope > 0;
      }
    }
    if (piece.slope == 0) continue;
    if (!goes_on) found.push_back({Movement::Kind::drift, first});
    found.back().last = points[piece.last].report;
    found.back().time_ratio *= std::exp(piece.at(piece.last) - from);
  }
  std::erase_if(found,
                [](const Movement& each) { return std::abs(std::log(each.time_ratio)) < kAssumedNoise; });
  return found;
}

// From an earlier point of the fit to its end.
struct Rise {
  std::size_t from = 0;
  double time = 1;
  double machine = 1;
  Change change = Change::slower;
  std::string reason;
};

// Finds the rises past the limit in a fitted course, and what lies behind them.
class RiseFinder {
 public:
  RiseFinder(const Course& course, const std::vector<Piece>& pieces, Launching way, double limit)
      : course_(course), points_(course.points), pieces_(pieces), way_(way), limit_(limit) {}

  // Tries the lowest point of each piece, from the point `earliest` on.
  [[nodiscard]] std::optional<Rise> worst_rise(std::size_t earliest) const {
    const auto urgency = [](const Rise& rise) { return std::pair(rise.change, rise.machine / rise.time); };
    std::optional<Rise> worst;
    for (const Piece& piece : pieces_) {
      if (piece.last < earliest) continue;
      Rise rise{piece.slope > 0 ? std::max(piece.first, earliest) : piece.last};
      rise.time = ratio(points_.size() - 1, rise.from);
      if (rise.time <= 1 + limit_) continue;
      weigh(rise, piece);
      if (!worst || urgency(rise) < urgency(*worst)) worst = rise;
    }
    return worst;
  }

  // The start of the movement in which the time last rose past half the limit.
  [[nodiscard]] std::size_t beginning_of(const Rise& rise) const {
    std::size_t at = points_.size() - 1;
    while (ratio(at - 1, rise.from) > 1 + limit_ / 2) --at;
    const std::size_t report = points_[at].report;
    for (const Movement& movement : course_.movements) {
      if (movement.first <= report && report <= movement.last)
        return std::max(movement.first, points_[rise.from].report);
    }
    return report;
  }

 private:
  [[nodiscard]] double ratio(std::size_t later, std::size_t earlier) const {
    return points_[later].fitted_us / points_[earlier].fitted_us;
  }

  // The newest reports, each against those about the point `from`.
  [[nodiscard]] std::vector<SpeedEvidence> evidence_since(std::size_t from, const Piece& piece) const {
    std::vector<Measurement> before;
    for (std::size_t at = piece.first; at <= piece.last; ++at) {
      if (std::max(at, from) - std::min(at, from) < kWitnesses) before.push_back(points_[at].measurement);
    }
    std::vector<TimedPair> pairs;
    for (std::size_t back = 1; back <= std::min(kWitnesses, pieces_.back().size()); ++back)
      pairs.push_back({before, points_[points_.size() - back].measurement});
    return speed_evidence(pairs, way_);
  }

  void weigh(Rise& rise, const Piece& piece) const {
    const std::vector<SpeedEvidence> all = evidence_since(rise.from, piece);
    std::vector<double> machines(all.size());
    std::transform(all.begin(), all.end(), machines.begin(), likely_machine);
    rise.machine = std::max(1.0, median(machines));
    const bool excusable = rise.time <= cap_over(limit_);
    if (rise.time / rise.machine <= 1 + limit_) {
      rise.change = excusable ? Change::same : Change::undecided;
      rise.reason = excusable ? "slow machine" : "the machine is slower by more than can be excused";
      return;
    }
    if (pieces_.back().size() == 1 && ratio(points_.size() - 2, rise.from) <= 1 + limit_) {
      rise.reason = "only the newest report shows it";
    } else if (piece.size() == 1) {
      rise.reason = "only one report was that fast";
    } else if (excusable && all.front().steady_differs) {
      rise.reason = "only one side was timed over whole swings of the clock";
    }
    if (!rise.reason.empty()) rise.change = Change::undecided;
  }

  const Course& course_;
  const std::vector<CoursePoint>& points_;
  const std::vector<Piece>& pieces_;
  Launching way_;
  double limit_;
};

PieceFit fit_points(std::vector<CoursePoint>& points) {
  std::vector<double> values(points.size());
  for (std::size_t at = 0; at < points.size(); ++at) values[at] = std::log(points[at].time_us);
  PieceFit fit = fit_pieces(std::move(values));
  for (const Piece& piece : fit.pieces) {
    for (std::size_t at = piece.first; at <= piece.last; ++at) points[at].fitted_us = std::exp(piece.at(at));
  }
  return fit;
}

}  // namespace

void judge_course(Course& course, Launching way, const TrendOptions& options) {
  std::vector<CoursePoint>& points = course.points;
  if (points.size() < kFewestPoints) {
    course.change = Change::added;
    course.reason = "timed in " + counted(points.size(), "report");
    return;
  }
  const PieceFit fit = fit_points(points);
  course.noise = fit.noise;
  course.movements = movements_of(fit.pieces, points);

  std::size_t earliest = 0;  // the last point that is not after the accepted report, or else the first
  while (earliest + 1 < points.size() && points[earliest + 1].report <= options.accepted) ++earliest;
  const RiseFinder finder(course, fit.pieces, way, options.max_slowdown);
  const std::optional<Rise> rise = finder.worst_rise(earliest);
  course.current_us = points.back().fitted_us;
  course.reference_us = points[rise ? rise->from : earliest].fitted_us;
  course.time_ratio = *course.current_us / *course.reference_us;
  if (rise) {
    course.change = rise->change;
    course.reason = rise->reason;
    course.machine_ratio = rise->machine;
    course.began = finder.beginning_of(*rise);
  }
  if (course.change != Change::same) return;
  const double margin = std::max(options.max_slowdown, kAssumedNoise);
  if (fit.noise > margin) {
    course.change = Change::undecided;
    course.reason = "the noise between reports is more than the limit";
  } else if (*course.time_ratio * (1 + margin) < 1) {
    course.change = Change::faster;
  }
}

}  // namespace fp8bench
