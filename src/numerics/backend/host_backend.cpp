// Runs the reference's jobs on the host's cores.
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <new>
#include <vector>

#include "base/os/parallel.hpp"
#include "numerics/backend/host_vectors.hpp"
#include "numerics/backend/jobs.hpp"

namespace fp8bench {
namespace {

// Inlining everything, on a private copy of the job, lets the compiler keep the job's fields in registers.
template <class Work>
[[gnu::flatten]] Facts visit_part(const Work& shared, int64_t first, int64_t count) {
  const Work work = shared;
  const int64_t columns = work.extent().columns;
  Facts facts;
  for (int64_t row = first / columns, column = first % columns; count > 0; --count) {
    if constexpr (kIsSurvey<Work>) {
      work(row, column, facts);
    } else {
      work(row, column);
    }
    if (++column == columns) {
      column = 0;
      ++row;
    }
  }
  return facts;
}

// With the default recipe and format, a run of values that share a scale is encoded in vector instructions.
FP8BENCH_VECTORIZED Facts visit_part(const QuantizeJob& shared, int64_t first, int64_t count) {
  constexpr int kRun = 32;
  constexpr Quantizer kUsual;
  const QuantizeJob job = shared;
  const Quantizer& own = job.quantizer;
  const bool is_usual = own.encodes_like(kUsual) && own.fp8 == kUsual.fp8 &&
                        own.quotient_type == kUsual.quotient_type && !job.poison &&
                        job.result.scaling.columns % kRun == 0 && job.amax.scaling.columns % kRun == 0;
  for (int64_t at = first, length = 0; at < first + count; at += length) {
    const int64_t row = at / job.input.columns, column = at % job.input.columns;
    length = std::min({kRun - column % kRun, job.input.columns - column, first + count - at});
    const float scale = job.result.scale_at(row, column);
    if (!is_usual || length < kRun || own.gives_zeros(scale, job.amax.at(row, column))) {
      for (int64_t index = 0; index < length; ++index) job(row, column + index);
      continue;
    }
    float quotients[kRun];
    std::uint32_t codes[kRun];
    job.input.for_values(row, column, kRun, [&, factor = 1 / scale](int index, float value) {
      quotients[index] = value * factor;
    });
    for (int index = 0; index < kRun; ++index) codes[index] = kUsual.code_of(quotients[index]);
    for (int index = 0; index < kRun; ++index) job.result.values.set_code(row, column + index, codes[index]);
  }
  return {};
}

// The parts depend on the size alone, so sums do not change with the number of cores.
Facts visit_in_parts(const Extent& extent, const std::function<Facts(int64_t, int64_t)>& visit) {
  constexpr int64_t kMostParts = 256;
  constexpr int64_t kLeastPartSize = 1 << 12;
  constexpr double kWorkPerElement = 32;
  const int64_t size = extent.rows * extent.columns;
  const int64_t part_size = std::max(ceil_div(size, kMostParts), kLeastPartSize);
  std::vector<Facts> parts(ceil_div(size, part_size));
  in_parallel(std::ssize(parts), static_cast<double>(size) * kWorkPerElement, [&](int64_t part) {
    parts[part] = visit(part * part_size, std::min(part_size, size - part * part_size));
  });
  Facts whole;
  for (const Facts& facts : parts) whole.merge(facts);
  return whole;
}

// A row of a patch fills a vector register.
template <class Product>
using HostTile = Tile<Product, 8>;

template <class Product>
void multiply_any_tile(const Product& shared, int64_t index) {
  const Product product = shared;
  const HostTile<Product> tile(product.window, index);
  std::vector<Corner> corners;
  for (int patch = 0; patch < kPatchesPerSide * kPatchesPerSide; ++patch) {
    if (const Corner corner = tile.corner(patch); product.window.reaches(corner.row, corner.column))
      corners.push_back(corner);
  }
  std::vector<typename HostTile<Product>::Patch> patches(corners.size());
  typename HostTile<Product>::Stage x;
  typename HostTile<Product>::Stage w;
  for (int64_t k = 0; k < product.factors.k(); k += kStretch) {
    tile.stage(product, x, w, k, 0, 1);
    for (std::size_t patch = 0; patch < patches.size(); ++patch)
      product.advance(patches[patch], x, w, corners[patch], k);
  }
  for (std::size_t patch = 0; patch < patches.size(); ++patch) product.store(patches[patch], corners[patch]);
}

FP8BENCH_VECTORIZED void multiply_tile(const ModelProduct& product, int64_t index) {
  multiply_any_tile(product, index);
}
FP8BENCH_VECTORIZED void multiply_tile(const InCoreProduct& product, int64_t index) {
  multiply_any_tile(product, index);
}

FP8BENCH_VECTORIZED void multiply_tile(const ExactProduct& product, int64_t index) {
  multiply_any_tile(product, index);
}

template <class Work>
Facts run_work(const Work& work) {
  if constexpr (std::is_same_v<Work, ModelProduct>) {
    if (work.arithmetic.mx_scales == MxScales::in_core) return run_work(InCoreProduct{work});
  }
  if constexpr (kIsProduct<Work>) {
    in_parallel(HostTile<Work>::count(work.window),
                static_cast<double>(work.window.size()) * static_cast<double>(work.factors.k()),
                [&](int64_t tile) { multiply_tile(work, tile); });
    return {};
  } else {
    return visit_in_parts(work.extent(),
                          [&](int64_t first, int64_t count) { return visit_part(work, first, count); });
  }
}

class HostBackend final : public Backend {
 public:
  Memory allocate(std::size_t bytes) override {
    void* memory = std::calloc(std::max<std::size_t>(bytes, 1), 1);
    if (memory == nullptr) throw std::bad_alloc();
    return {memory, std::free};
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

  std::size_t cache_bytes() override { return std::size_t{1} << 30; }

  Facts run(const Job& job) override {
    return std::visit([](const auto& work) { return run_work(work); }, job.work);
  }
};

}  // namespace

Backend& host_backend() {
  static HostBackend backend;
  return backend;
}

}  // namespace fp8bench
