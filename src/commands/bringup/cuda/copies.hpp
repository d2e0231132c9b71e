// Timed and checked copies over a GPU's links.
#pragma once

#include <cstdint>
#include <functional>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// To the host and back, for the current GPU. `while_busy` is called with a copy under way.
void copy_through_host(Links& links, std::int64_t seed, const std::function<void()>& while_busy);

}  // namespace fp8bench::bringup
