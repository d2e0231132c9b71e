// Joins reports into one.
#pragma once

#include <string>
#include <vector>

#include "report/record/record.hpp"

namespace fp8bench {

struct NamedReport {
  std::string path;
  Report report;
};

struct MergedReport {
  Report report;
  std::vector<std::string> notes;
};

// The shards of a sweep, in any order, give what one run would have given, incomplete if a shard is missing
// or incomplete. Other reports are put end to end, and a disturbed case gives way to an undisturbed one.
// Throws InputError for reports of different devices or timing methods, for shards of different sweeps, and
// where a row would be there twice. `parts` is not empty.
MergedReport merge_reports(std::vector<NamedReport> parts);

}  // namespace fp8bench
