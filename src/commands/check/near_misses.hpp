// Finds the keys of a file's metadata that were meant as claims. Other keys are the producer's own business.
#pragma once

#include <string_view>

#include "config/claims.hpp"

namespace fp8bench {

// Whether `key` is the claim's name but for its spelling or a slip.
bool is_misspelling(std::string_view key, const config::Key& claim);

// Whether `key` is a looser name for the claim, with a value that the claim could have, as accum=precise is.
bool is_paraphrase(std::string_view key, std::string_view value, const config::Key& claim);

}  // namespace fp8bench
