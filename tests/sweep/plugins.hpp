// What the tests of plug-ins share.
#pragma once

#include <gtest/gtest.h>

#include "bench/sweep/target.hpp"
#include "report/record/json.hpp"
#include "report/record/json_fields.hpp"
#include "support/program.hpp"

namespace fp8bench::test {

inline std::string plugin_path(const std::string& name) {
  return build_path("plugins/lib" + name + "_plugin.so");
}

inline Outcome run_plugin(const std::string& file, const std::string& flaws, Words flags) {
  flags.insert(flags.begin(), {"run", "--json", "--plugin", file});
  return run_program(flags, {"WRONG_PLUGIN=" + flaws});
}

// A way in which tests/plugins/wrong.* misbehave, and the row that it must get.
struct Flaw {
  std::string name;
  Status status;
  std::string reason;
};

class GpuPlugin : public testing::Test {
 protected:
  void SetUp() override {
    if (!search_gpu("auto", false).found) GTEST_SKIP() << "no GPU";
  }

  // One run has each flaw, in the cases with M = 16 and its seed. Only those rows may suffer.
  static Outcome expect_flaws(const std::string& file, const std::vector<Flaw>& flaws,
                              Words flags = {"--m", "16,32", "--n", "128", "--k", "1024"}) {
    std::string names;
    std::string seeds;
    for (std::size_t seed = 0; seed < flaws.size(); ++seed) {
      names += flaws[seed].name + " ";
      seeds += (seed > 0 ? "," : "") + std::to_string(seed);
    }
    flags.insert(flags.end(),
                 {"--granularity", "row", "--seed", seeds, "--max-time-s", "0.01", "--kernels", "fp8bench"});
    Outcome outcome = run_plugin(file, names, flags);
    const auto fails = [](const Flaw& flaw) { return flaw.status == Status::fail; };
    EXPECT_EQ(outcome.exit_code, std::any_of(flaws.begin(), flaws.end(), fails) ? 1 : 3) << outcome.err;
    const Report report = report_from_json(outcome.out, "output");
    EXPECT_TRUE(report.complete);
    std::size_t provoked = 0;
    for (const Row& row : report.rows) {
      Flaw flaw{"", Status::pass, ""};
      if (row.kernel == "plugin:wrong" && field_or<int64_t>(row.fields, "m", 0) == 16) {
        flaw = flaws.at(field_or<int64_t>(row.fields, "seed", 0));
        ++provoked;
      }
      SCOPED_TRACE(flaw.name + " " + row.id + " " + row.kernel + ": " + row.verdict.reason);
      EXPECT_EQ(name_of(row.verdict.status), name_of(flaw.status));
      EXPECT_PRED2(contains, row.verdict.reason, flaw.reason);
      EXPECT_EQ(row.time_us.has_value(), flaw.status == Status::pass);
      EXPECT_EQ(row.declined, flaw.status == Status::skip);
    }
    EXPECT_EQ(provoked, flaws.size());
    return outcome;
  }

  static void expect_strict_pass(const Outcome& outcome) {
    EXPECT_EQ(outcome.exit_code, report_from_json(outcome.out, "output").disturbed() ? 3 : 0) << outcome.err;
  }

  // The statuses of a plug-in's rows, as in "pass skip". Those that pass have a time.
  static std::string statuses(const Outcome& outcome) {
    std::string found;
    for (const Row& row : report_from_json(outcome.out, "output").rows) {
      if (row.role != Row::Role::plugin) continue;
      found.append(found.empty() ? "" : " ").append(name_of(row.verdict.status));
      EXPECT_EQ(row.time_us.has_value(), row.verdict.status == Status::pass) << row.id;
      if (row.verdict.status == Status::fail || row.verdict.status == Status::error)
        found += " (" + row.verdict.reason + ")";
    }
    return found;
  }
};

}  // namespace fp8bench::test
