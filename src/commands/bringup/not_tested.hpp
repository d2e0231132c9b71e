// What a bring-up's PASS leaves open.
#pragma once

#include <string>
#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// What no run tests, and what this one could not on some GPU.
std::vector<std::string> list_not_tested(const NodeReport& report);

}  // namespace fp8bench::bringup
