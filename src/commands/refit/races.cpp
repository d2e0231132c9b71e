#include "commands/refit/races.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "report/record/groups.hpp"

namespace fp8bench {
namespace {

// A run's report has memory's measured rate, and the planner goes by its peak.
constexpr double kMeasuredShareOfPeak = 0.95;

DeviceLimits limits_of(const DeviceInfo& device) {
  if (device.sm != 90 || device.sm_count <= 0) throw InputError("it was not run on a Hopper GPU");
  if (!device.ceilings || !(device.ceilings->memory_gbps > 0))
    throw InputError("it does not have the GPU's memory bandwidth");
  return {.sm_count = device.sm_count,
          .peak_memory_gbps = device.ceilings->memory_gbps / kMeasuredShareOfPeak};
}

template <class Enum>
Enum choice_in(const Row& row, std::string_view key) {
  const std::optional<Enum> value = from_name<Enum>(text_field(row, key));
  if (!value) throw InputError(fmt::format("{} has no known {}", row.id, key));
  return *value;
}

// With all that a variant's cost depends on.
Product problem_of(const Row& row) {
  return product_of({.m = whole_field(row, "m"),
                     .n = whole_field(row, "n"),
                     .k = whole_field(row, "k"),
                     .dtype = choice_in<WideType>(row, "dtype"),
                     .granularity = choice_in<Granularity>(row, "granularity"),
                     .weight_granularity = choice_in<Granularity>(row, "weight_granularity"),
                     .accumulate = choice_in<Accumulate>(row, "accumulate"),
                     .add = field_or(row.fields, "add", false),
                     .out_format = from_name<Fp8Format>(text_field(row, "out_format"))});
}

// Empty where the row can enter a race. `offer` is null where the catalog lacks its variant.
std::string_view objection_to(const Row& row, const Offer<GemmVariant>* offer) {
  if (!is_timed(row)) return "without a right result and a time";
  if (row.disturbed) return "timed while something else used the GPU";
  if (row.cache_resident) return "too small to be timed from a cold cache";
  if (offer == nullptr || !offer->refusal.empty()) return "of a variant that this build does not offer";
  return "";
}

class RaceFinder {
 public:
  explicit RaceFinder(const Report& report) : report_(report), device_(limits_of(report.device)) {}

  void add_case(const RowList& rows) {
    const Product problem = problem_of(*rows.front());
    const std::vector<Offer<GemmVariant>> offers = gemm_offers(problem, device_);
    std::vector<std::pair<const Row*, GemmVariant>> runners;
    for (const Row* row : rows) {
      const auto offer = std::find_if(offers.begin(), offers.end(),
                                      [&](const auto& each) { return each.variant.name == row->variant; });
      const std::string_view objection = objection_to(*row, offer == offers.end() ? nullptr : &*offer);
      if (!objection.empty()) {
        ++left_out_[objection];
      } else if (offer->variant.kernel != GemmKernel::portable &&
                 !problem.is_mx()) {  // no constants weigh those
        runners.emplace_back(row, offer->variant);
      }
    }
    if (runners.size() == 1) ++left_out_["without a rival"];
    for (const Launching way : launchings_of(report_)) {
      Race race{rows.front()->id, problem, device_,
                way == Launching::chained && report_.timing->dependent_launch};
      for (const auto& [row, variant] : runners) {
        if (const double time_us = median_us(*row, way).value_or(0); time_us > 0)
          race.entries.push_back({variant, time_us});
      }
      std::stable_sort(race.entries.begin(), race.entries.end(),
                       [](const auto& left, const auto& right) { return left.time_us < right.time_us; });
      if (race.entries.size() > 1) races_.push_back(std::move(race));
    }
  }

  [[nodiscard]] FoundRaces found() const {
    FoundRaces found{races_};
    for (const auto& [objection, count] : left_out_)
      found.notes.push_back(fmt::format("left out {} {}", counted(count, "row"), objection));
    return found;
  }

 private:
  const Report& report_;
  DeviceLimits device_;
  std::vector<Race> races_;
  std::map<std::string_view, std::size_t> left_out_;
};

}  // namespace

FoundRaces races_in(const Report& report) {
  RaceFinder finder(report);
  if (!report.timing || report.timing->cache != CacheState::cold)
    throw InputError("it was not timed from a cold cache, which is what the planner models");
  const RowList raced = rows_where(report, [](const Row& row) {
    return row.role == Row::Role::variant && row.verdict.status != Status::skip &&
           text_field(row, "op") == "gemm";
  });
  for (const RowGroup& group : group_by(raced, [](const Row& row) { return row.id; }))
    finder.add_case(group.rows);
  FoundRaces found = finder.found();
  if (found.races.empty()) {
    found.notes.emplace_back("race a gemm's variants with --kernels 'fp8bench:*'");
    throw InputError("it holds no race: " + joined(found.notes, "; "));
  }
  return found;
}

}  // namespace fp8bench
