#include "bench/runner/cuda/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/text/text.hpp"
#include "bench/device/cuda/probes.hpp"
#include "numerics/judge/gemm_judge.hpp"

namespace fp8bench {
namespace {

// Between and around the inputs. It is finite and large in every type, so a kernel that reads it gets a wrong
// amax or a wrong sum; amax would ignore a NaN.
constexpr int kPaddingByte = 0x7B;
// A block is kept for smaller cases while no more than this goes unused.
constexpr double kMostUnusedBytes = 0x1p31;

void set_bytes(std::uint8_t* start, int value, int64_t count) {
  cuda_check(cudaMemset(start, value, count), "filling GPU memory");
}

void copy_bytes(std::uint8_t* to, const std::uint8_t* from, int64_t count) {
  cuda_check(cudaMemcpy(to, from, count, cudaMemcpyDefault), "copying operands");
}

// The size, if there is none.
template <class T>
int64_t first_difference(const std::vector<T>& one, const std::vector<T>& other) {
  return std::mismatch(one.begin(), one.end(), other.begin()).first - one.begin();
}

// The offset from `start` of the first byte of the region that is not poison.
int64_t first_unpoisoned(const std::uint8_t* start, const Region& region) {
  std::vector<std::uint8_t> bytes(region.rows * region.row_bytes);
  cuda_check(cudaMemcpy2D(bytes.data(), region.row_bytes, start + region.offset, region.stride_bytes,
                          region.row_bytes, region.rows, cudaMemcpyDeviceToHost),
             "copying guard bytes");
  const int64_t index = first_difference(bytes, std::vector<std::uint8_t>(bytes.size(), kPoisonByte));
  return region.offset + index / region.row_bytes * region.stride_bytes + index % region.row_bytes;
}

}  // namespace

void Arena::claim_places() {
  constexpr double kSmallCaseBytes = 0x1p30;
  constexpr std::size_t kWorkspaces = 16;
  constexpr std::size_t kWorkspaceBytes = 1 << 16;
  try {
    reserve(kSmallCaseBytes);
    while (workspaces_.size() < kWorkspaces)
      workspaces_.push_back(std::make_shared<DeviceBuffer>(kWorkspaceBytes));
  } catch (const OutOfDeviceMemory&) {
    // Smaller cases may still fit.
  }
}

std::shared_ptr<DeviceBuffer> Arena::idle_workspace() const {
  const auto idle = std::ranges::find_if(workspaces_, [](const auto& each) { return each.use_count() == 1; });
  return idle == workspaces_.end() ? nullptr : *idle;
}

std::uint8_t* Arena::reserve(double bytes) {
  cuda_backend().release_memory();
  const auto held = static_cast<double>(block_.bytes());
  if (bytes <= held && held - bytes <= kMostUnusedBytes) return block_.data();
  block_ = {};
  const std::size_t free = free_device_bytes();
  const double needed = bytes + kJudgeReserveBytes;
  if (needed > static_cast<double>(free)) {
    throw OutOfDeviceMemory(fmt::format("needs {} of GPU memory, and {} is free", format_bytes(needed),
                                        format_bytes(static_cast<double>(free))));
  }
  block_ = DeviceBuffer(static_cast<std::size_t>(bytes));
  return block_.data();
}

std::uint64_t* Arena::tallies(std::size_t count) {
  const std::size_t bytes = (count + 1) * sizeof(std::uint64_t);
  if (tallies_.bytes() < bytes) tallies_ = DeviceBuffer(bytes);
  set_bytes(tallies_.data(), 0, static_cast<int64_t>(bytes));
  return tallies_.data<std::uint64_t>();
}

CaseMemory::CaseMemory(Layout layout, Arena& arena)
    : layout_(std::move(layout)), arena_(arena), memory_(arena.reserve(layout_.total_bytes)) {
  for (int copy = 0; copy < layout_.copies; ++copy) copies_.push_back(layout_.views(memory_, copy));
  fill();
}

void CaseMemory::poison(int copies) const {
  for (int copy = 0; copy < copies; ++copy) {
    set_bytes(memory_ + copy * layout_.copy_bytes + layout_.input_bytes, kPoisonByte,
              layout_.copy_bytes - layout_.input_bytes);
  }
  cuda_check(cudaDeviceSynchronize(), "poisoning the outputs");
}

std::vector<std::uint64_t> CaseMemory::result_digests(int copies) const {
  std::uint64_t* digests = arena_.tallies(copies);
  const int64_t result_bytes = layout_.copy_bytes - layout_.input_bytes;
  add_row_digests(memory_, {layout_.input_bytes, copies, result_bytes, layout_.copy_bytes}, digests);
  return download(digests, copies);
}

std::uint64_t CaseMemory::digest_of_written(const std::vector<std::string>& names, int copy) const {
  std::uint64_t* digest = arena_.tallies(1);
  for (const TensorSpec& tensor : layout_.tensors) {
    if (!tensor.is_written() || std::count(names.begin(), names.end(), tensor.name) == 0) continue;
    // In whole words, which reach into the guards.
    const Region& region = layout_.regions.at(tensor.name);
    const int64_t bytes = round_up(region.bytes(), 16) + 16;
    add_row_digests(memory_ + copy * layout_.copy_bytes, {region.offset / 16 * 16, 1, bytes, bytes}, digest);
  }
  return download(digest, 1).front();
}

std::vector<Breach> CaseMemory::breaches(const std::vector<Fence>& fences, int copy) const {
  const std::uint8_t* start = memory_ + copy * layout_.copy_bytes;
  std::uint64_t* tallies = arena_.tallies(fences.size());
  for (std::size_t index = 0; index < fences.size(); ++index)
    count_other_bytes(start, fences[index].region, kPoisonByte, &tallies[index]);
  const std::vector<std::uint64_t> counts = download(tallies, fences.size());
  std::vector<Breach> found;
  for (std::size_t index = 0; index < fences.size(); ++index) {
    if (counts[index] == 0) continue;
    const Fence& fence = fences[index];
    const int64_t offset = first_unpoisoned(start, fence.region) - layout_.regions.at(fence.tensor).offset;
    found.push_back({fence.place, counts[index], {fence.tensor, offset}});
  }
  return found;
}

std::optional<Spot> CaseMemory::repair_inputs() {
  const std::vector<std::uint64_t> digests = input_digests();
  const int64_t part = first_difference(digests, intact_digests_);
  if (part > layout_.copies) return std::nullopt;
  const int64_t start = part * layout_.copy_bytes;
  const int64_t bytes = part < layout_.copies ? layout_.input_bytes : layout_.originals_bytes;
  const std::vector<std::uint8_t> changed = download(memory_ + start, bytes);
  fill();
  return layout_.input_at(start + first_difference(changed, download(memory_ + start, bytes)));
}

void CaseMemory::refill(const std::vector<TensorSpec>& tensors) {
  require_same_places(tensors);
  layout_.tensors = tensors;
  of_last_copy_.clear();
  fill();
}

void CaseMemory::refill_last(const std::vector<TensorSpec>& tensors) {
  require_same_places(tensors);
  of_last_copy_ = tensors;
  const int last = layout_.copies - 1;
  std::uint8_t* results = memory_ + last * layout_.copy_bytes + layout_.input_bytes;
  const int64_t bytes = layout_.copy_bytes - layout_.input_bytes;
  const DeviceBuffer kept(bytes);  // filling writes the right values into intermediates
  copy_bytes(kept.data(), results, bytes);
  fill_copy(tensors, last);
  copy_bytes(results, kept.data(), bytes);
  intact_digests_ = input_digests();
}

void CaseMemory::require_same_places(const std::vector<TensorSpec>& tensors) const {
  if (plan_layout(tensors, layout_.copies).regions != layout_.regions)
    throw std::logic_error("the shapes of the case's tensors depend on its values");
}

void CaseMemory::fill() {
  fill_copy(layout_.tensors, 0);
  for (int filled = 1; filled < layout_.copies; filled *= 2) {
    copy_bytes(memory_ + filled * layout_.copy_bytes, memory_,
               std::min(filled, layout_.copies - filled) * layout_.copy_bytes);
  }
  if (!of_last_copy_.empty()) fill_copy(of_last_copy_, layout_.copies - 1);
  intact_digests_ = input_digests();
}

void CaseMemory::fill_copy(const std::vector<TensorSpec>& tensors, int copy) {
  notes_.clear();
  set_bytes(memory_ + copy * layout_.copy_bytes, kPaddingByte, layout_.input_bytes);
  set_bytes(memory_ + layout_.copies * layout_.copy_bytes, kPaddingByte, layout_.originals_bytes);
  for (const TensorSpec& tensor : tensors) {
    if (tensor.zero_padded)
      set_bytes(copies_[copy].data(tensor.name), 0, layout_.regions.at(tensor.name).bytes());
    if (tensor.fill) tensor.fill(cuda_backend(), copies_[copy], notes_);
  }
}

// One for each copy's inputs, and one for the originals.
std::vector<std::uint64_t> CaseMemory::input_digests() const {
  const int copies = layout_.copies;
  std::uint64_t* digests = arena_.tallies(copies + 1);
  add_row_digests(memory_, {0, copies, layout_.input_bytes, layout_.copy_bytes}, digests);
  add_row_digests(memory_, {copies * layout_.copy_bytes, 1, layout_.originals_bytes, 0}, &digests[copies]);
  return download(digests, copies + 1);
}

}  // namespace fp8bench
