#include "commands/bringup/cuda/tested_memory.hpp"

#include <algorithm>

namespace fp8bench::bringup {

TestedMemory::TestedMemory(std::int64_t bytes, std::int64_t seed)
    : memory_(bytes), pages_(bytes / kPageBytes * sizeof(PageErrors)), random_(seed), pattern_{random_()} {
  cuda_check(cudaMemset(pages_.data(), 0, pages_.bytes()), "clearing the memory's counters");
  sweep_memory(stretch(0, bytes), std::nullopt, pattern_);
}

Stretch TestedMemory::stretch(std::int64_t offset, std::int64_t bytes) const {
  return {memory_.data(), offset, bytes, pages_.data<PageErrors>()};
}

void TestedMemory::sweep() {
  evict();
  const Pattern next = pattern_.inverted ? Pattern{random_()} : Pattern{pattern_.key, true};
  sweep_memory(stretch(0, bytes()), pattern_, next);
  pattern_ = next;
  ++sweeps_;
}

std::vector<const std::uint8_t*> TestedMemory::lodge(const std::vector<const DeviceBuffer*>& originals) {
  evict();
  std::int64_t room = 0;
  for (const DeviceBuffer* original : originals)
    room += round_up(static_cast<std::int64_t>(original->bytes()), kPageBytes);
  if (room > bytes()) return {};
  if (unvisited_.empty()) {
    for (std::int64_t place = 0; place + room <= bytes(); place += room) unvisited_.push_back(place);
    std::shuffle(unvisited_.begin(), unvisited_.end(), random_);
  }
  std::int64_t offset = unvisited_.back();
  unvisited_.pop_back();
  ++moves_;
  std::vector<const std::uint8_t*> copies;
  for (const DeviceBuffer* original : originals) {
    const Stretch place = stretch(offset, static_cast<std::int64_t>(original->bytes()));
    sweep_memory(place, pattern_, std::nullopt);
    cuda_check(cudaMemcpy(data() + offset, original->data(), place.bytes, cudaMemcpyDeviceToDevice),
               "moving the burn's inputs");
    lodgers_.push_back({place, original->data()});
    copies.push_back(data() + offset);
    offset += round_up(place.bytes, kPageBytes);
  }
  return copies;
}

void TestedMemory::evict() {
  for (const Lodger& lodger : lodgers_) {
    compare_memory(lodger.stretch, lodger.original);
    sweep_memory(lodger.stretch, std::nullopt, pattern_);
  }
  lodgers_.clear();
}

void TestedMemory::flip_bit(std::int64_t offset) {
  upload(data() + offset, {static_cast<std::uint8_t>(download(data() + offset, 1).front() ^ 1U)});
}

MemoryTest TestedMemory::findings() const {
  MemoryTest found = trace_memory_errors(download(pages_.data<PageErrors>(), bytes() / kPageBytes));
  found.sweeps = sweeps_;
  found.operand_moves = moves_;
  return found;
}

}  // namespace fp8bench::bringup
