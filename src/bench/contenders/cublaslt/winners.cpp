#include "bench/contenders/cublaslt/winners.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "base/os/files.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kMostWinnerBytes = 256;

}  // namespace

std::string problem_key(const Product& problem) {
  const auto scaled = [](const Operand& operand) {
    const Scaling& scaling = operand.scaling;
    const Granularity granularity = granularity_of(scaling);
    return fmt::format(
        "{}-{}{}", name_of(fp8_format_of(operand.type)), name_of(granularity),
        scaling == scaling_of(granularity) ? "" : fmt::format("{}x{}", scaling.rows, scaling.columns));
  };
  const std::string operands = problem.is_fp8() ? fmt::format("{}_{}_{}", scaled(problem.x),
                                                              scaled(problem.w), name_of(problem.accumulate))
                                                : std::string(name_of(wide_type_of(problem.x.type)));
  return fmt::format(
      "{}{}x{}x{}_{}_{}_strides-{}-{}-{}{}{}{}{}",
      problem.x.batches == 1 ? "" : fmt::format("{}x", problem.x.batches), problem.m(), problem.n(),
      problem.k(), operands,
      problem.has_fp8_output() ? name_of(fp8_format_of(problem.out.type)) : name_of(problem.out_type()),
      problem.x.strides.row, problem.w.strides.row, problem.out.strides.row, problem.bias ? "_bias" : "",
      problem.adds ? "_add" : "", problem.batch_invariant ? "_unsplit" : "",
      problem.aligned() ? "" : "_unaligned");
}

std::filesystem::path user_cache_folder() {
  const auto folder_in = [](const char* variable) {
    const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
    return std::filesystem::path(value == nullptr ? "" : value);
  };
  if (std::filesystem::path cache = folder_in("XDG_CACHE_HOME"); cache.is_absolute()) return cache;
  const std::filesystem::path home = folder_in("HOME");
  return home.is_absolute() ? home / ".cache" : "";
}

Winners::Winners(const std::filesystem::path& cache_folder, std::string setup) {
  std::replace_if(
      setup.begin(), setup.end(), [](char letter) { return letter == '/' || letter == ' '; }, '-');
  if (!cache_folder.empty()) folder_ = cache_folder / "fp8bench" / "cublaslt" / setup;
}

std::optional<CublasLtConfig> Winners::find(const std::string& problem) const {
  std::error_code error;
  if (folder_.empty() || !std::filesystem::is_regular_file(folder_ / problem, error)) return std::nullopt;
  try {
    // A name that was cut short would still be a name, so it counts only with its line's end.
    const std::string line = read_file(folder_ / problem, kMostWinnerBytes);
    return line.ends_with('\n') ? parse_config_name(line.substr(0, line.size() - 1)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void Winners::keep(const std::string& problem, const CublasLtConfig& winner) const {
  if (folder_.empty()) return;
  forget(problem);  // whatever lies there may be no file
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  try {
    write_file_atomically(folder_ / problem, config_name(winner) + '\n');
  } catch (const CannotRun&) {  // NOLINT(bugprone-empty-catch): the next run searches again
  }
}

void Winners::forget(const std::string& problem) const {
  std::error_code error;
  if (!folder_.empty()) std::filesystem::remove(folder_ / problem, error);
}

}  // namespace fp8bench
