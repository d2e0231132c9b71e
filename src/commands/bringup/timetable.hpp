// What happens in each second of the burn.
#pragma once

#include <algorithm>
#include <cstdint>

namespace fp8bench::bringup {

// The test goes in rounds of about 20 s. A tenth of each is an interlude of other loads, early enough for the
// card to be back at its power limit long before the round ends.
class Timetable {
 public:
  explicit Timetable(double duration_s)
      : burn_s_((1 - kOtherShare) * duration_s),
        rounds_(std::max<std::int64_t>(static_cast<std::int64_t>(duration_s / kRoundS), 1)),
        interlude_s_(std::max(kOtherShare * duration_s / static_cast<double>(rounds_), kLeastInterludeS)) {}

  [[nodiscard]] double burn_s() const { return burn_s_; }
  [[nodiscard]] double interlude_s() const { return interlude_s_; }

  // Whether one is due after `burnt_s` of the burn, where `done` have been run.
  [[nodiscard]] bool is_interlude_due(double burnt_s, std::int64_t done) const {
    constexpr double kPlaceInRound = 0.2;
    return done < rounds_ &&
           burnt_s >= (static_cast<double>(done) + kPlaceInRound) * burn_s_ / static_cast<double>(rounds_);
  }

  // The burn gets new inputs about once a minute.
  static bool renews_data(std::int64_t interlude) { return interlude > 0 && interlude % 3 == 0; }

  // Values lie in memory for this many seconds before they are checked.
  static constexpr int kSecondsPerSweep = 3;

 private:
  static constexpr double kRoundS = 20;
  static constexpr double kOtherShare = 0.1;
  static constexpr double kLeastInterludeS = 1;

  double burn_s_;
  std::int64_t rounds_;
  double interlude_s_;
};

}  // namespace fp8bench::bringup
