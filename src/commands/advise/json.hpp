// Advice as JSON text.
#pragma once

#include "commands/advise/advice.hpp"

namespace fp8bench::advise {

inline constexpr const char* kAdviceKind = "advice";

std::string advice_to_json(const Advice& advice);
// Throws InputError, which names `source`.
Advice advice_from_json(std::string_view text, const std::string& source);

}  // namespace fp8bench::advise
