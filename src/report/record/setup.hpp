// How the circumstances of two runs differ. Each difference is a clause that uses the two given names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/record/record.hpp"

namespace fp8bench {

// What makes figures incomparable: the device's model, its power limit and the timing method.
std::vector<std::string> differences_in_setup(const Report& first, std::string_view first_name,
                                              const Report& second, std::string_view second_name);

// What is only worth knowing: the driver, the libraries, and the timing keys that the gate allows for
// row by row.
std::vector<std::string> differences_in_software(const Report& first, std::string_view first_name,
                                                 const Report& second, std::string_view second_name);

// The plug-ins and data files of which the two hold different digests.
std::vector<std::string> changed_contents(const Report& first, const Report& second);

inline bool is_partial_shard(const Report& report) { return report.shard && report.shard->count > 1; }

}  // namespace fp8bench
