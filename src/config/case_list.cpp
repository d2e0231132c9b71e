#include "config/case_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "config/spelling.hpp"
#include "formats/tensors/tensor.hpp"

namespace fp8bench::config {
namespace {

template <class T>
void add_new(std::vector<T>& list, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
  }
}

template <class T>
void drop_repeats(std::vector<T>& list) {
  if (list.size() > 1) add_new(list, std::exchange(list, {}));
}

// The files of a case's real data, whatever the working directory.
std::string data_files(const Case& spec) {
  std::string files;
  for (const auto* source : {&spec.weights, &spec.activations}) {
    std::error_code error;
    if (*source)
      files += std::filesystem::absolute((*source)->path, error).lexically_normal().string() + '\n';
  }
  return files;
}

// What a case's id leaves out.
std::string beyond_id(const Case& spec) {
  std::string text = joined(spec.kernels) + data_files(spec);
  for (const int sm : spec.target_sm) text += fmt::format(" sm_{}", sm);
  if (const auto& limits = spec.tolerance) {
    text += fmt::format(" {} {} {} {}", limits->relative.value_or(-1), limits->atol.value_or(-1),
                        limits->rtol.value_or(-1), name_of(limits->against));
  }
  if (spec.layer) text += fmt::format(" x{}", spec.layer->count);
  return text;
}

}  // namespace

void CaseList::reserve(std::size_t count) {
  cases_.reserve(count);
  index_of_.reserve(count);
}

void CaseList::add(Case spec, const Node& sweep) {
  const auto [entry, is_new] = index_of_.try_emplace(spec.id, cases_.size());
  if (is_new) {
    drop_repeats(spec.kernels);
    drop_repeats(spec.target_sm);
    cases_.push_back(std::move(spec));
    return;
  }
  Case& first = cases_[entry->second];
  if (first.tolerance != spec.tolerance) {
    sweep.fail(fmt::format(
        "an earlier sweep has the case {} with another tolerance; keep one, or give them different seeds",
        spec.id));
  }
  if (data_files(first) != data_files(spec)) {
    sweep.fail(fmt::format(
        "an earlier sweep has the case {} from other files, and ids hold no paths; use two configs",
        quoted_text(spec.id)));
  }
  add_new(first.kernels, spec.kernels);
  if (spec.target_sm.empty()) first.target_sm.clear();
  if (!first.target_sm.empty()) add_new(first.target_sm, spec.target_sm);
}

// 64-bit FNV-1a: it tells configs apart, and need not resist an attacker.
std::string CaseList::digest() const {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const Case& spec : cases_) {
    for (const char byte : fmt::format("{} {}\n", spec.id, beyond_id(spec))) {
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
    }
  }
  return fmt::format("{:016x}", hash);
}

std::vector<Case> CaseList::take(const std::vector<std::string>& filters) && {
  if (filters.empty()) return std::move(cases_);
  const std::string example = cases_.front().id;
  std::erase_if(cases_, [&](const Case& spec) {
    return std::none_of(filters.begin(), filters.end(),
                        [&](const std::string& glob) { return glob_matches(glob, spec.id); });
  });
  if (cases_.empty()) {
    throw InputError(
        fmt::format("--filter: {} matches no case. A glob must match a whole id, such as {}; try '*PART*'",
                    quoted_text(joined(filters)), quoted_text(example)));
  }
  return std::move(cases_);
}

}  // namespace fp8bench::config
