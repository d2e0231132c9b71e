#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <set>

#include "base/os/files.hpp"
#include "config/keys.hpp"
#include "config/plans.hpp"
#include "config/schema.hpp"
#include "config/source.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

std::string read_source(std::string_view relative) { return read_file(source_path(relative), 1 << 20); }

TEST(ShippedConfigs, AllGiveCasesAndAreInTheManual) {
  const std::filesystem::path folder = source_path("configs");
  const std::string manual = read_source("docs/config.md") + read_source("docs/models.md");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::filesystem::path name = entry.path().lexically_relative(folder).replace_extension();
    if (entry.is_directory() || name == "schema") continue;
    const bool is_model = name.parent_path() == "models";
    const Plan plan = load_plan(is_model ? PlanRequest{.flags = {{"model", {entry.path()}}}}
                                         : PlanRequest{.config = entry.path()});
    EXPECT_GT(plan.cases.size(), 1U) << name;
    EXPECT_TRUE(contains(manual, name.filename().string())) << name;
  }
}

TEST(ShippedConfigs, SmokeAndEdgesCoverEveryOperation) {
  for (const char* config : {"smoke", "edges"}) {
    std::map<std::string, std::set<Granularity>> covered;
    for (const Case& spec : load_plan({.config = config}).cases) covered[spec.op].insert(spec.granularity);
    for (const std::string& op : operation_names()) EXPECT_GE(covered[op].size(), 2U) << config << ", " << op;
  }
  EXPECT_EQ(load_plan({.config = "smoke"}).device.kind, DeviceChoice::Kind::automatic);
}

TEST(ShippedConfigs, AreFoundByNameButNeverStandInForAUsersFile) {
  EXPECT_EQ(load_plan({.config = "configs/conformance/sglang.json"}).name, "sglang");
  EXPECT_EQ(load_plan({.config = "conformance/lmdeploy"}).name, "lmdeploy");
  EXPECT_THROW(load_plan({.config = "gate.json"}), InputError);
  EXPECT_THROW(load_plan({.config = "ci/gate.json"}), InputError);
}

TEST(Schema, IsJsonAndIsTheShippedOne) {
  EXPECT_NO_THROW(config::Source("schema", config_schema()));
  EXPECT_EQ(read_source("configs/schema.json"), config_schema())
      << "run: fp8bench plan --schema > configs/schema.json";
}

TEST(Manual, NamesEveryKeyAndChoice) {
  const std::string manual =
      read_source("docs/config.md") + read_source("docs/experts.md") + read_source("docs/fused.md");
  for (const config::Key& key : config::all_keys()) {
    if (key.scope == config::Scope::claim) continue;
    EXPECT_TRUE(contains(manual, "`" + std::string(key.name) + "`")) << key.name;
    for (const std::string& choice : key.choices) EXPECT_TRUE(contains(manual, "`" + choice + "`")) << choice;
  }
}

}  // namespace
}  // namespace fp8bench::test
