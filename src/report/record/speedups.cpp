#include "report/record/speedups.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "report/record/roles.hpp"

namespace fp8bench {
namespace {

constexpr const char* kTheFastest = "the fastest";

}  // namespace

std::string versus_named(const std::string& name, const std::vector<std::string>& kernels) {
  if (name == kFastest) return name;
  for (const std::string& meant : {name, "plugin:" + name}) {
    const auto is_meant = [&](const std::string& kernel) {
      return kernel == meant || without_plugin_variant(kernel) == meant;
    };
    if (std::ranges::any_of(kernels, is_meant)) return meant;
  }
  std::vector<std::string> contenders;
  for (const std::string& kernel : kernels) {
    const std::string contender(without_plugin_variant(kernel));
    if (std::ranges::count(contenders, contender) == 0) contenders.push_back(contender);
  }
  contenders.emplace_back(kFastest);
  throw InputError(fmt::format("--versus: '{}' is no contender of this run; choose {}", name,
                               joined_with(contenders, "or")));
}

std::vector<std::string> kernels_in(const Report& report) {
  std::vector<std::string> kernels;
  for (const RowGroup& group : group_by(all_rows(report), &Row::kernel)) kernels.push_back(group.name);
  return kernels;
}

bool is_comparable(const Row& row) { return is_timed(row) && leading_us(row) > 0 && !is_expert_loop(row); }

bool stands_for(const Row& row, std::string_view contender) {
  return row.kernel == contender || (row.winner && without_plugin_variant(row.kernel) == contender);
}

MedianEstimate speedup_over(const TimeUs& versus, const TimeUs& time) {
  if (versus.samples.size() == time.samples.size()) {
    if (const MedianEstimate paired = paired_ratio(versus.samples, time.samples); paired.low > 0)
      return paired;
  }
  const double median = versus.median / time.median;
  if (!(versus.low > 0 && versus.high > 0 && time.low > 0 && time.high > 0)) return {median, median, median};
  return {median, versus.low / time.high, versus.high / time.low};
}

MedianEstimate mean_speedup(const std::vector<MedianEstimate>& speedups) {
  const auto mean = [&](double MedianEstimate::*figure) {
    std::vector<double> values(speedups.size());
    std::ranges::transform(speedups, values.begin(), figure);
    return geometric_mean(values);
  };
  return {mean(&MedianEstimate::median), mean(&MedianEstimate::low), mean(&MedianEstimate::high)};
}

Speedups::Speedups(const Report& report) {
  const auto is_chosen = [&](const Row* row) {
    return report.versus.empty() ? row->role == Row::Role::baseline : stands_for(*row, report.versus);
  };
  const RowList timed = rows_where(report, is_comparable);
  for (const RowGroup& race : group_by(timed, &Row::id)) {
    if (race.rows.size() < 2) continue;
    const std::string& id = race.rows.front()->id;
    if (const auto chosen = std::ranges::find_if(race.rows, is_chosen); chosen != race.rows.end()) {
      cases_[id] = {*chosen};
      chosen_ = (*chosen)->role == Row::Role::baseline ? "cuBLASLt" : report.versus;
    } else if (report.versus.empty() || report.versus == kFastest) {
      cases_[id] = {std::ranges::min(race.rows, {}, [](const Row* row) { return leading_us(*row); }), true};
      has_fastest_ = true;
    }
  }
}

const Row* Speedups::versus(const Row& row) const {
  const auto found = cases_.find(row.id);
  return found != cases_.end() && is_comparable(row) ? found->second.row : nullptr;
}

bool Speedups::is_yardstick(const Row& row) const {
  return versus(row) == &row && !cases_.at(row.id).as_fastest;
}

std::optional<MedianEstimate> Speedups::alone(const Row& row) const {
  const Row* other = versus(row);
  if (other == nullptr) return std::nullopt;
  return other == &row ? MedianEstimate{1, 1, 1} : speedup_over(*leading_time(*other), *leading_time(row));
}

std::optional<MedianEstimate> Speedups::chained(const Row& row) const {
  const Row* other = versus(row);
  if (other == nullptr || !(chained_us(row) > 0) || cases_.at(row.id).as_fastest) return std::nullopt;
  return speedup_over(*other->time_us, *row.time_us);
}

std::optional<MedianEstimate> Speedups::mean(const RowList& rows) const {
  std::vector<MedianEstimate> speedups;
  for (const Row* row : rows) {
    if (const std::optional<MedianEstimate> speedup = alone(*row)) speedups.push_back(*speedup);
  }
  return speedups.empty() ? std::nullopt : std::optional(mean_speedup(speedups));
}

std::string Speedups::name(const Row& row) const {
  return cases_.at(row.id).as_fastest ? kTheFastest : chosen_;
}

std::string Speedups::name() const {
  if (is_mixed()) return fmt::format("{} or {}", chosen_, kTheFastest);
  return has_fastest_ ? kTheFastest : chosen_;
}

}  // namespace fp8bench
