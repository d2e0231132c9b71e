// The course of a case: lay out the operands, check each contender, race those that passed, check them again.
#include "gpu/runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/describe.hpp"
#include "core/errors.hpp"
#include "gpu/cuda/checker.hpp"
#include "gpu/cuda/tuning.hpp"
#include "gpu/figures.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kSustainedSamplesKept = 100;

// What lasts from case to case.
struct Bench {
  Gpu gpu;
  RunOptions options;
  Timer timer{gpu.limits};
  Arena arena;
  CublasLt cublaslt;
};

// A row in the making. It is in the running while its status is `pass`.
struct Lane {
  Seat seat;
  Row row;
  Entrant entrant;
  Replay replay;
  Samples samples;

  [[nodiscard]] bool running() const { return row.verdict.status == Status::pass; }
};

// Keeps a failure of `work` that leaves the GPU usable from costing more than the rows concerned.
void attempt(const std::vector<Lane*>& concerned, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    rethrow_if_fault(error);
    const bool too_large = dynamic_cast<const OutOfDeviceMemory*>(&error) != nullptr;
    for (Lane* lane : concerned) lane->row.verdict = {too_large ? Status::skip : Status::error, error.what()};
  }
}

bool has_work(const Case& spec) { return spec.m > 0 && spec.k > 0 && (spec.n > 0 || !spec.multiplies()); }

class CaseRun {
 public:
  CaseRun(Bench& bench, const Case& spec, const NowRunning& now_running)
      : bench_(bench), spec_(spec), now_running_(now_running) {}

  std::vector<Row> run(const std::vector<std::string>& left_out) {
    seat_contenders(left_out);
    if (!running().empty()) attempt(running(), [&] { lay_out(); });
    // The baseline goes first, since its control and a tolerance against it need its result.
    Lane* baseline = running_lane(Role::cublaslt);
    if (baseline != nullptr) attempt({baseline}, [&] { qualify(*baseline); });
    for (Lane* lane : running()) {
      if (lane != baseline) attempt({lane}, [&] { qualify(*lane); });
    }
    if (timed() && !running().empty()) {
      race();
      check_again();
      fill_figures();
    }
    std::vector<Row> rows;
    for (Lane& lane : lanes_) rows.push_back(std::move(lane.row));
    return rows;
  }

 private:
  [[nodiscard]] bool timed() const { return bench_.options.depth == RunDepth::timed && has_work(spec_); }

  std::vector<Lane*> running() {
    std::vector<Lane*> found;
    for (Lane& lane : lanes_) {
      if (lane.running()) found.push_back(&lane);
    }
    return found;
  }

  Lane* running_lane(Role role) {
    for (Lane* lane : running()) {
      if (lane->seat.role == role) return lane;
    }
    return nullptr;
  }

  void seat_contenders(const std::vector<std::string>& left_out) {
    const CaseFields fields = describe(spec_);
    for (const Seat& seat :
         line_up(spec_, bench_.gpu.limits, bench_.options.plugins, bench_.options.timing.dependent_launch)) {
      if (std::count(left_out.begin(), left_out.end(), seat.kernel) > 0) continue;
      lanes_.push_back({seat, {.id = spec_.id, .fields = fields, .kernel = seat.kernel}});
      if (!seat.refusal.empty()) lanes_.back().row.verdict = {Status::skip, seat.refusal};
    }
  }

  void lay_out() {
    now_running_("");
    if (timed())
      rotation_ = plan_rotation(byte_count(spec_), bench_.gpu.limits.l2_bytes, bench_.options.timing.cache);
    const Layout layout = plan_layout(spec_, rotation_.copies, running_lane(Role::cublaslt_bf16) != nullptr);
    operands_.emplace(spec_, layout, bench_.arena.reserve(layout.total_bytes));
    checker_.emplace(*operands_, bench_.gpu.info.sm, bench_.timer.stream(), now_running_);
  }

  // The ways in which the lane's contender can run the case, the best first.
  Entrants candidates_for(const Lane& lane) {
    if (lane.seat.role == Role::cublaslt_control) {
      const Lane* baseline = running_lane(Role::cublaslt);
      if (baseline == nullptr) return {.refusal = "cuBLASLt has no right result to repeat"};
      Entrant twin = baseline->entrant;
      twin.kernel = lane.seat.kernel;
      return {{twin}};
    }
    const LaunchOptions options{bench_.gpu.limits, bench_.options.timing.dependent_launch};
    Entrants entrants = enter(lane.seat, *operands_, options, bench_.cublaslt);
    if (entrants.candidates.size() > 1 && bench_.options.depth == RunDepth::once)
      entrants.candidates.resize(1);
    if (entrants.candidates.size() > 1 && timed()) {
      entrants.candidates = rank_candidates(entrants.candidates, rotation_.copies, bench_.timer);
    }
    return entrants;
  }

  // Enters the first candidate that is right, and records its graph for the race.
  void qualify(Lane& lane) {
    now_running_(lane.seat.kernel);
    const Entrants entrants = candidates_for(lane);
    if (entrants.candidates.empty()) {
      lane.row.verdict = {Status::skip, entrants.refusal};
      return;
    }
    Finding finding;
    for (std::size_t place = 0; place < entrants.candidates.size(); ++place) {
      lane.entrant = entrants.candidates[place];
      lane.row.variant = lane.entrant.variant;
      finding = checker_->check(lane.entrant);
      if (finding.verdict.status != Status::pass) continue;
      if (place > 0)
        lane.entrant.notes.push_back(fmt::format("{} candidates before this one failed the check", place));
      break;
    }
    record(lane, finding);
    if (!lane.running()) return;
    if (lane.seat.role == Role::cublaslt) checker_->keep_as_baseline();
    if (!timed()) return;
    now_running_(lane.seat.kernel);
    lane.replay =
        bench_.timer.record_for(lane.seat.kernel, lane.entrant.rotation(rotation_.copies), kGraphUs);
  }

  void record(Lane& lane, const Finding& finding) {
    lane.row.verdict = finding.verdict;
    std::vector<std::string>& notes = lane.row.verdict.notes;
    notes.insert(notes.end(), lane.entrant.notes.begin(), lane.entrant.notes.end());
    notes.insert(notes.end(), operands_->notes().begin(), operands_->notes().end());
    if (!finding.wrong_stage || bench_.options.dump_directory.empty()) return;
    try {
      notes.push_back("saved as " +
                      checker_->dump(lane.entrant, finding, bench_.options.dump_directory).string());
    } catch (const CannotRun& error) {
      notes.push_back(fmt::format("not saved: {}", error.what()));
    }
  }

  void race() {
    const ProfilerRange range("timing");
    const TimingMethod& method = bench_.options.timing;
    const std::vector<Lane*> lanes = running();
    if (method.mode == TimingMode::sustained) {
      const auto go_on = [&](int rounds, const std::vector<Samples>& samples) {
        return sustains_another_round(method, rounds, samples.front());
      };
      const std::size_t kept = std::max<std::size_t>(kSustainedSamplesKept, method.min_samples);
      for (Lane* lane : lanes) {
        lane->samples =
            steady_part(bench_.timer.race({&lane->replay}, method.cache, go_on, now_running_).front(), kept);
      }
      return;
    }
    std::vector<const Replay*> replays(lanes.size());
    std::transform(lanes.begin(), lanes.end(), replays.begin(), [](Lane* lane) { return &lane->replay; });
    const auto go_on = [&](int rounds, const std::vector<Samples>& samples) {
      return needs_another_round(method, rounds, samples);
    };
    const std::vector<Samples> samples = bench_.timer.race(replays, method.cache, go_on, now_running_);
    for (std::size_t index = 0; index < lanes.size(); ++index) lanes[index]->samples = samples[index];
  }

  // The contenders shared their buffers in the race, so each replays its own graph once more, alone.
  void check_again() {
    now_running_("");
    const bool inputs_were_changed = operands_->repair_inputs();
    const std::vector<Lane*> raced = running();
    for (Lane* lane : raced) {
      attempt({lane}, [&] {
        Finding finding = checker_->check_replay(lane->entrant, lane->replay.graph.get());
        if (finding.verdict.status == Status::pass) return;
        finding.verdict.reason.insert(0, "right at first, but not after timing: ");
        record(*lane, finding);
      });
    }
    if (!inputs_were_changed || running().size() < raced.size()) return;
    for (Lane* lane : raced) {
      lane->row.verdict = {Status::error,
                           "the inputs changed during timing, and no contender changed them again"};
    }
  }

  void fill_figures() {
    const Lane* baseline = running_lane(Role::cublaslt);
    const bool from_memory = bench_.options.timing.cache == CacheState::cold && !rotation_.cache_resident;
    for (Lane* lane : running()) {
      const Work work = work_of(spec_, lane->seat.role == Role::cublaslt_bf16, from_memory);
      add_figures(lane->row, lane->samples, work, bench_.gpu);
      if (baseline != nullptr && lane != baseline) add_speedup(lane->row, lane->samples, baseline->samples);
      lane->row.cache_resident = rotation_.cache_resident;
    }
  }

  Bench& bench_;
  const Case& spec_;
  const NowRunning& now_running_;
  Rotation rotation_;
  std::optional<DeviceOperands> operands_;
  std::optional<Checker> checker_;
  std::vector<Lane> lanes_;
};

class CudaRunner : public Runner {
 public:
  CudaRunner(const Gpu& gpu, const RunOptions& options) : bench_{gpu, options} {}

  std::vector<Row> run(const Case& spec, const NowRunning& now_running,
                       const std::vector<std::string>& left_out) override {
    const ProfilerRange range(spec.id);
    return CaseRun(bench_, spec, now_running).run(left_out);
  }

 private:
  Bench bench_;
};

}  // namespace

std::unique_ptr<Runner> make_runner(const Gpu& gpu, const RunOptions& options) {
  use_gpu(gpu);
  return std::make_unique<CudaRunner>(gpu, options);
}

}  // namespace fp8bench
