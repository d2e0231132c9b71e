// One configuration of cuBLASLt's GEMM, and its name in reports. Nothing here needs a GPU.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fp8bench {

inline constexpr int kNoReduction = 0;
inline constexpr int kFp32Reduction = 2;  // the other schemes round partial sums to the output's type

// What cublasLtMatmulAlgoInit and cublasLtMatmulAlgoConfigSetAttribute take, by the numbers in cublasLt.h.
struct CublasLtConfig {
  int algo = 0;
  int tile = 0;
  int stages = 0;
  int cluster = 0;
  int swizzle = 0;
  int option = 0;
  int splits = 1;
  int reduction = kNoReduction;
  int inner_shape = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the comparison with 0 for one with a pointer
  friend auto operator<=>(const CublasLtConfig&, const CublasLtConfig&) = default;
};

// What one algorithm says that it can be given. It accepts few of the combinations.
struct CublasLtFamily {
  int algo = 0;
  std::vector<int> tiles;
  std::vector<int> stages;
  int last_option = 0;
};

// The configurations for one problem.
class CublasLtChoices {
 public:
  virtual ~CublasLtChoices() = default;

  // By the library's heuristic, in its order. There is at least one.
  [[nodiscard]] virtual std::vector<CublasLtConfig> suggested() const = 0;
  [[nodiscard]] virtual std::vector<CublasLtFamily> families() const = 0;
  // That the library accepts a configuration does not mean that its results are right.
  [[nodiscard]] virtual bool accepts(const CublasLtConfig& config) const = 0;
};

// Such as "algo66_tile20_stages36_cluster4". It leaves out the settings that are at the library's default.
std::string config_name(const CublasLtConfig& config);

// The inverse. A name with a split and no reduction has the fp32 one.
std::optional<CublasLtConfig> parse_config_name(std::string_view name);

}  // namespace fp8bench
