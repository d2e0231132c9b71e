// Memory in which every byte is known at all times, so that any change shows.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "bench/device/cuda/resources.hpp"
#include "commands/bringup/cuda/memory_kernels.hpp"
#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

class TestedMemory {
 public:
  // `bytes` is a multiple of kPageBytes. Two with the same size and seed start with the same values.
  TestedMemory(std::int64_t bytes, std::int64_t seed);

  [[nodiscard]] std::uint8_t* data() const { return memory_.data(); }
  [[nodiscard]] std::int64_t bytes() const { return static_cast<std::int64_t>(memory_.bytes()); }

  // Checks all of it, and writes other values. Every second sweep inverts the last one's, so that each bit is
  // tried both ways. Whatever was lodged is gone afterwards.
  void sweep();

  // Puts copies of the originals in a new place, after checking what lay there, and returns where they are.
  // They are compared with the originals when they leave. Returns nothing if they do not fit.
  std::vector<const std::uint8_t*> lodge(const std::vector<const DeviceBuffer*>& originals);
  void evict();

  void flip_bit(std::int64_t offset);

  [[nodiscard]] MemoryTest findings() const;

 private:
  struct Lodger {
    Stretch stretch;
    const std::uint8_t* original;
  };

  [[nodiscard]] Stretch stretch(std::int64_t offset, std::int64_t bytes) const;

  DeviceBuffer memory_;
  DeviceBuffer pages_;
  std::mt19937_64 random_;
  Pattern pattern_;
  std::vector<Lodger> lodgers_;
  std::vector<std::int64_t> unvisited_;  // places for lodgers
  std::int64_t sweeps_ = 0;
  std::int64_t moves_ = 0;
};

}  // namespace fp8bench::bringup
