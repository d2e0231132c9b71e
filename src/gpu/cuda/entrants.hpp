// Turns a seat into launches on a case's operands, whoever's kernel it is.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gpu/cuda/cublaslt.hpp"
#include "gpu/cuda/operands.hpp"
#include "gpu/lineup.hpp"

namespace fp8bench {

// One way for a seat to run the case; in linear, both stages.
struct Entrant {
  std::string kernel;
  Role role = Role::own;
  std::string variant;
  std::vector<std::string> notes;
  std::optional<GemmArithmetic> arithmetic;  // as declared
  int64_t extra_out_rows = 0;                // that it writes because its M is padded
  std::function<Launch(int copy)> bind;      // owns the workspace, so it must outlive the launches

  // A launch for each copy.
  [[nodiscard]] std::vector<Launch> rotation(int copies) const;
};

// cuBLASLt's other ways to run the case.
struct Library {
  std::shared_ptr<const CublasLtChoices> choices;
  std::string problem;  // its key among the winners
  std::function<Entrant(const CublasLtConfig&)> configured;
};

struct Entrants {
  std::vector<Entrant> candidates;  // cuBLASLt has several, in the order of its heuristic
  std::string refusal;              // why there is none
  std::optional<Library> library;
};

// The result refers to `seat` and `operands`.
Entrants enter(const Seat& seat, const DeviceOperands& operands, const LaunchOptions& options,
               CublasLt& cublaslt);

}  // namespace fp8bench
