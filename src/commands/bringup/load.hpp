// Reads the bring-up reports of a fleet, on all cores.
#pragma once

#include <string>
#include <vector>

#include "commands/bringup/fleet.hpp"
#include "report/record/json.hpp"

namespace fp8bench::bringup {

// Judges its readings again. With `mixed`, the node's GPUs differ on purpose. Throws InputError for a damaged
// report, or one of another kind.
ReportDigest digest_of(const SavedReport& saved, bool mixed);

// Each path is a file, or a folder that stands for its .json files. The result is sorted.
std::vector<std::string> list_report_files(const std::vector<std::string>& paths);

// Passes over fleet views and baselines, which tend to lie among the reports. Throws for the first other file
// that digest_of() refuses.
std::vector<ReportDigest> load_digests(const std::vector<std::string>& files, bool mixed);

}  // namespace fp8bench::bringup
