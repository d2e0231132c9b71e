// The record of a run. Every output format, and the gate, reads this and nothing else.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/core/case.hpp"
#include "base/core/case_fields.hpp"
#include "base/core/json_text.hpp"
#include "base/core/names.hpp"

namespace fp8bench {

struct ToolInfo {
  std::string version;
  std::string commit;
  std::string cuda;      // empty in a build without CUDA
  std::string cublaslt;  // empty where it was not loaded
  std::string pytorch;   // these two are of the interpreter that ran the Python plug-ins
  std::string triton;
};

// The best rates measured on a GPU, which the roofline is drawn from.
struct Ceilings {
  double fp8_tflops = 0;
  double memory_gbps = 0;
};

struct DeviceInfo {
  std::string name;  // "cpu" in a prediction, which leaves the rest empty
  int sm = 0;
  int sm_count = 0;
  std::string uuid;
  std::string driver;
  std::optional<double> power_limit_w;
  std::optional<Ceilings> ceilings;
  // What the probe found, by instruction, where no model of the GPU is verified.
  std::map<std::string, std::string, std::less<>> tensor_cores;

  [[nodiscard]] bool is_cpu() const { return name == "cpu"; }
};

// The time of one launch. `low` and `high` are the median's 95% interval.
struct TimeUs {
  double median = 0;
  double low = 0;
  double high = 0;
  std::vector<double> samples;
};

// What one launch adds to the time of an operation of several steps.
struct StepTime {
  std::string name;  // such as "gate and up GEMM + SwiGLU", where the launch does several steps
  double time_us = 0;

  friend bool operator==(const StepTime&, const StepTime&) = default;
};

// One kernel on one case.
struct Row {
  // What the kernel is in its case. The gate, summaries and charts go by this, and never by its name.
  enum class Role : std::uint8_t {
    own,          // our kernels, as the planner picks them or pinned to one variant
    variant,      // one of several variants of ours that race
    baseline,     // what `speedup` is measured against: at most one in a case
    untuned,      // the baseline's library, as it picks without a search
    repeat,       // the baseline again
    unquantized,  // the baseline's library, without FP8
    plugin,
    model,     // a prediction on the CPU
    external,  // another program's result
  };

  std::string id;
  CaseFields fields;
  std::string kernel;  // "fp8bench", "fp8bench:NAME", "cublaslt", "cublaslt-bf16", "model", "plugin:NAME"
  std::string variant;
  Verdict verdict;
  std::optional<TimeUs> time_us;
  std::optional<double> sm_clock_mhz;
  std::optional<double> tflops;
  std::optional<double> gbps;
  std::optional<double> speedup;  // the median of paired ratios: cuBLASLt's time over this kernel's
  std::optional<double> speedup_low;
  std::optional<double> speedup_high;
  // For our kernels, these are of a plan without dependent launch. For anybody's layer, only the first kernel
  // is launched without it. Where dependent launch is off, they equal the figures above.
  std::string variant_alone;
  std::optional<TimeUs> time_alone_us;
  std::optional<double> speedup_alone;
  std::optional<double> speedup_alone_low;
  std::optional<double> speedup_alone_high;
  std::vector<StepTime> steps;           // which add up to the time alone
  std::optional<double> roofline_share;  // the least time that the ceilings allow, over the time taken
  std::optional<double> energy_uj;       // of one launch, in sustained mode
  bool cache_resident = false;           // too small to be timed from a cold cache
  bool steady = false;                   // timed over whole swings of the clock, at the power cap
  bool disturbed = false;                // something else used the GPU during timing
  bool declined = false;                 // a skip that the plug-in itself asked for
  Role role = Role::external;
  bool control = false;    // the baseline, where it runs none of our code: its time shows the machine's state
  JsonText variant_value;  // of a plug-in's variant
  bool winner = false;     // the fastest of a plug-in's variants in this case

  [[nodiscard]] bool is_ours() const { return role == Role::own || role == Role::variant; }
  // The baseline's library in any form: it is there to measure the others against.
  [[nodiscard]] bool is_library() const {
    return role == Role::baseline || role == Role::untuned || role == Role::repeat ||
           role == Role::unquantized;
  }
};

constexpr auto names_of(Row::Role /*tag*/) {
  using enum Row::Role;
  return named<Row::Role>({{own, "own"},
                           {variant, "variant"},
                           {baseline, "baseline"},
                           {untuned, "untuned"},
                           {repeat, "repeat"},
                           {unquantized, "unquantized"},
                           {plugin, "plugin"},
                           {model, "model"},
                           {external, "external"}});
}

struct Shard {
  int index = 1;  // from 1
  int count = 1;
};

struct Report {
  std::string kind = "run";  // or "check"
  bool complete = true;
  std::string name;     // the config's
  std::string started;  // UTC, ISO 8601
  double duration_s = 0;
  std::map<std::string, std::string> labels;  // the user's own
  std::string command;                        // as a shell or Python would take it
  std::string versus;                         // the contender that --versus named
  std::string config_digest;  // of every case that the config and flags give, before --filter and --shard
  std::map<std::string, std::string>
      content_digests;  // by plug-in name, or by path of weights or activations
  std::vector<std::string> filters;
  std::optional<Shard> shard;  // case i of the filtered list belongs to shard i % count + 1
  ToolInfo tool;
  DeviceInfo device;
  std::optional<TimingMethod> timing;  // absent where nothing was timed
  bool fell_back = false;              // to the CPU, as `device: auto` found no GPU
  std::vector<std::string> notes;      // what was left out, assumed or changed, for the whole report
  std::vector<Row> rows;

  // Empty unless the user gave the label "commit".
  [[nodiscard]] std::string user_commit() const {
    return labels.contains("commit") ? labels.at("commit") : "";
  }
  // Of the code under test, which is ours unless the user says otherwise.
  [[nodiscard]] std::string commit() const { return user_commit().empty() ? tool.commit : user_commit(); }

  [[nodiscard]] bool disturbed() const {
    return std::any_of(rows.begin(), rows.end(), [](const Row& row) { return row.disturbed; });
  }
};

}  // namespace fp8bench
