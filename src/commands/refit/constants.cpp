#include "commands/refit/constants.hpp"

#include <fmt/format.h>

#include <sstream>

#include "base/core/errors.hpp"

namespace fp8bench {

CostConstants rounded(const CostConstants& constants) {
  ConstantList list = list_of(constants);
  for (double& value : list) value = std::stod(fmt::format("{:.3g}", value));
  return constants_of(list);
}

std::string with_constants(const std::string& header, const CostConstants& constants) {
  const ConstantList values = list_of(constants);
  std::istringstream lines(header);
  std::string text;
  std::size_t count = 0;
  for (std::string line; std::getline(lines, line); text += line + '\n') {
    const std::size_t equals = line.find(" = "), end = line.find(';', equals);
    if (!line.starts_with("  double ") || end == std::string::npos) continue;
    if (count < values.size()) line.replace(equals, end - equals, fmt::format(" = {}", values[count]));
    ++count;
  }
  if (count != values.size()) {
    throw InputError(fmt::format(
        "it has {} lines `double NAME = VALUE;`, and the cost model has {} constants", count, values.size()));
  }
  return text;
}

}  // namespace fp8bench
