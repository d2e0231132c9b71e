// What a survey learns by comparing found values with expected ones. Verdicts are made of this alone.
#pragma once

#include <cstdint>
#include <limits>

#include "numerics/model/numbers.hpp"

namespace fp8bench {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr int64_t kNowhere = std::numeric_limits<int64_t>::max();

// Safe from any thread.
FP8BENCH_HOST_DEVICE inline void raise_to(std::uint32_t* word, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  if (__ldcg(word) < value) atomicMax(word, value);
#else
  std::uint32_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (seen < value &&
         !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

// The side of the square tiles by which a diagnosis locates wrong elements.
inline constexpr int kDiagnosisTile = 128;

// If given memory, a survey marks in it the tiles that hold a wrong element.
struct TileMarks {
  std::uint32_t* marks = nullptr;
  int64_t columns = 0;
};

struct Miss {
  int64_t row = kNowhere;
  int64_t column = kNowhere;
  double expected = 0;
  double found = 0;

  [[nodiscard]] constexpr bool precedes(const Miss& other) const {
    return row < other.row || (row == other.row && column < other.column);
  }
  [[nodiscard]] FP8BENCH_HOST_DEVICE double distance() const {
    const double difference = fabs(found - expected);
    if (std::isnan(difference)) return kInfinity;
    return difference;
  }
};

// The wrong elements.
struct Misses {
  int64_t count = 0;
  int64_t unwritten = 0;   // still poisoned
  int64_t non_finite = 0;  // NaN or infinite, and not poison
  int64_t zeros = 0;
  Miss first;
  Miss worst;
  int64_t last_row = 0;
  int64_t first_column = kNowhere;
  int64_t last_column = 0;
  double least_ratio = kInfinity;  // of found to expected
  double most_ratio = -kInfinity;

  FP8BENCH_HOST_DEVICE void add(const Miss& miss, bool is_unwritten, const TileMarks& tiles) {
    const double ratio = miss.found / miss.expected;
    merge({1, is_unwritten ? 1 : 0, !is_unwritten && !std::isfinite(miss.found) ? 1 : 0,
           miss.found == 0 ? 1 : 0, miss, miss, miss.row, miss.column, miss.column, ratio, ratio});
    if (tiles.marks == nullptr) return;
    raise_to(tiles.marks + miss.row / kDiagnosisTile * tiles.columns + miss.column / kDiagnosisTile, 1);
  }

  FP8BENCH_HOST_DEVICE void merge(const Misses& other) {
    if (other.count == 0) return;
    const double distance = count == 0 ? -1 : worst.distance();
    if (other.worst.distance() > distance ||
        (other.worst.distance() == distance && other.worst.precedes(worst))) {
      worst = other.worst;
    }
    if (other.first.precedes(first)) first = other.first;
    count += other.count;
    unwritten += other.unwritten;
    non_finite += other.non_finite;
    zeros += other.zeros;
    last_row = larger(last_row, other.last_row);
    first_column = smaller(first_column, other.first_column);
    last_column = larger(last_column, other.last_column);
    least_ratio = smaller(least_ratio, other.least_ratio);
    most_ratio = larger(most_ratio, other.most_ratio);
  }
};

struct Facts {
  int64_t checked = 0;
  int64_t non_finite = 0;  // left out of the sums
  Misses misses;

  // Sums over the elements; an error is found - expected.
  double error_squares = 0;
  double expected_squares = 0;
  double error_times_expected = 0;

  // Of a GEMM. An element's spread is the root of the sum of its products' squares.
  double spread_squares = 0;
  double half_ulp_squares = 0;
  double deviation = 0;          // the largest error in spreads, beyond what fp32 rounding explains
  double gain_room = kInfinity;  // the largest share by which all values could grow and stay right
  double loss_room = kInfinity;  // or shrink

  int64_t non_zero = 0;  // expected values, outside a GEMM

  // Of a round trip through FP8.
  int64_t flushed = 0;
  int64_t saturated = 0;

  // Counts an element into the sums, and says whether it could be.
  FP8BENCH_HOST_DEVICE bool count(double expected, double found) {
    ++checked;
    if (!std::isfinite(expected) || !std::isfinite(found)) {
      ++non_finite;
      return false;
    }
    const double error = found - expected;
    error_squares += error * error;
    expected_squares += expected * expected;
    error_times_expected += error * expected;
    return true;
  }

  FP8BENCH_HOST_DEVICE void merge(const Facts& other) {
    checked += other.checked;
    non_finite += other.non_finite;
    misses.merge(other.misses);
    error_squares += other.error_squares;
    expected_squares += other.expected_squares;
    error_times_expected += other.error_times_expected;
    spread_squares += other.spread_squares;
    half_ulp_squares += other.half_ulp_squares;
    deviation = larger(deviation, other.deviation);
    gain_room = smaller(gain_room, other.gain_room);
    loss_room = smaller(loss_room, other.loss_room);
    non_zero += other.non_zero;
    flushed += other.flushed;
    saturated += other.saturated;
  }

  [[nodiscard]] constexpr bool right() const { return misses.count == 0; }
};

// A user's limit on each element. It passes over NaN and infinity where a match has already judged them.
struct ElementLimit {
  double absolute = kInfinity;
  double relative = 0;
  bool alone = false;

  [[nodiscard]] FP8BENCH_HOST_DEVICE bool exceeded(double expected, double found) const {
    if (!std::isfinite(expected) || !std::isfinite(found))
      return alone && std::isfinite(expected) != std::isfinite(found);
    return fabs(found - expected) > absolute + relative * fabs(expected);
  }
};

// A wide element or a scale whose bytes are all kPoisonByte.
constexpr std::uint32_t wide_poison(Element type) { return 0xFFFFFFFFU >> (32 - 8 * bytes_of(type)); }

}  // namespace fp8bench
