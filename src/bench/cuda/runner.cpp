// The course of a case: lay out the tensors, check each contender, race those that passed, check them again,
// and try the doubtful on other values.
#include "bench/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "bench/cuda/audit.hpp"
#include "bench/cuda/retrial.hpp"
#include "bench/cuda/workshop.hpp"
#include "bench/doubts.hpp"
#include "bench/figures.hpp"
#include "config/describe.hpp"
#include "core/errors.hpp"
#include "ops/operation.hpp"

namespace fp8bench {
namespace {

constexpr const char* kOthersAreOurs = "the layer's other steps are fp8bench's";

// What lasts from case to case.
struct Rig {
  Gpu gpu;
  RunOptions options;
  Timer timer{gpu.limits};
  Watch watch{timer.stream(), gpu.max_sm_clock_mhz};
  NvmlDevice nvml{gpu.info.uuid};
  Arena arena;
};

// It is in the running while its status is `pass`.
struct OpenRow {
  Row row;
  std::shared_ptr<const Contender> contender;
  Steps steps;
  // Our products have a second of each, alone, where the first is chained.
  std::vector<Entrant> entrants;
  std::vector<Timed> timings;

  [[nodiscard]] bool running() const { return row.verdict.status == Status::pass; }
};

// Keeps a failure of `work` that leaves the GPU usable from costing more than the rows concerned.
void attempt(const std::vector<OpenRow*>& concerned, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    rethrow_if_fault(error);
    const bool declined = dynamic_cast<const Declined*>(&error) != nullptr;
    Status status = dynamic_cast<const LeftOutWork*>(&error) != nullptr ? Status::fail : Status::error;
    if (declined || dynamic_cast<const OutOfDeviceMemory*>(&error) != nullptr) status = Status::skip;
    for (OpenRow* open : concerned) {
      open->row.verdict = {status, error.what()};
      open->row.declined = declined;
    }
  }
}

class CaseRun {
 public:
  CaseRun(Rig& rig, const Case& spec, const NowRunning& now_running, std::vector<std::string> left_out)
      : rig_(rig), spec_(spec), now_running_(now_running), left_out_(std::move(left_out)) {
    if (rig.options.precedents.contains(spec.id)) precedent_ = rig.options.precedents.at(spec.id);
  }

  std::vector<Row> run() {
    open_rows();
    if (!running().empty()) attempt(running(), [&] { lay_out(); });
    // The baseline goes first, since others may repeat it or be compared with its result.
    OpenRow* first = baseline();
    if (first != nullptr) attempt({first}, [&] { qualify(*first); });
    for (OpenRow* open : running()) {
      if (open != first) attempt({open}, [&] { qualify(*open); });
    }
    RaceConditions conditions;
    if (timed_ && !running().empty()) {
      conditions = race_all();
      check_again();
    }
    retry_doubtful();
    if (timed_) fill_figures(conditions);
    std::vector<Row> rows;
    for (OpenRow& open : rows_) rows.push_back(std::move(open.row));
    return rows;
  }

  // Whether a search's winner was right at first, but not after timing.
  [[nodiscard]] bool search_misled() const { return search_misled_; }

 private:
  [[nodiscard]] bool is_left_out(const std::string& kernel) const {
    return std::count(left_out_.begin(), left_out_.end(), kernel) > 0;
  }

  [[nodiscard]] bool has_alone_figure(const OpenRow& open) const {
    return open.row.is_ours() && pipeline_.work_of(open.steps).flop > 0 &&
           rig_.options.depth != RunDepth::once;
  }

  std::vector<OpenRow*> running() {
    std::vector<OpenRow*> found;
    for (OpenRow& open : rows_) {
      if (open.running()) found.push_back(&open);
    }
    return found;
  }

  OpenRow* baseline() {
    for (OpenRow* open : running()) {
      if (open->row.role == Row::Role::baseline) return open;
    }
    return nullptr;
  }

  void open_rows() {
    const CaseFields fields = describe(spec_);
    for (const auto& contender : rig_.options.line_up(spec_)) {
      if (is_left_out(contender->kernel)) continue;
      OpenRow& open = rows_.emplace_back(
          OpenRow{{.id = spec_.id, .fields = fields, .kernel = contender->kernel, .role = contender->role},
                  contender});
      if (!contender->refusal.empty()) open.row.verdict = {Status::skip, contender->refusal};
      if (open.running()) open.steps = contender->join(pipeline_);
      open.row.control = contender->role == Row::Role::baseline &&
                         std::all_of(pipeline_.steps.begin(), pipeline_.steps.end(),
                                     [&](const auto& step) { return contender->takes(*step); });
    }
  }

  void lay_out() {
    now_running_("");
    if (timed_)
      rotation_ =
          plan_rotation(pipeline_.work_of(pipeline_.steps).bytes, rig_.gpu.limits.l2_bytes, method_.cache);
    memory_.emplace(plan_layout(pipeline_.tensors, rotation_.copies), rig_.arena);
    checker_.emplace(*memory_, rig_.gpu.info.sm, rig_.timer.stream(), now_running_);
  }

  [[nodiscard]] Effort effort() const {
    if (!timed_) return rig_.options.depth == RunDepth::once ? Effort::none : Effort::check;
    return method_.cublaslt_search && !is_left_out(kSearching) ? Effort::search : Effort::time;
  }

  // Asks for an offer for each step in turn. Returns why there is none, if so.
  std::string enter(OpenRow& open, bool dependent_launch) {
    const LaunchOptions options{rig_.gpu.limits, dependent_launch};
    const bool may_search = !is_left_out(kSearching);
    const OpenRow* first = baseline();
    Entrant entrant{may_search ? kSearching : open.row.kernel, open.row.is_yardstick()};
    entrant.match = rig_.options.match;
    std::istringstream precedents(may_search ? precedent_.variants[open.row.kernel] : "");
    for (const std::shared_ptr<const Step>& step : open.steps) {
      now_running_(open.row.kernel);
      GpuWorkshop workshop(entrant, step, *memory_, *checker_, track_, method_.cache);
      OfferRequest request{*step,   memory_->tensors(), rig_.gpu, method_,  options, effort(), "",
                           nullptr, workshop,           spec_,    pipeline_};
      std::getline(precedents, request.precedent, '+');
      if (first != nullptr && first != &open && first->steps == open.steps)
        request.baseline = &first->entrants.front().offers[entrant.steps.size()];
      const bool theirs = open.contender->takes_whole(spec_.op) || open.contender->takes(*step);
      const bool foreign = theirs && open.row.role == Row::Role::plugin;
      StepOffer offer = theirs ? open.contender->offer(request) : step->own_offers(options).front();
      if (!offer.refusal.empty() && foreign) throw Declined(offer.refusal);
      if (!offer.refusal.empty()) return offer.refusal;
      if (!theirs)
        offer.notes = {pipeline_.whole ? kOthersAreOurs : open.contender->stand_in_note(step->facts())};
      const auto reserved = open.row.role == Row::Role::own ? rig_.arena.idle_workspace() : nullptr;
      entrant.add(step, std::move(offer), foreign, reserved);
    }
    entrant.kernel = open.row.kernel;
    if (open.steps == pipeline_.steps) entrant.whole = pipeline_.whole;
    open.entrants.push_back(std::move(entrant));
    return "";
  }

  void qualify(OpenRow& open) {
    qualify(open, method_.dependent_launch);
    if (!open.running() || !has_alone_figure(open)) return;
    if (method_.dependent_launch) qualify(open, false);
    open.row.variant_alone = open.entrants.back().variant();
  }

  // Checks one more entrant of the row, and records its graph for the race.
  void qualify(OpenRow& open, bool dependent_launch) {
    if (const std::string refusal = enter(open, dependent_launch); !refusal.empty()) {
      open.row.verdict = {Status::skip, refusal};
      return;
    }
    const Entrant& entrant = open.entrants.back();
    open.row.variant = open.entrants.front().variant();
    const Finding finding = checker_->check(entrant);
    if (open.entrants.size() == 1 || !finding.passed()) record(open, entrant, finding);
    if (!open.running()) return;
    if (&open == baseline() && spec_.tolerance && spec_.tolerance->against == Against::cublaslt)
      checker_->keep_as_baseline(entrant);
    if (!timed_) return;
    now_running_(entrant.kernel);
    std::vector<Launch> launches = entrant.rotation(*memory_, rotation_.copies);
    if (open.row.role == Row::Role::plugin) launches = audited(std::move(launches));
    open.timings.push_back({rig_.timer.record_for(entrant.kernel, launches, kGraphUs)});
  }

  void record(OpenRow& open, const Entrant& entrant, const Finding& finding) {
    open.row.verdict = finding.verdict;
    if (&entrant != &open.entrants.front())
      open.row.verdict.reason.insert(0, fmt::format("alone, as {}: ", entrant.variant()));
    std::vector<std::string>& notes = open.row.verdict.notes;
    std::for_each(entrant.offers.rbegin(), entrant.offers.rend(), [&](const StepOffer& offer) {
      std::ranges::copy_if(offer.notes, std::back_inserter(notes),
                           [&](const std::string& note) { return std::ranges::count(notes, note) == 0; });
    });
    notes.insert(notes.end(), memory_->notes().begin(), memory_->notes().end());
    if (rig_.options.dump_directory.empty() || !finding.save) return;
    DumpWriter dump(cuda_backend(), spec_.id, entrant.kernel);
    finding.save(dump);
    dump.claim(kRunFailureKey, finding.verdict.reason);
    try {
      if (!dump.is_empty()) notes.push_back("saved as " + dump.write(rig_.options.dump_directory).string());
    } catch (const CannotRun& error) {
      notes.push_back(fmt::format("not saved: {}", error.what()));
    }
  }

  RaceConditions race_all() {
    const ProfilerRange range("timing");
    std::vector<std::vector<Timed*>> contenders;
    for (OpenRow* open : running()) {
      contenders.emplace_back();
      for (Timed& timed : open->timings) contenders.back().push_back(&timed);
    }
    const Work work = pipeline_.work_of(pipeline_.steps);
    return race(contenders, method_, {may_reach_cap(work.flop, work.bytes), precedent_.steady}, track_);
  }

  // The contenders shared their buffers in the race, so each replays its own graph once more, by itself.
  void check_again() {
    now_running_("");
    const bool inputs_were_changed = memory_->repair_inputs().has_value();
    const std::vector<OpenRow*> raced = running();
    for (OpenRow* open : raced) attempt({open}, [&] { check_again(*open); });
    if (!inputs_were_changed || running().size() < raced.size()) return;
    for (OpenRow* open : raced)
      open->row.verdict = {Status::error,
                           "the inputs changed during timing, and no contender changed them again"};
  }

  void check_again(OpenRow& open) {
    for (std::size_t index = 0; index < open.entrants.size() && open.running(); ++index) {
      const Entrant& entrant = open.entrants[index];
      Finding finding = checker_->check_replay(entrant, open.timings[index].replay.launch());
      if (finding.passed()) continue;
      finding.verdict.reason.insert(0, "right at first, but not after timing: ");
      overturn(open, entrant, finding);
    }
  }

  void retry_doubtful() {
    Contenders joined;
    for (const OpenRow& open : rows_) {
      if (!open.steps.empty()) joined.push_back(open.contender);
    }
    checker_.reset();  // and with it, what it expects of the case's own values
    if (running().empty()) return;
    Retrial retrial(spec_, joined, *memory_, rig_.gpu.info.sm, track_);
    for (OpenRow* open : running()) {
      if (is_in_doubt(open->row, pipeline_, rig_.options.depth))
        attempt({open}, [&] { retry(*open, retrial); });
    }
  }

  void retry(OpenRow& open, Retrial& retrial) {
    for (std::size_t index = 0; index < open.entrants.size() && open.running(); ++index) {
      const Entrant& entrant = open.entrants[index];
      const Finding finding =
          retrial.run(*open.contender, entrant, timed_ ? &open.timings[index].replay : nullptr);
      if (!finding.passed()) overturn(open, entrant, finding);
    }
    if (is_weak(open.row.verdict))
      open.row.verdict.notes.emplace_back(
          "it also passed on values whose sums are exact, where the check is not weak");
  }

  void overturn(OpenRow& open, const Entrant& entrant, const Finding& finding) {
    record(open, entrant, finding);
    for (const StepOffer& offer : entrant.offers) {
      if (offer.forget) offer.forget();
      search_misled_ = search_misled_ || offer.forget;
    }
  }

  void fill_figures(const RaceConditions& conditions) {
    const OpenRow* first = baseline();
    const Samples* theirs = first == nullptr ? nullptr : &first->timings.front().samples;
    const bool from_memory = method_.cache == CacheState::cold && !rotation_.cache_resident;
    for (OpenRow* open : running()) {
      Row& row = open->row;
      const Timed& timed = open->timings.front();
      add_figures(row, timed.samples, pipeline_.work_of(open->steps), from_memory, rig_.gpu);
      if (theirs != nullptr && open != first) add_speedup(row, timed.samples, *theirs);
      if (has_alone_figure(*open)) add_alone_figures(row, open->timings.back().samples, theirs);
      if (timed.watts) row.energy_uj = *timed.watts * row.time_us->median;
      row.cache_resident = rotation_.cache_resident;
      row.steady = conditions.steady;
      row.disturbed = conditions.disturbed;
    }
  }

  Rig& rig_;
  const Case& spec_;
  const NowRunning& now_running_;
  std::vector<std::string> left_out_;
  const TimingMethod& method_ = rig_.options.timing;
  const Track track_{rig_.timer, rig_.watch, rig_.nvml, now_running_};
  Pipeline pipeline_ = operation_named(spec_.op).pipeline(spec_);
  const bool timed_ = rig_.options.depth == RunDepth::timed && !pipeline_.is_empty();
  Precedent precedent_;
  Rotation rotation_;
  std::optional<CaseMemory> memory_;
  std::optional<Checker> checker_;
  std::vector<OpenRow> rows_;
  bool search_misled_ = false;
};

class CudaRunner : public Runner {
 public:
  CudaRunner(const Gpu& gpu, const RunOptions& options) : rig_{gpu, options} { rig_.arena.claim_places(); }

  std::vector<Row> run(const Case& spec, const NowRunning& now_running,
                       const std::vector<std::string>& left_out) override {
    const ProfilerRange range(spec.id);
    CaseRun first(rig_, spec, now_running, left_out);
    std::vector<Row> rows = first.run();
    if (!first.search_misled()) return rows;
    std::vector<std::string> without_search = left_out;
    without_search.emplace_back(kSearching);
    return CaseRun(rig_, spec, now_running, without_search).run();
  }

 private:
  Rig rig_;
};

}  // namespace

std::unique_ptr<Runner> make_runner(const Gpu& gpu, const RunOptions& options) {
  use_gpu(gpu);
  return std::make_unique<CudaRunner>(gpu, options);
}

}  // namespace fp8bench
