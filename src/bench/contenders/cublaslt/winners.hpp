// The winners of earlier searches, kept in the user's cache folder. Whatever goes wrong there, a winner is
// merely not found or not kept.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "bench/contenders/cublaslt/config.hpp"
#include "kernels/problems.hpp"

namespace fp8bench {

// Tells apart the problems that may have different winners.
std::string problem_key(const Product& problem);

// $XDG_CACHE_HOME, or else ~/.cache. It is empty where the environment names neither.
std::filesystem::path user_cache_folder();

// Each winner is a file of its own, replaced atomically, so processes can share the folder without a lock.
class Winners {
 public:
  // `setup` names the GPU's model, the library's version and whatever else a winner depends on.
  Winners(const std::filesystem::path& cache_folder, std::string setup);

  [[nodiscard]] std::optional<CublasLtConfig> find(const std::string& problem) const;
  void keep(const std::string& problem, const CublasLtConfig& winner) const;
  void forget(const std::string& problem) const;

 private:
  std::filesystem::path folder_;  // empty for none
};

}  // namespace fp8bench
