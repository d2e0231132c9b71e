// Kernels that write memory and check it. They run on the default stream.
#pragma once

#include <cstdint>
#include <optional>

#include "commands/bringup/attribution.hpp"

namespace fp8bench::bringup {

// No two addresses get the same 64-bit value, so two that alias cannot both hold theirs.
struct Pattern {
  std::uint64_t key = 0;
  bool inverted = false;
};

// Some whole, aligned 16-byte words of the tested memory.
struct Stretch {
  std::uint8_t* memory = nullptr;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  PageErrors* pages = nullptr;  // of all of `memory`
};

// Compares each word with `expected`, and then overwrites it with `next`.
void sweep_memory(const Stretch& stretch, std::optional<Pattern> expected, std::optional<Pattern> next);

void compare_memory(const Stretch& stretch, const std::uint8_t* original);

}  // namespace fp8bench::bringup
