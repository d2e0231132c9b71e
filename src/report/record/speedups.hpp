// What each row's time is held against, and how it compares.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "report/record/groups.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench {

// In place of a contender, --versus may ask for each case's fastest.
inline constexpr const char* kFastest = "fastest";

// What the user means by `--versus name`: kFastest, one of `kernels`, or a plug-in whose variants are among
// them. "plugin:" may be left out. Throws InputError if it is none of these.
std::string versus_named(const std::string& name, const std::vector<std::string>& kernels);

// Each once, in the order of their first rows.
std::vector<std::string> kernels_in(const Report& report);

// Whether the row has a time that another's may be held against.
bool is_comparable(const Row& row);

// Whether the row stands for `contender` in its case. A plug-in with variants stands by its winner.
bool stands_for(const Row& row, std::string_view contender);

// `versus` over `time`. Samples of one round form a pair, which cancels whatever drifts during the race.
MedianEstimate speedup_over(const TimeUs& versus, const TimeUs& time);

// The geometric means of the medians and of their intervals' ends. That does not narrow with more cases,
// since the cases of one run share much of their error.
MedianEstimate mean_speedup(const std::vector<MedianEstimate>& speedups);

// A case's rows are held against the contender that the report's `versus` names. Without that, it is the
// baseline, or else the fastest. The loop over experts is held against nothing, and nothing against it.
// This refers to the report, which must stay where it is.
class Speedups {
 public:
  explicit Speedups(const Report& report);

  // Null where the row has no speedup. It may be the row itself.
  [[nodiscard]] const Row* versus(const Row& row) const;
  // Whether the row is what the others of its case are held against, and would be so at any speed.
  [[nodiscard]] bool is_yardstick(const Row& row) const;

  // Whether the row has a speedup, and is no yardstick.
  [[nodiscard]] bool is_compared(const Row& row) const {
    return versus(row) != nullptr && !is_yardstick(row);
  }

  [[nodiscard]] std::optional<MedianEstimate> alone(const Row& row) const;
  // Absent unless the row has a chained time.
  [[nodiscard]] std::optional<MedianEstimate> chained(const Row& row) const;
  // Over the rows that have a speedup.
  [[nodiscard]] std::optional<MedianEstimate> mean(const RowList& rows) const;

  // For a sentence, such as "cuBLASLt" or "the fastest". A row that is given must have a speedup.
  [[nodiscard]] std::string name(const Row& row) const;
  [[nodiscard]] std::string name() const;
  // Whether some cases go by their baseline and others by their fastest.
  [[nodiscard]] bool is_mixed() const { return !chosen_.empty() && has_fastest_; }
  [[nodiscard]] bool empty() const { return cases_.empty(); }

 private:
  struct Choice {
    const Row* row = nullptr;
    bool as_fastest = false;
  };

  std::unordered_map<std::string_view, Choice> cases_;
  std::string chosen_;  // the name of the rows that were not taken as the fastest
  bool has_fastest_ = false;
};

}  // namespace fp8bench
