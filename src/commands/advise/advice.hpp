// What `advise` found. Its table, chart and findings read this and nothing else.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/record/record.hpp"
#include "report/record/ruling.hpp"

namespace fp8bench::advise {

enum class Mode : std::uint8_t { bf16, calibrated, tensor, row, block, mx };

constexpr auto names_of(Mode /*tag*/) {
  using enum Mode;
  return named<Mode>({{bf16, "bf16"},
                      {calibrated, "static"},
                      {tensor, "tensor"},
                      {row, "row"},
                      {block, "block"},
                      {mx, "mx"}});
}

Mode mode_of(const Case& spec);

// What the errors were found on.
enum class Values : std::uint8_t { generated, real_weights, real };

constexpr auto names_of(Values /*tag*/) {
  using enum Values;
  return named<Values>({{generated, "synthetic"}, {real_weights, "synthetic_activations"}, {real, "real"}});
}

// A projection with the quantizer before it, or a whole MLP, or a block's routed experts. Times are of one.
struct LayerTime {
  std::string layer;
  std::string id;     // of its case
  int64_t count = 0;  // in a forward pass
  bool routed = false;
  std::optional<double> alone_us;
  std::optional<double> chained_us;
  std::optional<double> cublaslt_us;

  // Of the contenders that were right. cuBLASLt's time for routed experts is no engine's.
  [[nodiscard]] std::optional<double> fastest_us() const {
    if (routed || !cublaslt_us) return alone_us;
    return std::min(*cublaslt_us, alone_us.value_or(*cublaslt_us));
  }
};

using Timer = std::function<std::optional<double>(const LayerTime&)>;

// Of the relative errors of tokens. Infinity stands for outputs that are not finite.
struct LayerError {
  std::string layer;
  double median = 0;
  double p99 = 0;
};

struct Errors {
  double median = 0;  // over every token of every matrix
  double p99 = 0;
  bool sampled = false;
  int64_t matrices = 0;
  std::vector<LayerError> worst;  // by p99, the worst first; not empty
};

// One mode at one token count.
struct Line {
  int64_t tokens = 0;
  Mode mode = Mode::bf16;
  std::vector<LayerTime> layers;  // empty without a GPU
  std::optional<Errors> errors;   // bf16, which they are measured against, has none

  // Absent unless every layer has a time.
  [[nodiscard]] std::optional<double> pass_ms(const Timer& timer, bool with_routed = true) const;
};

struct Advice {
  std::string model;
  int64_t tp = 1;
  int64_t ep = 1;
  std::string started;
  double duration_s = 0;
  ToolInfo tool;
  DeviceInfo device;
  std::optional<TimingMethod> timing;
  Values values = Values::generated;
  int64_t captured_tokens = 0;  // of real activations
  bool fp8_weights = false;     // the checkpoint is quantized already
  Ruling ruling = Ruling::passed;
  std::vector<std::string> problems;  // why figures are missing
  std::vector<std::string> notes;     // the plan's
  std::vector<Line> lines;            // by rising tokens
  std::vector<std::string> findings;  // empty unless they were read from a file

  [[nodiscard]] bool has_routed_experts() const;
  [[nodiscard]] std::vector<int64_t> token_counts() const;
  [[nodiscard]] const Line* find(int64_t tokens, Mode mode) const;
};

}  // namespace fp8bench::advise
