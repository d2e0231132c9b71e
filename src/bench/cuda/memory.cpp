#include "bench/cuda/memory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "device/cuda/probes.hpp"
#include "reference/gemm_judge.hpp"
#include "text/text.hpp"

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

}  // namespace

std::uint8_t* Arena::reserve(double bytes) {
  const auto held = static_cast<double>(block_.bytes());
  if (bytes <= held && held - bytes <= kMostUnusedBytes) return block_.data();
  block_ = {};
  std::size_t free = 0;
  std::size_t total = 0;
  cuda_check(cudaMemGetInfo(&free, &total), "asking for the free memory");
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

std::string CaseMemory::breaches(const std::vector<Fence>& fences, int copy) const {
  std::uint64_t* tallies = arena_.tallies(fences.size());
  for (std::size_t index = 0; index < fences.size(); ++index) {
    count_other_bytes(memory_ + copy * layout_.copy_bytes, fences[index].region, kPoisonByte,
                      &tallies[index]);
  }
  const std::vector<std::uint64_t> counts = download(tallies, fences.size());
  std::vector<std::string> places;
  for (std::size_t index = 0; index < fences.size(); ++index) {
    if (counts[index] > 0) places.push_back(counted(counts[index], "byte") + " " + fences[index].place);
  }
  return joined(places);
}

bool CaseMemory::repair_inputs() {
  if (input_digests() == intact_digests_) return false;
  fill();
  return true;
}

void CaseMemory::fill() {
  notes_.clear();
  set_bytes(memory_, kPaddingByte, layout_.input_bytes);
  set_bytes(memory_ + layout_.copies * layout_.copy_bytes, kPaddingByte, layout_.originals_bytes);
  for (const TensorSpec& tensor : layout_.tensors) {
    if (tensor.zero_padded)
      set_bytes(tensors().data(tensor.name), 0, layout_.regions.at(tensor.name).bytes());
    if (tensor.fill) tensor.fill(cuda_backend(), tensors(), notes_);
  }
  for (int filled = 1; filled < layout_.copies; filled *= 2) {
    cuda_check(cudaMemcpy(memory_ + filled * layout_.copy_bytes, memory_,
                          std::min(filled, layout_.copies - filled) * layout_.copy_bytes, cudaMemcpyDefault),
               "copying operands");
  }
  intact_digests_ = input_digests();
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
