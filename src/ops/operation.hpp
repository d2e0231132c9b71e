// What a case's `op` stands for. Nothing outside this folder asks which operation a case has.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/described.hpp"
#include "ops/reading.hpp"

namespace fp8bench {

struct KernelFamily {
  std::string name;   // such as "persistent"
  std::string title;  // such as "persistent GEMM"
  std::vector<std::string> variants;
};

// What users write and read of an operation.
struct OperationNames {
  std::string name;
  // Every tensor that a case of it can have, as files and plug-ins name them, with results in the order of
  // returning.
  std::vector<std::string> parameters;
  // The config keys that it takes, besides those that every operation does. Its files may claim them too.
  std::vector<std::string_view> keys;
  std::vector<std::string_view> claims;  // the other keys that its files may claim
  std::string dump_tensors;              // as a list for messages; empty where only its steps have dumps
};

class Operation : public OperationNames {
 public:
  explicit Operation(OperationNames names) : OperationNames(std::move(names)) {}
  virtual ~Operation() = default;

  // Completes `draft.spec`, so that cases which do the same work are equal. Returns why the combination
  // cannot exist, or nothing where it can.
  [[nodiscard]] virtual std::string settle(Draft& draft) const = 0;
  // Sets what a caller's tensors show of a case, before that is settled. Throws InputError.
  virtual void fit(const Descriptions& given, Draft& draft) const = 0;
  [[nodiscard]] virtual Pipeline pipeline(const Case& spec) const = 0;
  // The ways to read a dump, the likeliest first; none if it is another operation's. Throws InputError where
  // a tensor is missing, is of the wrong type or shape, or contradicts the claim.
  [[nodiscard]] virtual std::vector<Reading> read(DumpReader& dump, const Claim& claim) const = 0;

  // As a case's id shows them.
  [[nodiscard]] virtual std::vector<int64_t> sizes(const Case& spec) const {
    return {spec.m, spec.n, spec.k};
  }
  // Those of our kernels that no operation before it in the registry lists.
  [[nodiscard]] virtual std::vector<KernelFamily> kernels() const { return {}; }
  // Whether a dump that names no operation is one of its own, even if an earlier one could read it.
  [[nodiscard]] virtual bool recognizes(const DumpReader& /*dump*/) const { return false; }

  [[nodiscard]] bool takes(std::string_view key) const { return std::ranges::count(keys, key) > 0; }
};

// In the order in which users see them.
const std::vector<const Operation*>& operations();
std::vector<std::string> operation_names();
// The name and dump_tensors of each operation that has a dump of its own.
std::vector<std::pair<std::string, std::string>> tensors_of_dumps();

// Whether a parameter belongs to the model, and so is known before any request comes.
bool is_weight(std::string_view parameter);

const Operation& operation_named(std::string_view name);

}  // namespace fp8bench
