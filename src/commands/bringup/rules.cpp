#include "commands/bringup/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/text/text.hpp"
#include "commands/bringup/card_models.hpp"
#include "commands/bringup/counter_rules.hpp"
#include "commands/bringup/link_rules.hpp"
#include "commands/bringup/neighbours.hpp"
#include "commands/bringup/not_tested.hpp"
#include "commands/bringup/rating.hpp"
#include "commands/bringup/speed.hpp"
#include "commands/bringup/wrong_bits.hpp"

namespace fp8bench::bringup {
namespace {

using enum CheckStatus;

constexpr double kLeastShareOfUnchecked = 0.85;

Check check_worker(const GpuRecord& gpu) {
  const auto during = [&](CheckStatus status, const char* what) {
    const std::string cause = gpu.ending_detail.empty() ? "" : ": " + gpu.ending_detail;
    return Check{"worker", status, fmt::format("{} during {}{}", what, gpu.stage, cause)};
  };
  switch (gpu.ending) {
    case Ending::finished: return {"worker", pass, "the test ran to its end"};
    case Ending::unfinished: return during(undecided, "the test was cut short");
    case Ending::cannot_run: return during(undecided, "the test could not go on");
    case Ending::hung: return during(fail, "hung");
    case Ending::crashed: return during(fail, "crashed");
    default: return during(fail, "failed");
  }
}

Check check_load(const GpuRecord& gpu) {
  const std::optional<double> share = share_of_unchecked(gpu);
  if (!share) return {"load", skip, gpu.shared ? "several workers shared this GPU" : "not measured"};
  const std::string kept = fmt::format("the checked burn kept {:.1f}% of the unchecked {:.0f} TFLOPS",
                                       100 * *share, *gpu.unchecked_tflops);
  if (*share < kLeastShareOfUnchecked) return {"load", warn, kept + ", so the load was light"};
  return {"load", pass, kept};
}

Check check_against_baseline(const GpuRecord& gpu, const Speeds& speeds, const Baseline& baseline) {
  const std::string model = describe_model(gpu.inventory.name, gpu.inventory.power_limit_w);
  std::string nearest;
  for (const SpeedGroup& group : baseline) {
    const std::string theirs = describe_model(group.name, group.power_limit_w);
    if (theirs == model && group.method == gpu.method) {
      return check_speeds("baseline_speed", speeds, {group.tflops, group.memory_gbps}, kBaselineLimits,
                          "the baseline");
    }
    if (theirs == model || nearest.empty()) nearest = fmt::format("{} ({})", theirs, group.method);
  }
  return {
      "baseline_speed", undecided,
      fmt::format("the baseline has no figure for {} ({}); it has one for {}", model, gpu.method, nearest)};
}

std::vector<Check> check_gpu(const GpuRecord& gpu, const NodeReport& report,
                             const std::optional<Baseline>& baseline, bool limit_is_intended) {
  std::vector<Check> checks{check_worker(gpu)};
  std::ranges::move(check_values(gpu, report), std::back_inserter(checks));
  if (gpu.corruption) checks.push_back(check_load(gpu));
  if (!report.expected_model.empty()) {
    checks.push_back({"model", is_model(gpu.inventory.name, report.expected_model) ? pass : fail,
                      describe_order(gpu.inventory.name, report.expected_model)});
  }
  if (gpu.disturbed.value_or(false)) {
    checks.push_back({"disturbed", undecided,
                      "another process used this GPU during the test, so its speeds say nothing about it"});
  } else if (const std::optional<Speeds> speeds = comparable_speeds(gpu); speeds && baseline) {
    checks.push_back(check_against_baseline(gpu, *speeds, *baseline));
  } else if (baseline) {
    checks.push_back(
        {"baseline_speed", undecided, "no speed of one whole, lone run to hold against the baseline"});
  }
  std::ranges::move(check_against_neighbours(gpu, report), std::back_inserter(checks));
  std::ranges::move(check_against_rating(gpu, limit_is_intended), std::back_inserter(checks));
  std::ranges::move(check_counters(gpu), std::back_inserter(checks));
  std::ranges::move(check_links(gpu, report), std::back_inserter(checks));
  return checks;
}

std::vector<Check> check_node(const NodeReport& report) {
  std::vector<Check> checks;
  if (report.gpus.empty()) checks.push_back({"usable_gpu", undecided, report.why_no_gpu});
  if (report.expected_gpus && report.usable_gpus) {
    checks.push_back(
        {"gpu_count", *report.usable_gpus < *report.expected_gpus ? fail : pass,
         fmt::format("{} of {} expected GPUs are usable", *report.usable_gpus, *report.expected_gpus)});
  }
  if (!report.gpus.empty() && !report.unusable_gpus.empty()) {
    checks.push_back({"untested_gpus", warn,
                      fmt::format("not tested, for lack of FP8: {}", joined(report.unusable_gpus, ", "))});
  }
  if (!report.peer_copy_failure.empty())
    checks.push_back(
        {"peer_copies", fail, "the copies between the GPUs failed: " + report.peer_copy_failure});
  return checks;
}

bool has_power_limit_of(const Inventory& card, const Baseline& baseline) {
  return std::ranges::any_of(baseline, [&](const SpeedGroup& group) {
    return describe_model(group.name, group.power_limit_w) == describe_model(card.name, card.power_limit_w);
  });
}

// A saved check that no rule gives again needed a baseline, or comes from a newer program.
void renew(std::vector<Check>& saved, std::vector<Check> fresh) {
  for (Check& check : saved) {
    if (std::ranges::count(fresh, check.name, &Check::name) == 0) fresh.push_back(std::move(check));
  }
  saved = std::move(fresh);
}

Grade grade_of(CheckStatus status) {
  if (status == fail) return Grade::fail;
  if (status == undecided) return Grade::undecided;
  return status > pass ? Grade::warn : Grade::pass;
}

}  // namespace

void apply_rules(NodeReport& report, const std::optional<Baseline>& baseline) {
  report.checks = check_node(report);
  report.not_tested = list_not_tested(report);
  for (GpuRecord& gpu : report.gpus)
    gpu.checks = check_gpu(gpu, report, baseline, baseline && has_power_limit_of(gpu.inventory, *baseline));
}

void judge_again(NodeReport& report) {
  renew(report.checks, check_node(report));
  for (GpuRecord& gpu : report.gpus) {
    // Speeds are compared only with a baseline of the same power limit.
    const bool had_its_baseline = std::ranges::any_of(gpu.checks, [](const Check& check) {
      return check.name == "baseline_speed" && check.status != undecided;
    });
    renew(gpu.checks, check_gpu(gpu, report, std::nullopt, had_its_baseline));
  }
}

Grade grade_of(const std::vector<Check>& checks) {
  Grade grade = Grade::pass;
  for (const Check& check : checks) grade = std::max(grade, grade_of(check.status));
  return grade;
}

Grade grade_of(const NodeReport& report) {
  Grade grade = report.complete && !report.gpus.empty() ? Grade::pass : Grade::undecided;
  for (const GpuRecord& gpu : report.gpus) grade = std::max(grade, grade_of(gpu.checks));
  return std::max(grade, grade_of(report.checks));
}

std::vector<std::string> reasons_of(const std::vector<Check>& checks) {
  std::vector<std::string> reasons;
  for (const CheckStatus status : {fail, undecided, warn, unknown}) {
    for (const Check& check : checks) {
      if (check.status == status) reasons.push_back(check.detail);
    }
  }
  return reasons;
}

}  // namespace fp8bench::bringup
