// How the routing kernels' blocks cover the picks and the rows.
#pragma once

#include "kernels/routing/catalog.hpp"

namespace fp8bench::routing {

inline constexpr int kThreads = 256;
inline constexpr int kWarps = kThreads / 32;
inline constexpr int kVectorElements = 8;
inline constexpr int kThreadVectors = 4;  // in dispatching
inline constexpr int kSegmentColumns = kThreads * kThreadVectors * kVectorElements;
inline constexpr int kPieceColumns = kSegmentColumns / kWarps;
inline constexpr int kSummedColumns = kThreads * kVectorElements;  // of a block that combines

// A launch costs more than counting a few picks again. With up to this many, nothing is sorted beforehand.
inline constexpr int kFewPicks = 1024;

// Each block of the sort takes one run of the picks.
struct SortPlan {
  int runs = 0;
  int run_picks = 0;
  bool counts_first = false;  // a launch counts each run's picks, so that no block need read them all

  constexpr explicit SortPlan(const RoutingProblem& problem) {
    constexpr int kMostRuns = 128, kMostRecounted = 8192;
    if (problem.picks() <= kFewPicks) return;
    counts_first = problem.picks() > kMostRecounted;
    run_picks = static_cast<int>(round_up(ceil_div(problem.picks(), kMostRuns), kFewPicks));
    runs = static_cast<int>(ceil_div(problem.picks(), run_picks));
  }
};

// The workspace, in 4-byte words. It begins with each run's counts.
//
// Scales lie by columns, so a token's would each take a store of their own. Where there are many, they wait
// here by token, and a last launch gathers them for whole rows at a time.
struct Workspace {
  bool keeps_scales = false;
  int64_t scales_per_token = 0;
  int64_t token_scales = 0;
  int64_t words = 0;

  constexpr explicit Workspace(const DispatchProblem& problem) {
    const SortPlan sort(problem.routing);
    if (sort.counts_first) words = round_up(int64_t{sort.runs} * problem.routing.experts, 4);
    keeps_scales =
        problem.quantizes && (sort.counts_first || !problem.copies_values) && problem.tokens.fp8.columns > 0;
    if (!keeps_scales) return;
    scales_per_token = round_up(ceil_div(problem.tokens.fp8.columns, kScaleBlock), 4);
    token_scales = words;
    words = token_scales + problem.routing.tokens * scales_per_token;
  }
};

}  // namespace fp8bench::routing
