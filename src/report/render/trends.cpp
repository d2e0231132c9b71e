#include "report/render/trends.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/text/text.hpp"
#include "report/render/changes.hpp"
#include "report/render/columns.hpp"
#include "report/trend/json.hpp"

namespace fp8bench {
namespace {

class TrendPresenter {
 public:
  TrendPresenter(const Trend& trend, const History& history) : trend_(trend), history_(history) {
    for (const Course& course : trend.courses)
      several_devices_ |= course.device != trend.courses.front().device;
  }

  [[nodiscard]] doc::Document document(OutputFormat format) const {
    doc::Document document{.title = "fp8bench trend: " + counted(history_.size(), "report")};
    std::vector<doc::Block>& blocks = document.blocks;
    if (format == OutputFormat::junit) document.tests = tests();
    if (format != OutputFormat::terminal) blocks = {totals(), remarks()};
    if (format == OutputFormat::html || format == OutputFormat::svg) blocks.emplace_back(chart());
    if (doc::Table rows = table(format); rows.main || !rows.rows.empty())
      blocks.emplace_back(std::move(rows));
    if (format == OutputFormat::terminal) blocks.insert(blocks.end(), {remarks(), totals()});
    return document;
  }

 private:
  static constexpr std::size_t kMostPanels = 24;
  static constexpr std::size_t kFewestPanels = 6;
  static constexpr std::size_t kShortCommit = 12;
  static constexpr std::size_t kMostMovements = 3;  // of a course, in a table for people

  static bool is_notable(const Course& course) {
    return course.change < Change::added || course.began || !course.movements.empty();
  }

  [[nodiscard]] std::string report_name(std::size_t at) const {
    const std::string commit = history_[at].report.user_commit();
    return commit.empty() || is_named_by_commit(at)
               ? short_name(at)
               : fmt::format("{} (commit {})", history_[at].path, commit);
  }

  // As in history/$COMMIT.json, where the first digits say as much as the whole path.
  [[nodiscard]] bool is_named_by_commit(std::size_t at) const {
    const std::string commit = history_[at].report.user_commit();
    return commit.size() > kShortCommit && is_hex(commit) &&
           std::filesystem::path(history_[at].path).stem() == commit;
  }

  [[nodiscard]] std::string short_name(std::size_t at) const {
    return is_named_by_commit(at) ? "commit " + history_[at].report.user_commit().substr(0, kShortCommit)
                                  : history_[at].path;
  }

  [[nodiscard]] std::string kernel_name(const Course& course) const {
    return course.kernel + (course.launching.empty() ? "" : " " + course.launching) +
           (several_devices_ ? " on " + course.device : "");
  }

  [[nodiscard]] doc::Paragraph totals() const {
    const std::string counts = verdict_counts(
        [&](Change change) { return std::ranges::count(trend_.courses, change, &Course::change); });
    return {fmt::format("Trend {}{}{}. Verdicts: {}.", name_of(trend_.ruling),
                        trend_.reason.empty() ? "" : ": ", trend_.reason, counts.empty() ? "none" : counts),
            tone_of(trend_.ruling)};
  }

  [[nodiscard]] doc::List remarks() const {
    doc::List list;
    list.items.push_back({fmt::format("From {} to {}, with a limit of {:g}%.", report_name(0),
                                      report_name(history_.size() - 1), 100 * trend_.options.max_slowdown),
                          doc::Tone::muted});
    if (trend_.options.accepted > 0)
      list.items.push_back(
          {fmt::format("Losses up to {} are accepted.", report_name(trend_.options.accepted))});
    for (const std::string& note : trend_.notes) list.items.push_back({"Note: " + note + "."});
    return list;
  }

  // A table for people has only the latest ones, with short names.
  [[nodiscard]] std::string movements_of(const Course& course, bool briefly) const {
    const std::size_t count = course.movements.size();
    const std::size_t left_out = briefly ? count - std::min(kMostMovements, count) : 0;
    const auto name = [&](std::size_t report) {
      return briefly ? short_name(report) : history_[report].path;
    };
    std::vector<std::string> parts;
    if (left_out > 0) parts.push_back(fmt::format("{} earlier", left_out));
    for (std::size_t at = left_out; at < count; ++at) {
      const Movement& movement = course.movements[at];
      const std::string size = ratio_cell(movement.time_ratio).text;
      const std::string first = name(movement.first);
      parts.push_back(movement.kind == Movement::Kind::step
                          ? fmt::format("step {} at {}", size, first)
                          : fmt::format("drift {} from {} to {}", size, first, name(movement.last)));
    }
    return joined(parts, "; ");
  }

  [[nodiscard]] doc::Table table(OutputFormat format) const {
    const bool csv = format == OutputFormat::csv;
    doc::Table table{
        {"case", "kernel", "verdict", "change", "was µs", "now µs", "noise", "began", "movements", "reason"}};
    if (csv) {
      table.columns = {"id",    "kernel", "verdict",   "time_ratio", "reference_us", "current_us",
                       "noise", "began",  "movements", "reason",     "launching",    "device"};
    }
    table.main = csv || format == OutputFormat::html;
    for (const Course& course : trend_.courses) {
      if (!table.main && !is_notable(course)) continue;
      std::vector<doc::Cell>& cells = table.rows.emplace_back();
      // Where the newest result did not pass, the fitted times are those of earlier reports.
      const bool is_timed = csv || (course.change != Change::missing && course.change != Change::wrong);
      cells = {{course.id},
               {csv ? course.kernel : kernel_name(course)},
               {std::string(name_of(course.change)), std::nullopt, tone_of(course.change, true)},
               is_timed ? ratio_cell(course.time_ratio) : doc::Cell{},
               time_cell(course.reference_us),
               is_timed ? time_cell(course.current_us) : doc::Cell{},
               share_cell(course.noise, 1),
               {!course.began ? ""
                : csv         ? history_[*course.began].path
                              : report_name(*course.began)},
               {movements_of(course, /*briefly=*/!csv)},
               {course.reason}};
      if (!csv) continue;
      cells.push_back({course.launching});
      cells.push_back({course.device});
    }
    return table;
  }

  [[nodiscard]] doc::Plot plot(const Course& course, double reference_us) const {
    const auto change = [&](double time_us) { return 100 * (time_us / reference_us - 1); };
    doc::Series fitted{"fit"};
    doc::Series measured{kernel_name(course), {}, doc::Mark::dots};
    for (const CoursePoint& point : course.points) {
      const auto x = static_cast<double>(point.report + 1);
      fitted.points.push_back({x, change(point.fitted_us)});
      measured.points.push_back(
          {x, change(point.time_us),
           fmt::format("{}: {} µs", report_name(point.report), time_cell(point.time_us).text)});
    }
    const double limit = 100 * trend_.options.max_slowdown;
    doc::Series guide{
        "limit", {{fitted.points.front().x, limit}, {fitted.points.back().x, limit}}, doc::Mark::guide};
    return {course.id,
            {"report"},
            {fmt::format("% over {} µs", time_cell(reference_us).text)},
            {std::move(fitted), std::move(measured), std::move(guide)}};
  }

  [[nodiscard]] doc::Chart chart() const {
    doc::Chart chart{"trend", "Times over the history",
                     fmt::format("The most urgent come first, and at most {} are drawn.", kMostPanels)};
    for (const bool notable : {true, false}) {
      for (const Course& course : trend_.courses) {
        if (chart.panels.size() >= (notable ? kMostPanels : kFewestPanels)) break;
        if (course.reference_us && is_notable(course) == notable)
          chart.panels.emplace_back(plot(course, *course.reference_us));
      }
    }
    return chart;
  }

  [[nodiscard]] std::vector<doc::TestCase> tests() const {
    std::vector<doc::TestCase> tests;
    for (const Course& course : trend_.courses) {
      std::string message(name_of(course.change));
      if (course.began)
        message +=
            fmt::format(", {} since {}", ratio_cell(course.time_ratio).text, report_name(*course.began));
      if (!course.reason.empty()) message += ": " + course.reason;
      const Status result = is_regression(course.change)         ? Status::fail
                            : course.change == Change::undecided ? Status::error
                            : course.change == Change::added     ? Status::skip
                                                                 : Status::pass;
      tests.push_back({"trend." + kernel_name(course), course.id, result, message,
                       movements_of(course, /*briefly=*/false)});
    }
    if (trend_.ruling != Ruling::passed) {
      tests.push_back(
          {"trend", "ruling", trend_.ruling == Ruling::failed ? Status::fail : Status::error, trend_.reason});
    }
    return tests;
  }

  const Trend& trend_;
  const History& history_;
  bool several_devices_ = false;
};

}  // namespace

Presentation present_trend(const Trend& trend, const History& history) {
  return {[&] { return trend_to_json(trend, history); },
          [&](OutputFormat format) { return TrendPresenter(trend, history).document(format); }};
}

}  // namespace fp8bench
