// From a caller's description of an operation to the case that it is. This needs no GPU.
#pragma once

#include "fp8bench/plugin.h"
#include "ops/described.hpp"

namespace fp8bench {

struct Request {
  Case spec;
  Descriptions given;
  std::vector<std::string> order;  // of the tensors, and so of a launch's pointers
};

// Throws InputError.
Request read_request(const fp8bench_call& call);

// Of a type that a request may name.
int element_bytes(std::string_view type);

}  // namespace fp8bench
