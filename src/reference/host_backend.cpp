// Runs the reference's jobs on the host's cores.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <new>
#include <thread>
#include <vector>

#include "reference/jobs.hpp"

namespace fp8bench {
namespace {

// `work` is a rough count of operations, which tells whether threads are worth starting.
void in_parallel(int64_t tasks, double work, const std::function<void(int64_t)>& task) {
  constexpr double kWorkPerThread = 1 << 20;
  std::atomic<int64_t> next = 0;
  const auto take_tasks = [&] {
    for (int64_t index = next++; index < tasks; index = next++) task(index);
  };
  std::vector<std::jthread> helpers;
  if (const double wanted = std::min(static_cast<double>(tasks), work / kWorkPerThread); wanted >= 2) {
    const auto threads = static_cast<int>(std::min<double>(wanted, std::thread::hardware_concurrency()));
    for (int started = 1; started < threads; ++started) helpers.emplace_back(take_tasks);
  }
  take_tasks();
}

// The parts depend on the extent alone, so sums do not change with the number of cores.
template <class Work>
Facts visit_elements(const Work& work) {
  constexpr int64_t kMostParts = 256;
  constexpr int64_t kLeastPartSize = 1 << 14;
  constexpr double kWorkPerElement = 32;
  const Extent extent = work.extent();
  const int64_t size = extent.rows * extent.columns;
  const int64_t part_size = std::max(ceil_div(size, kMostParts), kLeastPartSize);
  std::vector<Facts> parts(ceil_div(size, part_size));
  in_parallel(std::ssize(parts), static_cast<double>(size) * kWorkPerElement, [&](int64_t part) {
    Facts facts;
    int64_t row = part * part_size / extent.columns;
    int64_t column = part * part_size % extent.columns;
    for (int64_t left = std::min(part_size, size - part * part_size); left > 0; --left) {
      if constexpr (kIsSurvey<Work>) {
        work(row, column, facts);
      } else {
        work(row, column);
      }
      if (++column == extent.columns) {
        column = 0;
        ++row;
      }
    }
    parts[part] = facts;
  });
  Facts whole;
  for (const Facts& facts : parts) whole.merge(facts);
  return whole;
}

template <class Product>
void multiply(const Product& product) {
  using HostTile = Tile<Product, 4>;
  const double work = static_cast<double>(product.window.size()) * static_cast<double>(product.factors.k());
  in_parallel(HostTile::count(product.window), work, [&](int64_t index) {
    const HostTile tile(product.window, index);
    std::vector<Corner> corners;
    for (int patch = 0; patch < kPatchesPerSide * kPatchesPerSide; ++patch) {
      const Corner corner = tile.corner(patch);
      if (product.window.reaches(corner.row, corner.column)) corners.push_back(corner);
    }
    std::vector<typename HostTile::Patch> patches(corners.size());
    typename HostTile::Stage x;
    typename HostTile::Stage w;
    for (int64_t k = 0; k < product.factors.k(); k += kStretch) {
      tile.stage(product, x, w, k, 0, 1);
      for (std::size_t patch = 0; patch < corners.size(); ++patch) {
        auto sums = patches[patch];  // a local, which the compiler knows not to overlap the panels
        product.advance(sums, x, w, corners[patch], k);
        patches[patch] = sums;
      }
    }
    for (std::size_t patch = 0; patch < corners.size(); ++patch)
      product.store(patches[patch], corners[patch]);
  });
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
    return std::visit(
        []<class Work>(const Work& work) {
          if constexpr (kIsProduct<Work>) {
            multiply(work);
            return Facts{};
          } else {
            return visit_elements(work);
          }
        },
        job.work);
  }
};

}  // namespace

Backend& host_backend() {
  static HostBackend backend;
  return backend;
}

}  // namespace fp8bench
