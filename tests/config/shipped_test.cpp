#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <set>

#include "config/keys.hpp"
#include "config/plans.hpp"
#include "config/schema.hpp"
#include "config/source.hpp"
#include "os/files.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

std::string read_source(std::string_view relative) { return read_file(source_path(relative), 1 << 20); }

TEST(ShippedConfigs, AllLoad) {
  const std::filesystem::path folder = source_path("configs");
  std::map<std::string, std::size_t> counts;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::filesystem::path name = entry.path().lexically_relative(folder).replace_extension();
    if (entry.is_directory() || name == "schema") continue;
    const bool is_model = name.parent_path() == "models";
    counts[name] = load_plan(is_model ? PlanRequest{.flags = {{"model", {entry.path()}}}}
                                      : PlanRequest{.config = entry.path()})
                       .cases.size();
  }
  const std::map<std::string, std::size_t> expected{{"cap-edge", 11},
                                                    {"company", 54},
                                                    {"conformance/lmdeploy", 5},
                                                    {"conformance/sglang", 15},
                                                    {"conformance/tensorrt-llm", 49},
                                                    {"decode", 180},
                                                    {"edges", 209},
                                                    {"experts", 50},
                                                    {"experts-more", 50},
                                                    {"fused", 32},
                                                    {"gate", 50},
                                                    {"layers", 79},
                                                    {"models/deepseek-v3", 10},
                                                    {"models/llama-3-70b", 4},
                                                    {"models/llama-3-8b", 4},
                                                    {"models/llama-3.1-405b", 4},
                                                    {"models/qwen3-235b-a22b", 4},
                                                    {"models/qwen3-32b", 4},
                                                    {"prefill", 90},
                                                    {"quantize", 33},
                                                    {"smoke", 22},
                                                    {"square", 5}};
  EXPECT_EQ(counts, expected);
}

TEST(ShippedConfigs, SmokeCoversEveryDenseOpAndGranularity) {
  const Plan plan = load_plan({.config = "smoke"});
  std::set<std::pair<std::string, Granularity>> covered;
  for (const Case& spec : plan.cases) covered.emplace(spec.op, spec.granularity);
  EXPECT_EQ(covered.size(), 3 + 3 + 5 + 5);
  EXPECT_EQ(plan.device.kind, DeviceChoice::Kind::automatic);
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
