// `fp8bench check`: judges a result that another program computed.
#pragma once

#include "config/claims.hpp"
#include "numerics/backend/backend.hpp"
#include "ops/reading.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

class FileCheck {
 public:
  // `flags` holds claims by key name. Throws InputError where the file or a claim is unfit. The file must
  // outlive this object, and its tensors lie in the memory of `home`.
  FileCheck(const SafetensorsFile& file, const Metadata& flags, Backend& home = host_backend());

  // Whether a GPU would save more time than it takes to start.
  [[nodiscard]] bool is_large() const;

  // An undecided result has the status `error`.
  [[nodiscard]] Row judge(Backend& backend) const;

 private:
  [[nodiscard]] Row row_for(const Reading& reading) const;
  [[nodiscard]] CaseFields known_fields(const Reading& reading) const;
  [[nodiscard]] bool applies(const config::Key& key) const;
  void refuse_near_misses() const;
  [[nodiscard]] std::vector<std::string> notes_on_what_is_unused() const;

  const SafetensorsFile& file_;
  const Backend& home_;
  Metadata flags_;
  Claim claim_;
  std::vector<Reading> readings_;
  std::vector<std::string> unused_;   // the names of the tensors that no reading takes
  std::vector<std::string> ignored_;  // the same for those that the user left out
  std::vector<std::string> claimed_but_absent_;
  std::string run_failure_;
};

}  // namespace fp8bench
