// Collects the cases of all sweeps, each once.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/core/case.hpp"
#include "config/source.hpp"

namespace fp8bench::config {

class CaseList {
 public:
  void reserve(std::size_t count);
  // A case whose id is there already adds its contenders and SM versions to that one. Differing in anything
  // else that ids leave out is an error at `sweep`.
  void add(Case spec, const Node& sweep);

  // Changes with anything that changes the work.
  [[nodiscard]] std::string digest() const;
  // The cases whose ids match any of the globs; all, if there is none.
  std::vector<Case> take(const std::vector<std::string>& filters) &&;

 private:
  std::vector<Case> cases_;
  std::unordered_map<std::string, std::size_t> index_of_;
};

}  // namespace fp8bench::config
