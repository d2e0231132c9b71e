// From the flags of `advise` to the cases that it times, and those whose errors it works out.
#pragma once

#include "commands/advise/advice.hpp"
#include "config/plan.hpp"

namespace fp8bench::advise {

using Flags = decltype(PlanRequest::flags);

struct AdvicePlan {
  Advice advice;             // with a line for each token count and mode, and no figures yet
  std::optional<Plan> pass;  // absent without a model
  std::vector<Case> judged;  // `linear` cases: each matrix in each mode, a matrix's side by side
  std::vector<std::filesystem::path> inputs;
};

// `modes` holds lists such as "row,block"; none stands for all. Throws InputError for bad input.
AdvicePlan plan_advice(Flags flags, const std::vector<std::string>& modes,
                       const std::function<bool()>& has_gpu);

}  // namespace fp8bench::advise
