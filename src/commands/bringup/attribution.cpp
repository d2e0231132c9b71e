#include "commands/bringup/attribution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace fp8bench::bringup {
namespace {

// Two errors on one of 132 SMs just pass this.
constexpr double kMostChance = 0.02;
constexpr std::size_t kPlacesListed = 8;

// How often one SM got one tile wrong.
struct WrongCell {
  int tile = 0;
  int slot = 0;
  std::int64_t count = 0;
};

struct Suspect {
  bool is_sm = false;
  int id = 0;
  double log_chance = 0;
};

// The logarithm of an upper bound on the chance that, of `total` errors scattered evenly over `groups`, some
// group gets `count` or more.
double log_chance_of_heap(std::int64_t count, std::int64_t total, std::size_t groups) {
  const auto log_factorial = [](std::int64_t n) { return std::lgamma(static_cast<double>(n) + 1); };
  const double log_ways = log_factorial(total) - log_factorial(count) - log_factorial(total - count);
  return log_ways - static_cast<double>(count - 1) * std::log(static_cast<double>(groups));
}

std::optional<Suspect> likeliest_suspect(const std::vector<WrongCell>& cells, const Tally& tally) {
  const int unknown_slot = tally.slots - 1;
  std::vector<std::int64_t> of_sm(unknown_slot);
  std::vector<std::int64_t> of_tile(tally.first_of_tile.size());
  std::vector<std::int64_t> repeats(of_tile.size());
  std::int64_t total = 0;
  for (const WrongCell& cell : cells) {
    total += cell.count;
    if (cell.slot == unknown_slot) continue;  // one SM could have computed all of those
    of_tile[cell.tile] += cell.count;
    of_sm[cell.slot] += cell.count;
    repeats[cell.tile] = std::max(repeats[cell.tile], cell.count - 1);
  }
  std::optional<Suspect> best;
  const auto consider = [&](bool is_sm, int id, std::int64_t count, std::size_t groups) {
    if (count < 2) return;
    const double log_chance = log_chance_of_heap(count, total, groups);
    if (log_chance < (best ? best->log_chance : std::log(kMostChance))) best = {is_sm, id, log_chance};
  };
  for (int sm = 0; sm < unknown_slot; ++sm) consider(true, sm, of_sm[sm], tally.sm_count);
  // One SM that gets the same tile wrong again and again says nothing about that tile's memory.
  for (int tile = 0; tile < std::ssize(of_tile); ++tile) {
    consider(false, tile, of_tile[tile] - repeats[tile], of_tile.size());
  }
  return best;
}

std::vector<std::int64_t> computed_by_slot(const Tally& tally) {
  std::vector<std::int64_t> computed(tally.slots);
  for (std::size_t at = 0; at < tally.computed.size(); ++at) computed[at % tally.slots] += tally.computed[at];
  return computed;
}

void add_coverage(Corruption& result, const Tally& tally, const std::vector<std::int64_t>& computed) {
  for (int sm = 0; sm < tally.slots - 1; ++sm) {
    if (computed[sm] > 0) {
      ++result.sms_covered;
    } else if (sm < tally.sm_count) {
      result.idle_sms.push_back(sm);
    }
  }
  // SM ids need not be consecutive.
  if (result.sms_covered >= tally.sm_count) result.idle_sms.clear();
  result.least_sms_per_tile = result.sms_covered;
  for (auto row = tally.computed.begin(); row != tally.computed.end(); row += tally.slots) {
    const auto sms = std::count_if(row, row + tally.slots - 1, [](std::uint32_t count) { return count > 0; });
    result.least_sms_per_tile = std::min(result.least_sms_per_tile, static_cast<int>(sms));
  }
}

std::vector<WrongCell> wrong_cells(const Tally& tally) {
  std::vector<WrongCell> cells;
  for (int at = 0; at < std::ssize(tally.wrong); ++at) {
    if (tally.wrong[at] > 0) cells.push_back({at / tally.slots, at % tally.slots, tally.wrong[at]});
  }
  return cells;
}

}  // namespace

Corruption trace_errors(const Tally& tally) {
  Corruption result;
  const std::vector<std::int64_t> computed = computed_by_slot(tally);
  add_coverage(result, tally, computed);
  std::vector<WrongCell> cells = wrong_cells(tally);
  if (!cells.empty()) result.example = tally.first_of_tile[cells.front().tile];

  // Each culprit takes its errors along, so that they do not count against the next.
  while (const std::optional<Suspect> suspect = likeliest_suspect(cells, tally)) {
    std::int64_t wrong_tiles = 0;
    int sms = 0;
    std::erase_if(cells, [&](const WrongCell& cell) {
      if ((suspect->is_sm ? cell.slot : cell.tile) != suspect->id) return false;
      wrong_tiles += cell.count;
      sms += cell.slot == tally.slots - 1 ? 0 : 1;
      return true;
    });
    if (suspect->is_sm) {
      result.faulty_sms.push_back({suspect->id, wrong_tiles, computed[suspect->id]});
      continue;
    }
    ++result.faulty_place_count;
    if (result.faulty_places.size() < kPlacesListed) {
      result.faulty_places.push_back({wrong_tiles, sms, tally.first_of_tile[suspect->id]});
    }
  }
  for (const WrongCell& cell : cells) result.untraced_tiles += cell.count;
  return result;
}

MemoryTest trace_memory_errors(const std::vector<PageErrors>& pages) {
  constexpr std::int64_t kWordBytes = 4;
  MemoryTest result;
  for (std::int64_t index = 0; index < std::ssize(pages); ++index) {
    const PageErrors& page = pages[index];
    if (page.words == 0) continue;
    const auto words = static_cast<std::int64_t>(page.words);
    result.wrong_words += words;
    if (index == 0 || pages[index - 1].words == 0) {
      ++result.fault_count;
      result.faults.push_back({.first_byte = (index + 1) * kPageBytes - page.from_first_to_end});
    }
    MemoryFault& fault = result.faults.back();
    fault.last_byte = index * kPageBytes + page.last + kWordBytes - 1;
    fault.wrong_words += words;
    fault.bits |= page.bits;
  }
  result.faults.resize(std::min(result.faults.size(), kPlacesListed));
  return result;
}

std::optional<int> find_sm_by_exclusion(int sm_count,
                                        const std::function<bool(const std::vector<bool>& held)>& goes_wrong,
                                        const std::function<bool()>& has_time) {
  std::mt19937 random(0);  // NOLINT(cert-msc32-c,cert-msc51-cpp): any halves will do
  std::vector<int> suspects(sm_count);
  std::iota(suspects.begin(), suspects.end(), 0);
  std::vector<bool> held(sm_count);
  std::fill_n(held.begin(), sm_count / 2, true);
  // How many healthy SMs are expected to be suspects still.
  for (double by_chance = sm_count; !suspects.empty() && has_time();) {
    std::shuffle(held.begin(), held.end(), random);
    if (!goes_wrong(held)) continue;
    std::erase_if(suspects, [&](int sm) { return held[sm]; });
    by_chance /= 2;
    if (suspects.size() == 1 && by_chance < kMostChance) return suspects.front();
  }
  return std::nullopt;
}

}  // namespace fp8bench::bringup
