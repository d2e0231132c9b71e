// JSON as Python writes it, with bare words for the numbers that JSON lacks.
#pragma once

#include <string>

namespace fp8bench {

// Each Infinity and NaN outside strings and comments becomes a zero of the same length, so positions hold.
std::string with_finite_numbers(std::string json);

}  // namespace fp8bench
