// Which of a plan's cases this process runs: its shard, less what an earlier run finished.
#pragma once

#include <string>
#include <vector>

#include "base/core/case.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

// "I/N". Throws InputError.
Shard parse_shard(const std::string& text);

// Neighbouring cases cost about the same, so they are dealt out in turn.
std::vector<const Case*> cases_of_shard(const std::vector<Case>& cases, Shard shard);

// Why the run that `fresh` begins cannot carry on from `saved`. Empty where it can.
std::string resume_refusal(const Report& saved, const Report& fresh);

// Those of `cases` that have no row.
std::vector<const Case*> unfinished_cases(std::vector<const Case*> cases, const std::vector<Row>& rows);

}  // namespace fp8bench
