// How the one-launch layer cuts its two products into jobs.
//
// An expert's rows make one or more *groups*. A *unit* is a few tiles of a product's columns for one group,
// and a *job* is one run of K of a unit. The plan depends on the problem's sizes, and never on a routing.
#pragma once

#include "kernels/gemm/tile_order.hpp"
#include "kernels/grouped/tile.hpp"
#include "kernels/moe/catalog.hpp"

namespace fp8bench::moe {

inline constexpr int kMostPicks = 1024;
inline constexpr int kMostSplits = 16;
inline constexpr int kGroupRows = 32;

// Places in the workspace are counted in words.
inline constexpr int kJobsClaimed = 0;
inline constexpr int kScopeArrivals = 32;  // for each group, its units of the first product that are done

struct Cut {
  int units = 0;      // of a group
  int tiles = 0;      // of a unit; the last unit leaves out those past N
  int unit_step = 0;  // in columns, from one unit's first tile to the next unit's
  int tile_step = 0;
  int splits = 1;
  Divisor by_splits{1};
  Divisor by_units{1};
  int runs = 0;  // the mailbox of the runs' sums, as rows x splits x N
};

// What must be done of the first product before a SwiGLU can be, so that it holds all that shares a scale.
enum class Scope : std::uint8_t { unit, group, layer };

struct Plan {
  int stages_in_flight = 0;  // the most, for each block
  Cut cuts[2];               // of gate and up, and of down
  Scope scope = Scope::unit;
  // The two mailboxes (mail.cuh) of the SwiGLU's result. A row has its K blocks, and then a scale for each.
  int hidden = 0;
  int hidden_words = 0;  // of each
  int hidden_row_words = 0;
  int results = 0;  // the mailbox of the second product's
  int64_t words = 0;

  Plan(const MoeProblem& problem, const DeviceLimits& device);
};

}  // namespace fp8bench::moe
