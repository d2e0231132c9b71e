// What is known of a card from its name.
#pragma once

#include <optional>
#include <string>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// A GPU's name, less the size of a MIG instance.
std::string model_of(const std::string& name);

// Whether the name has all the words of `expected`, in any order and letter case. So an H200 is no H20.
bool is_model(const std::string& name, const std::string& expected);
std::string describe_order(const std::string& name, const std::string& expected);

// A whole H100 or H200, whose shares of their peaks have been measured.
bool has_known_limits(const Inventory& card);

// What the burn reaches on a healthy card at its power limit. Absent for models that have not been measured.
std::optional<double> healthy_tflops(const Inventory& card);

// The power limit of a Grace superchip covers its CPU too, so its GPU never draws all of it.
bool shares_power_limit(const Inventory& card);

// Its memory has no ECC, and so no counters, or is sold with ECC off.
bool has_no_ecc_by_design(const Inventory& card);

}  // namespace fp8bench::bringup
