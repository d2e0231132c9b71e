// What the released program did, this one does. README.md describes the recordings.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <regex>
#include <sstream>

#include "compat/still_holds.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

using Json = nlohmann::json;

std::string fixture(const std::string& name) { return source_path("tests/compat/" + name); }

Json read_fixture(const std::string& name) { return Json::parse(std::ifstream(fixture(name))); }

Words parts_of(std::istream&& text, char separator) {
  Words parts;
  for (std::string part; std::getline(text, part, separator);) parts.push_back(part);
  return parts;
}

// Runs a recorded command as recording.sh did.
Outcome replay(const std::string& command, const ScratchDirectory& out = {}) {
  Words words = parts_of(std::istringstream(command), ' ');
  for (std::string& word : words) {
    if (word.starts_with("@out/")) word = out.path(word.substr(word.find('/') + 1));
    if (word == "@plugin") word = build_path("plugins/libreleased_host_plugin.so");
  }
  // The default modes have gained `mx`.
  if (words.front() == "advise" && !contains(command, "--mode "))
    words.insert(words.end(), {"--mode", "static,tensor,row,block"});
  return run_program(words, {"--chdir=" + fixture("inputs"), kNoGpu.front()});
}

void expect_same_first_columns(const Words& released, const std::string& path) {
  const Words lines = parts_of(std::ifstream(path), '\n');
  ASSERT_EQ(lines.size(), released.size());
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string line = lines[index].substr(0, lines[index].find('\r')) + ',';
    EXPECT_EQ(line.substr(0, released[index].size() + 1), released[index] + ',');
  }
}

// The release wrongly left SGLang's groups out of a sweep. Such a sweep has gained that case, and so a
// digest. And of the operations that a claim applies to, it named only the first.
Json without_corrections(Json now, const Json& released) {
  const auto is_gained = [](const Json& row) {
    return row.at("id") == "quantize/5x200/group/bf16/recipe=sglang";
  };
  if (now.contains("results") && std::erase_if(now["results"].get_ref<Json::array_t&>(), is_gained) > 0)
    now["config_digest"] = released.at("config_digest");
  return Json::parse(
      std::regex_replace(now.dump(), std::regex(R"((it applies to \w+)[\w ,]*(, and this is))"), "$1$2"));
}

// Drops what has changed on purpose: the note on `fast` with block scales, a layer's `kernel_error`, the list
// of a GEMM's granularities, and whether Ada's model is verified.
Json without_changes(const Json& whole) {
  Json report = Json::parse(std::regex_replace(
      whole.dump(), std::regex(R"((a GEMM takes tensor, row)[\w ,]*|(sm89-\w+) \(unverified\))"), "$1$2"));
  if (report.contains("notes")) {
    std::erase_if(report["notes"].get_ref<Json::array_t&>(),
                  [](const Json& note) { return contains(note.get<std::string>(), "accumulate fast"); });
  }
  if (!report.contains("results")) return report;
  for (Json& row : report["results"]) {
    if (!row.contains("accuracy")) continue;
    const std::string id = row.at("id");
    if (id.starts_with("mlp/") || id.starts_with("moe/")) row["accuracy"].erase("kernel_error");
  }
  return report;
}

// A recorded command that ends otherwise now, on purpose.
struct Break {
  const char* part;  // of the command
  int exit_code;
  const char* advice;  // that the program gives
};
constexpr auto kBreaks = std::to_array<Break>(
    {{"gemm_tensor_fp32_fast_uniform", 3, "--accumulate fast"},
     {"1x8x8 --granularity block --accumulate fast", 0, "accumulate=fast"},
     {"--op gemm --shapes 1x8x8 --granularity group", 0, "gemm/1x8x8/group"},
     {"--op linear --shapes 1x8x8 --granularity group", 0, "linear/1x8x8/group"},
     {"--op mlp --shapes 1x128x128 --bias", 0, "bias=true"},
     {"moe_row.safetensors --activation gpt-oss", 1, "computed with activation silu"},
     {"mlp_row.safetensors --gate-layout up_first", 1, "other_gate_layout"},
     {"grouped_wrong_expert.safetensors", 1, "wrong_expert"},
     {"swiglu_group.safetensors --activation gpt-oss", 1, "6 of 6 scales wrong (everywhere)"},
     {"rmsnorm_row.safetensors --epsilon 0.1", 1, "other_epsilon"},
     {"utf16.json", 2, "save it as UTF-8"},
     {"utf32be.json", 2, "save it as UTF-8"},
     {"windows1252.json", 2, "save it as UTF-8"}});

void expect_as_recorded(const Json& recording) {
  const std::string command = recording.at("command");
  SCOPED_TRACE("fp8bench " + command);
  const ScratchDirectory out;
  const Outcome outcome = replay(command, out);
  const auto* broken =
      std::ranges::find_if(kBreaks, [&](const Break& it) { return contains(command, it.part); });
  if (broken != kBreaks.end()) {
    EXPECT_EQ(outcome.exit_code, broken->exit_code);
    EXPECT_PRED2(contains, outcome.out + outcome.err, broken->advice);
    return;
  }
  ASSERT_EQ(outcome.exit_code, recording.at("exit").get<int>()) << outcome.err;
  if (recording.contains("json")) {
    EXPECT_TRUE(
        still_holds(without_changes(recording["json"]),
                    without_changes(without_corrections(Json::parse(outcome.out), recording["json"]))));
  }
  if (recording.contains("message")) {
    EXPECT_PRED2(contains, outcome.err, recording["message"].get<std::string>());
  }
  if (recording.contains("csv")) expect_same_first_columns(recording["csv"], out.path("result.csv"));
}

std::string name_of_parameter(const testing::TestParamInfo<std::string>& parameter) {
  std::string name = parameter.param;
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

using ReleasedCommands = testing::TestWithParam<std::string>;

TEST_P(ReleasedCommands, GiveWhatTheyGave) {
  const Words recordings = parts_of(std::ifstream(fixture("expected/" + GetParam() + ".jsonl")), '\n');
  ASSERT_FALSE(recordings.empty());
  for (const std::string& recording : recordings) expect_as_recorded(Json::parse(recording));
}

INSTANTIATE_TEST_SUITE_P(Compat, ReleasedCommands,
                         testing::Values("shipped_configs", "config_language", "cpu_reports", "dumps",
                                         "saved_reports", "refusals", "flags", "plugin", "operation_plans",
                                         "operation_predictions", "operation_dumps", "advice"),
                         name_of_parameter);

using ReleasedFile = testing::TestWithParam<std::string>;

TEST_P(ReleasedFile, OpensWhole) {
  const std::string file = "reports/" + GetParam() + ".json";
  const Outcome outcome = replay("report --json " + file);
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_TRUE(still_holds(read_fixture("inputs/" + file), Json::parse(outcome.out)));
}

INSTANTIATE_TEST_SUITE_P(Compat, ReleasedFile,
                         testing::Values("example", "sustained", "lmdeploy", "operations", "model", "gated",
                                         "check", "bringup", "bringup-slow", "fleet", "baseline", "advice"),
                         name_of_parameter);

bool lists(const Json& array, const Json& value) {
  return std::find(array.begin(), array.end(), value) != array.end();
}

// Their tiles are no longer compiled.
const std::regex kRemovedVariants(
    "lowlatency-(16|32|64)x128.*|lowlatency-128x64-split8|persistent-64x144|pingpong-128x96|"
    "(persistent|pingpong)-128x(112|128)-multicast");

TEST(Compat, EveryReleasedContenderAndVariantKeepsItsNameOrIsRefused) {
  const Json released = read_fixture("expected/names.json");
  const Json info = Json::parse(replay("info --json").out);
  for (const Json& name : released.at("contenders")) EXPECT_TRUE(lists(info.at("contenders"), name)) << name;
  const Json& kernels = info.at("kernels");
  for (const Json& kernel : released.at("kernels")) {
    const auto now = std::find_if(kernels.begin(), kernels.end(), [&](const Json& other) {
      return other.at("op") == kernel.at("op") && other.at("name") == kernel.at("name");
    });
    ASSERT_TRUE(now != kernels.end()) << kernel;
    for (const std::string variant : kernel.at("variants")) {
      const bool is_removed = std::regex_match(variant, kRemovedVariants);
      EXPECT_EQ(lists(now->at("variants"), variant), !is_removed) << variant;
      if (!is_removed) continue;
      EXPECT_PRED2(contains, replay("plan --shapes 1x16x16 --kernels fp8bench:" + variant).err,
                   "no kernel matches");
    }
  }
}

TEST(Compat, FastSumsThatAreFarOffStillPassWithAClaim) {
  EXPECT_EQ(
      replay("check ../../data/dumps/gemm_tensor_fp32_fast_uniform.safetensors --accumulate fast").exit_code,
      0);
}

TEST(Compat, OnlyNewKeysPassForNoChange) {
  const Json released = Json::parse(R"({"rows": [{"id": "a", "error": 0.5}]})");
  EXPECT_TRUE(
      still_holds(released, Json::parse(R"({"new": 1, "rows": [{"id": "a", "error": 0.5, "new": 2}]})")));
  for (const char* changed :
       {R"({})", R"({"rows": []})", R"({"rows": [{"id": "a"}]})", R"({"rows": [{"id": "b", "error": 0.5}]})",
        R"({"rows": [{"id": "a", "error": 0.500001}]})", R"({"rows": [{"id": "a", "error": "0.5"}]})",
        R"({"rows": [{"id": "a", "error": 0.5}, {}]})"}) {
    EXPECT_FALSE(still_holds(released, Json::parse(changed))) << changed;
  }
}

}  // namespace
}  // namespace fp8bench::test
