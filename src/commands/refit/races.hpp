// The races between the dense GEMM's variants that a report holds.
#pragma once

#include <string>
#include <vector>

#include "kernels/catalog.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

// One case, launched in one way.
struct Race {
  struct Entry {
    GemmVariant variant;
    double time_us = 0;
  };

  std::string id;
  Product problem;
  DeviceLimits device;
  bool dependent_launch = false;
  std::vector<Entry> entries;  // two or more, the fastest first
};

struct FoundRaces {
  std::vector<Race> races;
  std::vector<std::string> notes;  // on what was left out
};

// Throws InputError unless the report has a race on a Hopper GPU, from a cold cache.
FoundRaces races_in(const Report& report);

}  // namespace fp8bench
