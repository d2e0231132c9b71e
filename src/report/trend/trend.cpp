#include "report/trend/trend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/os/parallel.hpp"
#include "base/text/text.hpp"
#include "report/gate/indexed_report.hpp"
#include "report/record/setup.hpp"
#include "report/trend/pieces.hpp"

namespace fp8bench {
namespace {

// Every result of one kernel on one case in one setup, timed or not.
using Track = std::vector<CoursePoint>;

// A setup is known by its first report. A new one is added to `setups`, with a note.
std::size_t setup_of(const History& history, std::size_t at, std::vector<std::size_t>& setups,
                     std::vector<std::string>& notes) {
  const auto differences_from = [&](std::size_t other) {
    return differences_in_setup(history[other].report, history[other].path, history[at].report,
                                history[at].path);
  };
  for (const std::size_t setup : setups) {
    if (differences_from(setup).empty()) return setup;
  }
  if (!setups.empty())
    notes.push_back(joined(differences_from(setups.back()), "; ") + ", so each has courses of its own");
  return setups.emplace_back(at);
}

std::vector<Track> tracks_in(const History& history, Trend& trend) {
  std::vector<Track> tracks;
  std::vector<std::size_t> setups;
  std::map<std::tuple<std::size_t, std::string_view, std::string_view>, std::size_t> places;
  for (std::size_t at = 0; at < history.size(); ++at) {
    const Report& report = history[at].report;
    const std::size_t setup = trend.options.force ? 0 : setup_of(history, at, setups, trend.notes);
    const IndexedReport index(report);
    const auto contested = contested_cases(report.rows);
    for (const Row& row : report.rows) {
      if (row.is_library() && contested.contains(row.id)) continue;
      const auto [place, is_new] = places.try_emplace({setup, row.id, row.kernel}, tracks.size());
      if (is_new) tracks.emplace_back();
      tracks[place->second].push_back({at, index.measurement(row)});
    }
  }
  return tracks;
}

// A newest result that did not pass outranks the kernel's speed.
void judge_newest_result(const Track& track, std::size_t accepted, Course& course) {
  if (track.back().report < accepted) return;
  const Verdict& verdict = track.back().measurement.row->verdict;
  const auto passed = [&](const CoursePoint& was) {
    return was.report >= accepted && was.measurement.row->verdict.status == Status::pass;
  };
  const bool lost = std::any_of(track.begin(), track.end(), passed);
  if (verdict.status == Status::pass || (verdict.status == Status::skip && !lost)) return;
  course.change = verdict.status == Status::fail ? Change::wrong : lost ? Change::missing : Change::undecided;
  course.reason = fmt::format("{}: {}", name_of(verdict.status), verdict.reason);
}

bool is_timed_alone(const CoursePoint& point) {
  const Measurement& each = point.measurement;
  return each.row->time_alone_us && each.report->timing && each.report->timing->dependent_launch;
}

std::vector<Course> courses_of(const Track& track, const TrendOptions& options) {
  const bool both_ways = std::any_of(track.begin(), track.end(), is_timed_alone);
  const Measurement& newest = track.back().measurement;
  std::vector<Course> courses;
  for (const Launching way : {Launching::alone, Launching::chained}) {
    if (way == Launching::alone && !both_ways) continue;
    Course course{newest.row->id, newest.row->kernel, newest.report->device.name,
                  both_ways ? word_for(way) : ""};
    for (CoursePoint point : track) {
      const Row& row = *point.measurement.row;
      if (!has_sound_time(row) || (way == Launching::alone && !is_timed_alone(point))) continue;
      point.time_us = median_us(row, way).value_or(0);
      if (point.time_us > 0) course.points.push_back(point);
    }
    judge_course(course, way, options);
    judge_newest_result(track, options.accepted, course);
    courses.push_back(std::move(course));
  }
  return courses;
}

RunRuling rule_on_courses(const std::vector<Course>& courses, const History& history) {
  const auto found = [&](Change change) { return std::ranges::count(courses, change, &Course::change) > 0; };
  if (found(Change::wrong)) return {Ruling::failed, "a result is wrong"};
  if (found(Change::slower)) return {Ruling::failed, "a kernel is slower"};
  if (found(Change::missing)) return {Ruling::failed, "a kernel no longer runs"};
  const Report& newest = history.back().report;
  if (const RunRuling run = rule_on_run(newest, /*strict=*/false); run.ruling != Ruling::passed)
    return {run.ruling, "in the newest report, " + run.reason};
  if (newest.disturbed()) return {Ruling::undecided, fmt::format("in the newest report, {}", kDisturbedRun)};
  if (found(Change::undecided)) return {Ruling::undecided, "a time is too far in doubt to be judged"};
  const auto judges_newest = [&](const Course& course) {
    return course.noise && course.points.back().report + 1 == history.size();
  };
  if (std::any_of(courses.begin(), courses.end(), judges_newest)) return {};
  return {Ruling::undecided,
          fmt::format("no kernel of the newest report was timed in {} comparable reports", kFewestPoints)};
}

}  // namespace

void keep_only_times(Report& report) {
  for (Row& row : report.rows) {
    row.fields = CaseFields();
    for (std::optional<TimeUs>* time : {&row.time_us, &row.time_alone_us}) {
      if (*time) (*time)->samples = std::vector<double>();
    }
  }
  report.rows.shrink_to_fit();
}

Trend find_trend(const History& history, const TrendOptions& options) {
  Trend trend{options};
  const std::vector<Track> tracks = tracks_in(history, trend);
  std::vector<std::vector<Course>> found(tracks.size());
  in_parallel(std::ssize(tracks), [&](int64_t at) { found[at] = courses_of(tracks[at], options); });
  for (std::vector<Course>& courses : found)
    std::move(courses.begin(), courses.end(), std::back_inserter(trend.courses));
  const auto urgency = [](const Course& course) {
    return std::pair(course.change, -course.time_ratio.value_or(1));
  };
  std::stable_sort(trend.courses.begin(), trend.courses.end(),
                   [&](const Course& left, const Course& right) { return urgency(left) < urgency(right); });
  RunRuling result = rule_on_courses(trend.courses, history);
  trend.ruling = result.ruling;
  trend.reason = std::move(result.reason);
  return trend;
}

}  // namespace fp8bench
