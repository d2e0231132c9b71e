// The course of a case: lay out the operands, check each contender, race those that passed, check them again.
#include "gpu/runner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/describe.hpp"
#include "core/errors.hpp"
#include "core/names.hpp"
#include "gpu/cublaslt_winners.hpp"
#include "gpu/cuda/checker.hpp"
#include "gpu/cuda/race.hpp"
#include "gpu/cuda/tuning.hpp"
#include "gpu/figures.hpp"
#include "record/roles.hpp"

namespace fp8bench {
namespace {

// What lasts from case to case.
struct Bench {
  Gpu gpu;
  RunOptions options;
  Timer timer{gpu.limits};
  Watch watch{timer.stream(), gpu.max_sm_clock_mhz};
  NvmlDevice nvml{gpu.info.uuid};
  Arena arena;
  CublasLt cublaslt;
  Winners winners{user_cache_folder(), fmt::format("{}_{}-SMs_{}_{}", gpu.info.name, gpu.info.sm_count,
                                                   cublaslt_version(), name_of(options.timing.cache))};
};

// One way in which a row's contender is launched.
struct Heat {
  Seat seat;
  bool dependent_launch = false;
  Entrant entrant;
  Timed timed;
};

// A row in the making. It is in the running while its status is `pass`.
struct Lane {
  Row row;
  std::vector<Heat> heats;       // our GEMM has a second, alone, where the first is chained
  std::string searched_problem;  // set where the entrant is a search's winner

  [[nodiscard]] Role role() const { return heats.front().seat.role; }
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
  CaseRun(Bench& bench, const Case& spec, const NowRunning& now_running, std::vector<std::string> left_out)
      : bench_(bench), spec_(spec), now_running_(now_running), left_out_(std::move(left_out)) {
    const auto& precedents = bench.options.precedents;
    if (precedents.contains(spec.id)) precedent_ = precedents.at(spec.id);
  }

  std::vector<Row> run() {
    seat_contenders();
    if (!running().empty()) attempt(running(), [&] { lay_out(); });
    // The baseline goes first, since its control and a tolerance against it need its result.
    Lane* baseline = running_lane(Role::cublaslt);
    if (baseline != nullptr) attempt({baseline}, [&] { qualify(*baseline); });
    for (Lane* lane : running()) {
      if (lane != baseline) attempt({lane}, [&] { qualify(*lane); });
    }
    if (timed() && !running().empty()) {
      const RaceConditions conditions = race_all();
      check_again();
      fill_figures(conditions);
    }
    std::vector<Row> rows;
    for (Lane& lane : lanes_) rows.push_back(std::move(lane.row));
    return rows;
  }

  // Whether a search's winner was right at first, but not after timing.
  [[nodiscard]] bool search_misled() const { return search_misled_; }

 private:
  [[nodiscard]] bool timed() const { return bench_.options.depth == RunDepth::timed && has_work(spec_); }
  [[nodiscard]] bool is_left_out(const std::string& kernel) const {
    return std::count(left_out_.begin(), left_out_.end(), kernel) > 0;
  }
  [[nodiscard]] Workshop workshop() {
    return {bench_.timer, *checker_, rotation_.copies, bench_.options.timing.cache, now_running_};
  }

  std::vector<Lane*> running() {
    std::vector<Lane*> found;
    for (Lane& lane : lanes_) {
      if (lane.running()) found.push_back(&lane);
    }
    return found;
  }

  Lane* running_lane(Role role) {
    for (Lane* lane : running()) {
      if (lane->role() == role) return lane;
    }
    return nullptr;
  }

  void seat_contenders() {
    const CaseFields fields = describe(spec_);
    const RunOptions& options = bench_.options;
    const bool chained = options.timing.dependent_launch;
    const std::vector<Seat> alone = line_up(spec_, bench_.gpu.limits, options.plugins, false);
    for (const Seat& seat : line_up(spec_, bench_.gpu.limits, options.plugins, chained)) {
      if (is_left_out(seat.kernel)) continue;
      Lane& lane = lanes_.emplace_back(Lane{{.id = spec_.id, .fields = fields, .kernel = seat.kernel}});
      lane.row.role = role_by_name(seat.kernel);
      lane.row.control =
          seat.role == Role::cublaslt && spec_.op != Op::linear;  // which runs our quantizer too
      lane.heats.push_back({seat, chained});
      if (!seat.refusal.empty()) lane.row.verdict = {Status::skip, seat.refusal};
      if (!chained || !is_own_gemm(lane) || options.depth == RunDepth::once) continue;
      for (const Seat& twin : alone) {
        if (twin.kernel == seat.kernel) lane.heats.push_back({twin, false});
      }
    }
  }

  [[nodiscard]] bool is_own_gemm(const Lane& lane) const {
    return lane.role() == Role::own && spec_.multiplies();
  }

  void lay_out() {
    now_running_("");
    if (timed())
      rotation_ = plan_rotation(byte_count(spec_), bench_.gpu.limits.l2_bytes, bench_.options.timing.cache);
    const Layout layout = plan_layout(spec_, rotation_.copies, running_lane(Role::cublaslt_bf16) != nullptr);
    operands_.emplace(spec_, layout, bench_.arena.reserve(layout.total_bytes));
    checker_.emplace(*operands_, bench_.gpu.info.sm, bench_.timer.stream(), now_running_);
  }

  // The baseline's configuration, or else an earlier search's winner, or else this search's.
  std::optional<Entrant> best_of(const Library& library, Lane& lane) {
    const auto if_right = [&](const std::optional<CublasLtConfig>& config) {
      const bool right = config && is_right(library, *config, workshop());
      return right ? std::optional(library.configured(*config)) : std::nullopt;
    };
    if (is_left_out(kSearching)) return std::nullopt;
    if (auto pinned = if_right(config_in_variant(precedent_.variants[lane.row.kernel]))) return pinned;
    if (!bench_.options.timing.cublaslt_search || !timed()) return std::nullopt;
    lane.searched_problem = library.problem;
    if (auto remembered = if_right(bench_.winners.find(library.problem))) return remembered;
    const bool disturbed = bench_.watch.finds_another_process();
    const std::optional<CublasLtConfig> winner = search_library(library, workshop());
    if (!winner) return std::nullopt;
    if (!disturbed && !bench_.watch.finds_another_process()) bench_.winners.keep(library.problem, *winner);
    return library.configured(*winner);
  }

  // The ways in which the heat's contender can run the case, the best first.
  Entrants candidates_for(const Heat& heat, Lane& lane) {
    if (lane.role() == Role::cublaslt_control) {
      const Lane* baseline = running_lane(Role::cublaslt);
      if (baseline == nullptr) return {.refusal = "cuBLASLt has no right result to repeat"};
      Entrant twin = baseline->heats.front().entrant;
      twin.kernel = lane.row.kernel;
      return {{twin}};
    }
    Entrants entrants =
        enter(heat.seat, *operands_, {bench_.gpu.limits, heat.dependent_launch}, bench_.cublaslt);
    if (!entrants.library) return entrants;
    std::vector<Entrant>& candidates = entrants.candidates;
    if (lane.role() == Role::cublaslt_heuristic || bench_.options.depth == RunDepth::once) {
      candidates.resize(1);
    } else if (const std::optional<Entrant> best = best_of(*entrants.library, lane)) {
      candidates.insert(candidates.begin(), *best);
    } else if (timed()) {
      if (candidates.size() > 1) candidates = rank_candidates(candidates, workshop());
      if (!bench_.options.timing.cublaslt_search) return entrants;
      for (Entrant& candidate : candidates)
        candidate.notes.emplace_back("the search failed, so this is one of the heuristic's candidates");
    }
    return entrants;
  }

  void qualify(Lane& lane) {
    for (Heat& heat : lane.heats) {
      if (lane.running()) qualify(heat, lane);
    }
    if (lane.running() && is_own_gemm(lane) && bench_.options.depth != RunDepth::once)
      lane.row.variant_alone = lane.heats.back().entrant.variant;
  }

  // Enters the first candidate that is right, and records its graph for the race.
  void qualify(Heat& heat, Lane& lane) {
    now_running_(lane.row.kernel);
    const Entrants entrants = candidates_for(heat, lane);
    if (entrants.candidates.empty()) {
      lane.row.verdict = {Status::skip, entrants.refusal};
      return;
    }
    const bool first = &heat == &lane.heats.front();
    Finding finding;
    for (std::size_t place = 0; place < entrants.candidates.size(); ++place) {
      heat.entrant = entrants.candidates[place];
      if (first) lane.row.variant = heat.entrant.variant;
      finding = checker_->check(heat.entrant);
      if (finding.verdict.status != Status::pass) continue;
      if (place > 0)
        heat.entrant.notes.push_back(fmt::format("{} candidates before this one failed the check", place));
      break;
    }
    if (first || finding.verdict.status != Status::pass) record(heat, lane, finding);
    if (!lane.running()) return;
    if (lane.role() == Role::cublaslt) checker_->keep_as_baseline();
    if (!timed()) return;
    now_running_(lane.row.kernel);
    heat.timed.replay =
        bench_.timer.record_for(lane.row.kernel, heat.entrant.rotation(rotation_.copies), kGraphUs);
  }

  void record(const Heat& heat, Lane& lane, const Finding& finding) {
    lane.row.verdict = finding.verdict;
    if (&heat != &lane.heats.front())
      lane.row.verdict.reason.insert(0, fmt::format("alone, as {}: ", heat.entrant.variant));
    std::vector<std::string>& notes = lane.row.verdict.notes;
    notes.insert(notes.end(), heat.entrant.notes.begin(), heat.entrant.notes.end());
    notes.insert(notes.end(), operands_->notes().begin(), operands_->notes().end());
    if (!finding.wrong_stage || bench_.options.dump_directory.empty()) return;
    try {
      notes.push_back("saved as " +
                      checker_->dump(heat.entrant, finding, bench_.options.dump_directory).string());
    } catch (const CannotRun& error) {
      notes.push_back(fmt::format("not saved: {}", error.what()));
    }
  }

  RaceConditions race_all() {
    const ProfilerRange range("timing");
    std::vector<std::vector<Timed*>> contenders;
    for (Lane* lane : running()) {
      contenders.emplace_back();
      for (Heat& heat : lane->heats) contenders.back().push_back(&heat.timed);
    }
    return race(contenders, bench_.options.timing, precedent_.steady,
                {bench_.timer, bench_.watch, bench_.nvml, now_running_});
  }

  // The contenders shared their buffers in the race, so each replays its own graph once more, alone.
  void check_again() {
    now_running_("");
    const bool inputs_were_changed = operands_->repair_inputs();
    const std::vector<Lane*> raced = running();
    for (Lane* lane : raced) {
      attempt({lane}, [&] {
        for (const Heat& heat : lane->heats) {
          Finding finding = checker_->check_replay(heat.entrant, heat.timed.replay.graph.get());
          if (finding.verdict.status == Status::pass) continue;
          finding.verdict.reason.insert(0, "right at first, but not after timing: ");
          return record(heat, *lane, finding);
        }
      });
      if (lane->running() || lane->searched_problem.empty()) continue;
      bench_.winners.forget(lane->searched_problem);
      search_misled_ = true;
    }
    if (!inputs_were_changed || running().size() < raced.size()) return;
    for (Lane* lane : raced) {
      lane->row.verdict = {Status::error,
                           "the inputs changed during timing, and no contender changed them again"};
    }
  }

  void fill_figures(const RaceConditions& conditions) {
    const Lane* baseline = running_lane(Role::cublaslt);
    const Samples* theirs = baseline == nullptr ? nullptr : &baseline->heats.front().timed.samples;
    const bool from_memory = bench_.options.timing.cache == CacheState::cold && !rotation_.cache_resident;
    for (Lane* lane : running()) {
      Row& row = lane->row;
      const Timed& timed = lane->heats.front().timed;
      add_figures(row, timed.samples, work_of(spec_, lane->role() == Role::cublaslt_bf16, from_memory),
                  bench_.gpu);
      if (theirs != nullptr && lane != baseline) add_speedup(row, timed.samples, *theirs);
      if (is_own_gemm(*lane)) add_alone_figures(row, lane->heats.back().timed.samples, theirs);
      if (timed.watts) row.energy_uj = *timed.watts * row.time_us->median;
      row.cache_resident = rotation_.cache_resident;
      row.steady = conditions.steady;
      row.disturbed = conditions.disturbed;
    }
  }

  Bench& bench_;
  const Case& spec_;
  const NowRunning& now_running_;
  std::vector<std::string> left_out_;
  Precedent precedent_;
  Rotation rotation_;
  std::optional<DeviceOperands> operands_;
  std::optional<Checker> checker_;
  std::vector<Lane> lanes_;
  bool search_misled_ = false;
};

class CudaRunner : public Runner {
 public:
  CudaRunner(const Gpu& gpu, const RunOptions& options) : bench_{gpu, options} {}

  std::vector<Row> run(const Case& spec, const NowRunning& now_running,
                       const std::vector<std::string>& left_out) override {
    const ProfilerRange range(spec.id);
    CaseRun first(bench_, spec, now_running, left_out);
    std::vector<Row> rows = first.run();
    if (!first.search_misled()) return rows;
    std::vector<std::string> without_search = left_out;
    without_search.emplace_back(kSearching);
    return CaseRun(bench_, spec, now_running, without_search).run();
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
