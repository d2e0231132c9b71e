// Fuzzes the config parser, up to the list of cases. Anything but a plan or an InputError is a finding.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "base/core/errors.hpp"
#include "config/describe.hpp"
#include "config/plan.hpp"
#include "ops/operation.hpp"

namespace {

// A config can name files. The fuzzer reads none outside its working directory.
bool may_leave_the_folder(std::string_view text) {
  constexpr std::array kMarks{"\"/", "\"\\", "\"~", "\" ", "..", "\\u002"};
  return std::any_of(kMarks.begin(), kMarks.end(),
                     [&](const char* mark) { return text.find(mark) != std::string::npos; });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace fp8bench;
  const std::string_view text(reinterpret_cast<const char*>(bytes), size);
  if (may_leave_the_folder(text)) return 0;
  try {
    const Plan plan = parse_plan(text, {.config = "input.json"}, [] { return false; });
    std::set<std::string> ids;
    for (const Case& spec : plan.cases) {
      if (!ids.insert(spec.id).second || describe(spec).empty() ||
          operation_named(spec.op).pipeline(spec).steps.empty())
        std::abort();
    }
    if (ids.empty()) std::abort();
  } catch (const InputError&) {
    // A refusal is a right answer.
  }
  return 0;
}
