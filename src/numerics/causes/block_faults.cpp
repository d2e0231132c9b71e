// K blocks that are multiplied by another block's scale.
#include <fmt/format.h>

#include <numeric>

#include "numerics/causes/faults.hpp"

namespace fp8bench {
namespace {

// For each K block, the block whose scale it gets.
using Sources = std::vector<int64_t>;

struct Victims {
  bool x;
  bool w;
  const char* whose;
};

constexpr Victims kVictims[] = {{false, true, "w's"}, {true, false, "x's"}, {true, true, "x's and w's"}};

struct IndexSlip {
  const char* words;
  int64_t (*source)(int64_t block, int64_t last);
};

constexpr IndexSlip kIndexSlips[] = {
    {"block 0", [](int64_t, int64_t) { return int64_t{0}; }},
    {"the last block", [](int64_t, int64_t last) { return last; }},
    {"the block before it", [](int64_t block, int64_t) { return larger<int64_t>(block - 1, 0); }},
    {"the block before it", [](int64_t block, int64_t last) { return block == 0 ? last : block - 1; }},
    {"the block after it", [](int64_t block, int64_t last) { return smaller(block + 1, last); }},
    {"the block after it", [](int64_t block, int64_t last) { return block == last ? 0 : block + 1; }},
    {"the block of half its index", [](int64_t block, int64_t) { return block / 2; }},
    {"the first block of its four", [](int64_t block, int64_t) { return block / 4 * 4; }},
    {"the even block of its pair", [](int64_t block, int64_t) { return block / 2 * 2; }},
};

SmallGemm with_sources(const SmallGemm& truth, const Victims& victims, const Sources& sources) {
  const auto moved = [&](const std::vector<float>& scales) {
    std::vector<float> result(scales.size());
    for (int64_t at = 0; at < std::ssize(scales); ++at)
      result[at] = scales[at - at % truth.scale_blocks + sources[at % truth.scale_blocks]];
    return result;
  };
  SmallGemm gemm = truth;
  if (victims.x) gemm.x.scales = moved(truth.x.scales);
  if (victims.w) gemm.w.scales = moved(truth.w.scales);
  return gemm;
}

std::string describe_sources(const Victims& victims, const Sources& sources) {
  std::vector<int64_t> blocks;
  std::vector<int64_t> theirs;
  for (int64_t block = 0; block < std::ssize(sources); ++block) {
    if (sources[block] == block) continue;
    blocks.push_back(block);
    theirs.push_back(sources[block]);
  }
  const bool one = blocks.size() == 1;
  return fmt::format("K block{0} {1} {2} multiplied by {3} scale{4} for block{0} {5}", one ? "" : "s",
                     fmt::join(blocks, ", "), one ? "was" : "were", victims.whose,
                     one && victims.x != victims.w ? "" : "s", fmt::join(theirs, ", "));
}

// Changes one block's source at a time, for as long as that takes away more of the error than chance would.
class SourceSearch {
 public:
  SourceSearch(const GemmExcerpt& excerpt, const Victims& victims)
      : excerpt_(excerpt), victims_(victims), sources_(excerpt.gemm().scale_blocks) {
    std::iota(sources_.begin(), sources_.end(), 0);
    for (const GemmExcerpt::Output& output : excerpt.outputs()) errors_.push_back(output.error());
  }

  // `nearby`: only a block's neighbours, the first and the last may be its source.
  Sources run(bool nearby) {
    constexpr int kMostSteps = 12;
    for (int step = 0; step < kMostSteps && improve(nearby); ++step) {
    }
    return sources_;
  }

 private:
  bool improve(bool nearby) {
    constexpr double kLeastVariances = 30;
    const int64_t last = std::ssize(sources_) - 1;
    const double before = std::inner_product(errors_.begin(), errors_.end(), errors_.begin(), 0.0);
    double least = before;
    std::pair<int64_t, int64_t> best;
    for (int64_t block = 0; block <= last; ++block) {
      // Of equal scales, the nearest earlier one is named.
      for (int64_t turn = 0; turn <= 2 * last; ++turn) {
        const int64_t source = turn % 2 == 1 ? block - (turn + 1) / 2 : block + turn / 2;
        if (source < 0 || source > last || (nearby && turn > 2 && source != 0 && source != last)) continue;
        double squares = 0;
        visit_errors(block, source, [&](int64_t /*at*/, double error) { squares += error * error; });
        if (!(squares < least)) continue;
        least = squares;
        best = {block, source};
      }
    }
    if ((before - least) * static_cast<double>(errors_.size()) <= kLeastVariances * least) return false;
    visit_errors(best.first, best.second, [&](int64_t at, double error) { errors_[at] = error; });
    sources_[best.first] = best.second;
    return true;
  }

  // With the errors that would be left if `block` had this source.
  void visit_errors(int64_t block, int64_t source, const auto& visit) const {
    const SmallGemm& gemm = excerpt_.gemm();
    const Window window = gemm.window();
    const auto scale = [&](int64_t row, int64_t column, int64_t from) {
      return static_cast<double>(gemm.x.scales[row * gemm.scale_blocks + (victims_.x ? from : block)]) *
             gemm.w.scales[column * gemm.scale_blocks + (victims_.w ? from : block)];
    };
    for (int64_t row = 0, at = 0; row < window.rows; ++row) {
      for (int64_t column = 0; column < window.columns; ++column, ++at) {
        const double weight = excerpt_.outputs()[at].weight;
        const double change = scale(row, column, source) - scale(row, column, sources_[block]);
        if (weight > 0) visit(at, errors_[at] - excerpt_.block_sums()[block][at] * change * weight);
      }
    }
  }

  const GemmExcerpt& excerpt_;
  Victims victims_;
  Sources sources_;
  Outputs errors_;
};

}  // namespace

Reproduction replay_other_blocks_scale(const GemmExcerpt& excerpt) {
  const SmallGemm& gemm = excerpt.gemm();
  if (gemm.scale_blocks < 2) return {};
  std::vector<Guess> guesses;
  for (const Victims& victims : kVictims) {
    Sources sources(gemm.scale_blocks);
    for (const IndexSlip& slip : kIndexSlips) {
      if (gemm.scale_blocks == 2) break;  // one block alone is then wrong, which the search says better
      for (int64_t block = 0; block < gemm.scale_blocks; ++block)
        sources[block] = slip.source(block, gemm.scale_blocks - 1);
      guesses.push_back(
          {fmt::format("each K block was multiplied by {} scale for {}", victims.whose, slip.words),
           with_sources(gemm, victims, sources)});
    }
    for (const bool nearby : {true, false}) {
      sources = SourceSearch(excerpt, victims).run(nearby);
      guesses.push_back({describe_sources(victims, sources), with_sources(gemm, victims, sources), !nearby});
    }
  }
  return replay(excerpt, guesses);
}

}  // namespace fp8bench
