// Results whose right bits the host knows, so that a card which is always wrong in the same way fails.
#pragma once

#include <functional>

#include "bench/device/device.hpp"
#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// `gpu` is the current one. `take` receives each answer as it comes.
void test_known_answers(const Gpu& gpu, std::int64_t seed, const std::function<void(KnownAnswer)>& take);

}  // namespace fp8bench::bringup
