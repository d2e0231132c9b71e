#include "commands/cli/bringup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <sstream>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "base/os/files.hpp"
#include "base/os/messages.hpp"
#include "base/os/save_schedule.hpp"
#include "base/os/status_line.hpp"
#include "base/text/text.hpp"
#include "base/worker/signals.hpp"
#include "commands/bringup/json.hpp"
#include "commands/bringup/node_names.hpp"
#include "commands/bringup/present.hpp"
#include "commands/bringup/supervisor.hpp"
#include "commands/bringup/telemetry.hpp"
#include "commands/bringup/timetable.hpp"
#include "commands/cli/commands.hpp"
#include "config/values.hpp"

namespace fp8bench {
namespace {

using namespace bringup;

constexpr double kDurationS = 60;
constexpr double kWatchdogS = 30;
constexpr double kQuickDurationS = 5;
constexpr double kQuickLimitS = 18;    // once the driver has started
constexpr double kLeastWatchdogS = 2;  // workers speak once a second
constexpr double kStartUpS = 60;       // a driver that is not resident takes seconds for each GPU
constexpr double kMemoryShare = 0.9;
constexpr std::int64_t kLargestSeed = UINT32_MAX;
constexpr int kMostWorkers = 64;

struct BringupFlags {
  std::optional<std::string> node;
  Duration duration;
  Duration watchdog;
  std::string gpus = "all";
  std::optional<std::string> expect_gpus;
  std::optional<std::string> expect_model;
  std::optional<std::string> memory;
  std::optional<std::string> seed;
  std::optional<std::string> baseline;
  std::optional<std::string> inject;
  bool quick = false;
  bool mixed = false;
  bool strict = false;
  Output output = Output::with_metrics();
};

struct Request {
  std::string node;
  TestSettings settings{.memory_share = kMemoryShare};
  double watchdog_s = kWatchdogS;
  std::vector<std::string> selectors;
  std::optional<int> expected_gpus;
  std::string expected_model;
  std::optional<Baseline> baseline;
  bool mixed = false;
  bool quick = false;
};

std::vector<std::string> parse_gpus(const std::string& text) {
  if (text == "all" || text == "ALL") return {};
  std::vector<std::string> selectors;
  std::istringstream list(text + ",");
  for (std::string word; std::getline(list, word, ',');) {
    const DeviceChoice choice = parse_device(word, "--gpus");
    if (choice.kind == DeviceChoice::Kind::cpu || choice.kind == DeviceChoice::Kind::automatic) {
      throw InputError("--gpus takes `all`, or indexes or UUIDs such as 0,1");
    }
    selectors.push_back(choice.uuid.empty() ? std::to_string(choice.index) : choice.uuid);
  }
  if (selectors.size() > kMostWorkers) throw InputError(fmt::format("--gpus: over {} workers", kMostWorkers));
  return selectors;
}

Injection parse_injection(const std::string& text) {
  const std::string kind = lower_case(text.substr(0, text.find('=') + 1));
  const std::string value = text.substr(kind.size());
  if (kind == "sm=") return {.sm = parse_integer(value, 0, 9999, "--inject")};
  if (kind == "memory=") return {.memory_offset = parse_bytes(value, "--inject")};
  throw InputError(fmt::format("--inject: `{}` is not of the form sm=17 or memory=60GB", text));
}

double parse_memory_share(const std::string& text) {
  const double share = parse_percentage(text, "--memory");
  if (share > 1) throw InputError(fmt::format("--memory: {} is more than all of the free memory", text));
  return share;
}

Request parse_request(const BringupFlags& flags) {
  Request request{.node = flags.node ? parse_node_name(*flags.node, "--node") : this_node(),
                  .selectors = parse_gpus(flags.gpus),
                  .mixed = flags.mixed,
                  .quick = flags.quick};
  TestSettings& settings = request.settings;
  if (flags.quick && flags.duration.seconds)
    throw InputError("--quick sets the duration, so it cannot go with --duration");
  settings.duration_s = flags.duration.seconds.value_or(flags.quick ? kQuickDurationS : kDurationS);
  settings.seed = flags.seed ? parse_integer(*flags.seed, 0, kLargestSeed, "--seed") : std::random_device()();
  if (flags.memory) settings.memory_share = parse_memory_share(*flags.memory);
  if (flags.expect_model) request.expected_model = parse_expected_model(*flags.expect_model);
  request.watchdog_s = flags.watchdog.seconds.value_or(request.watchdog_s);
  if (request.watchdog_s < kLeastWatchdogS) {
    throw InputError(fmt::format("--watchdog: under {} s it would fail healthy GPUs", kLeastWatchdogS));
  }
  if (flags.expect_gpus) request.expected_gpus = parse_integer(*flags.expect_gpus, 1, 9999, "--expect-gpus");
  if (flags.inject) settings.injection = parse_injection(*flags.inject);
  if (flags.baseline) request.baseline = baseline_from(read_saved_report(*flags.baseline));
  return request;
}

void require_injection_fits(const NodeReport& report) {
  for (const GpuRecord& gpu : report.gpus) {
    const Inventory& card = gpu.inventory;
    if (report.injection.sm >= card.sm_count)
      throw InputError(fmt::format("--inject: GPU {} has the SMs 0 to {}", card.index, card.sm_count - 1));
    const std::int64_t most =
        std::llround(report.memory_share.value_or(0) * static_cast<double>(card.memory_bytes));
    if (report.injection.memory_offset >= most)
      throw InputError(fmt::format("--inject: at most {} bytes of GPU {} are tested", most, card.index));
  }
}

// Says where the GPU that is furthest behind stands.
std::string progress_text(const NodeReport& report, double duration_s) {
  const GpuRecord* last = nullptr;
  for (const GpuRecord& gpu : report.gpus) {
    if (gpu.ending != Ending::unfinished) continue;
    if (last == nullptr || gpu.series.time_s.size() < last->series.time_s.size()) last = &gpu;
  }
  if (last == nullptr) return "";
  const double burnt_s = last->series.time_s.empty() ? 0 : last->series.time_s.back();
  return fmt::format("GPU {}: {}; {:.0f} s of the burn left", last->inventory.index, last->stage,
                     Timetable(duration_s).burn_s() - burnt_s);
}

class Session {
 public:
  Session(const Request& request, const Output& output) : request_(request), save_path_(output.json_path()) {}

  NodeReport run() {
    status_.show("looking for GPUs");
    const double start_up_s = std::max(kStartUpS, request_.watchdog_s);
    discover_gpus(request_.selectors, start_up_s, report_);
    require_injection_fits(report_);
    save_if_due();  // or an earlier run's PASS could outlive this one
    supervise(
        report_.gpus,
        {.examine = [&](GpuRecord& gpu,
                        const Publish& publish) { examine_gpu(gpu, settings_for(gpu), publish); },
         .after_fault = [](GpuRecord& gpu) { read_final_counters(NvmlDevice(gpu.inventory.uuid), gpu); },
         .watchdog_s = request_.watchdog_s,
         .start_up_s = start_up_s,
         .time_limit_s = request_.quick ? kQuickLimitS : INFINITY,
         .on_news =
             [&] {
               status_.show(progress_text(report_, request_.settings.duration_s));
               save_if_due();
             }});
    // One process must open every GPU, which is too slow for a quick run.
    if (!request_.quick && caught_signal() == 0) {
      status_.show("copying between the GPUs");
      supervise_peer_copies(report_, 2 * start_up_s);
    }
    status_.clear();
    report_.complete = caught_signal() == 0;
    judge();
    return report_;
  }

 private:
  [[nodiscard]] double elapsed_s() const { return steady_seconds() - started_s_; }

  [[nodiscard]] TestSettings settings_for(const GpuRecord& gpu) const {
    TestSettings settings = request_.settings;
    settings.memory_share /= static_cast<double>(workers_on(gpu, report_));
    return settings;
  }

  void judge() {
    report_.duration_s = std::round(elapsed_s() * 10) / 10;
    apply_rules(report_, request_.baseline);
  }

  void save_if_due() {
    const double began_s = elapsed_s();
    if (!save_path_ || !schedule_.due(began_s)) return;
    judge();
    try {
      write_file_atomically(*save_path_, to_json(report_));
    } catch (const CannotRun&) {
      // The test goes on, and the last write reports the cause if it persists.
    }
    schedule_.saved(began_s, elapsed_s());
  }

  const Request& request_;
  std::optional<std::filesystem::path> save_path_;
  double started_s_ = steady_seconds();
  NodeReport report_{.node = request_.node,
                     .started = utc_now(),
                     .tool = tool_info(),
                     .seed = request_.settings.seed,
                     .memory_share = request_.settings.memory_share,
                     .injection = request_.settings.injection,
                     .mixed = request_.mixed,
                     .expected_gpus = request_.expected_gpus,
                     .expected_model = request_.expected_model};
  SaveSchedule schedule_;
  StatusLine status_;
};

int run(const BringupFlags& flags) {
  const Request request = parse_request(flags);
  flags.output.validate(kNodeKind, {flags.baseline.value_or("")});
  const SignalCatcher catcher;
  const NodeReport report = Session(request, flags.output).run();
  const bool written = flags.output.write(present(report));
  if (report.gpus.empty()) tell_user(report.why_no_gpu);
  return exit_code_of(ruling_of(grade_of(report), flags.strict), written,
                      report.complete ? 0 : caught_signal());
}

}  // namespace

std::string parse_expected_model(const std::string& text) {
  if (text.find_first_not_of(" \t-") == std::string::npos)
    throw InputError("--expect-model needs some words of a GPU's name, such as H100 or 'H100 PCIe'");
  return text;
}

Command bringup_command() {
  const auto flags = std::make_shared<BringupFlags>();
  Command command{
      .name = "bringup",
      .summary = "Accept or reject this node's GPUs",
      .examples =
          "Examples:\n"
          "  fp8bench bringup --expect-gpus 8 --expect-model H100 -o node.json -o node.html\n"
          "  fp8bench bringup --quick --strict\n"
          "  fp8bench bringup --duration 5s --inject sm=17",
      .arguments =
          {{"--duration", &flags->duration, "How long the load lasts (default 60s)", "TIME"},
           {"--quick", &flags->quick, "End within 20 seconds, for a scheduler's health check"},
           {"--gpus", &flags->gpus, "all (the default), or indexes or UUIDs; 0,0 puts two workers on GPU 0",
            "LIST"},
           {"--expect-gpus", &flags->expect_gpus, "Fail if fewer GPUs with FP8 are visible", "N"},
           {"--expect-model", &flags->expect_model, "Fail a GPU whose name lacks any of these words", "NAME"},
           {"--memory", &flags->memory, "How much of the free memory is tested (default 90%)", "PERCENT"},
           {"--seed", &flags->seed, "Repeat the data of the run that reported this seed", "N"},
           {"--baseline", &flags->baseline, "Fail at 5% under the speeds in this baseline or bring-up report",
            "FILE"},
           {"--mixed", &flags->mixed, "The node's GPUs differ on purpose, in model or power limit"},
           {"--node", &flags->node, "The node's name (default: Slurm's, or else the host name)", "NAME"},
           {"--watchdog", &flags->watchdog, "Fail a GPU whose worker is silent this long (default 30s)",
            "TIME"},
           {"--inject", &flags->inject,
            "Flip bits on purpose, to watch the check find them: sm=N or memory=OFFSET", "FAULT"},
           {"--strict", &flags->strict, "Exit 1 on a WARN"}},
      .run = [flags] { return run(*flags); }};
  flags->output.add_arguments(command.arguments);
  return command;
}

}  // namespace fp8bench
