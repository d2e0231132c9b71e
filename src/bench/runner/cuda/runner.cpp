// The course of a case: lay out the tensors, check each contender, race those that passed, check them again,
// and try the doubtful on other values.
#include "bench/runner/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/core/errors.hpp"
#include "bench/runner/cuda/audit.hpp"
#include "bench/runner/cuda/preparing.hpp"
#include "bench/runner/cuda/retrial.hpp"
#include "bench/runner/cuda/step_times.hpp"
#include "bench/runner/cuda/tuner.hpp"
#include "bench/runner/doubts.hpp"
#include "bench/runner/figures.hpp"
#include "config/describe.hpp"
#include "ops/operation.hpp"

namespace fp8bench {
namespace {

constexpr const char* kOthersAreOurs = "the layer's other steps are fp8bench's";

// What lasts from case to case.
struct DeviceSession {
  Gpu gpu;
  RunOptions options;
  Timer timer{gpu.limits};
  Watch watch{timer.stream(), gpu.max_sm_clock_mhz};
  NvmlDevice nvml{gpu.info.uuid};
  Arena arena;
};

// It is in the running while its status is `pass`.
struct PendingRow {
  Row row;
  std::shared_ptr<const Contender> contender;
  Steps steps;
  // Layers and our products may have a second of each, alone, where the first is chained.
  std::vector<LaunchSequence> sequences;
  std::vector<Timed> timings;

  [[nodiscard]] bool running() const { return row.verdict.status == Status::pass; }
};

// Keeps a failure of `work` that leaves the GPU usable from costing more than the rows concerned.
void attempt(const std::vector<PendingRow*>& concerned, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    rethrow_if_fault(error);
    const bool declined = dynamic_cast<const Declined*>(&error) != nullptr;
    Status status = dynamic_cast<const LeftOutWork*>(&error) != nullptr ? Status::fail : Status::error;
    if (declined || dynamic_cast<const OutOfDeviceMemory*>(&error) != nullptr) status = Status::skip;
    for (PendingRow* open : concerned) {
      open->row.verdict = {status, error.what()};
      open->row.declined = declined;
    }
  }
}

class CaseRun {
 public:
  CaseRun(DeviceSession& session, const Case& spec, const NowRunning& now_running,
          std::vector<std::string> left_out)
      : session_(session), spec_(spec), now_running_(now_running), left_out_(std::move(left_out)) {
    if (session.options.pins.contains(spec.id)) pins_ = session.options.pins.at(spec.id);
  }

  std::vector<Row> run() {
    open_rows();
    if (!running().empty()) attempt(running(), [&] { lay_out(); });
    // The baseline goes first, since others may repeat it or be compared with its result.
    PendingRow* first = baseline();
    if (first != nullptr) attempt({first}, [&] { qualify(*first); });
    for (PendingRow* open : running()) {
      if (open != first) attempt({open}, [&] { qualify(*open); });
    }
    RaceConditions conditions;
    if (timed_ && !running().empty()) {
      conditions = race_all();
      find_steps_times();
      check_again();
    }
    retry_doubtful();
    if (timed_) fill_figures(conditions);
    std::vector<Row> rows;
    for (PendingRow& open : rows_) {
      if (!open.row.time_us) open.row.steps.clear();
      rows.push_back(std::move(open.row));
    }
    return rows;
  }

  // Whether a search's winner was right at first, but not after timing.
  [[nodiscard]] bool search_misled() const { return search_misled_; }

 private:
  [[nodiscard]] bool is_left_out(const std::string& kernel) const {
    return std::count(left_out_.begin(), left_out_.end(), kernel) > 0;
  }

  [[nodiscard]] bool has_alone_figure(const PendingRow& open) const {
    if (pipeline_.whole) return timed_;
    if (!open.row.is_ours()) return false;
    // A GEMM may get another tile when it is alone, which needs checking even if nothing is timed.
    return timed_ || (pipeline_.work_of(open.steps).flop > 0 && session_.options.depth != RunDepth::once);
  }

  std::vector<PendingRow*> running() {
    std::vector<PendingRow*> found;
    for (PendingRow& open : rows_) {
      if (open.running()) found.push_back(&open);
    }
    return found;
  }

  PendingRow* baseline() {
    for (PendingRow* open : running()) {
      if (open->row.role == Row::Role::baseline) return open;
    }
    return nullptr;
  }

  void open_rows() {
    const CaseFields fields = describe(spec_);
    for (const auto& contender : session_.options.contenders_of(spec_)) {
      if (is_left_out(contender->kernel)) continue;
      PendingRow& open = rows_.emplace_back(
          PendingRow{{.id = spec_.id, .fields = fields, .kernel = contender->kernel, .role = contender->role},
                     contender});
      open.row.variant_value = contender->variant_value();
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
      rotation_ = plan_rotation(pipeline_.work_of(pipeline_.steps).bytes, session_.gpu.limits.l2_bytes,
                                method_.cache);
    memory_.emplace(plan_layout(pipeline_.tensors, rotation_.copies), session_.arena);
    checker_.emplace(*memory_, session_.gpu.info, session_.timer.stream(), now_running_);
  }

  [[nodiscard]] Effort effort() const {
    if (!timed_) return session_.options.depth == RunDepth::once ? Effort::none : Effort::check;
    return method_.cublaslt_search && !is_left_out(kSearching) ? Effort::search : Effort::time;
  }

  // Asks for an offer for each step in turn. Returns why there is none, if so.
  std::string enter(PendingRow& open, bool dependent_launch) {
    const LaunchOptions options{session_.gpu.limits, dependent_launch};
    const bool may_search = !is_left_out(kSearching);
    const PendingRow* first = baseline();
    LaunchSequence sequence{may_search ? kSearching : open.row.kernel, open.row.is_library()};
    sequence.match = session_.options.match;
    std::istringstream pinned(may_search ? pins_.variants[open.row.kernel] : "");
    for (const std::shared_ptr<const Step>& step : open.steps) {
      now_running_(open.row.kernel);
      GpuTuner tuner(sequence, step, *memory_, *checker_, instruments_, method_.cache);
      OfferRequest request{
          *step, memory_->tensors(), session_.gpu, method_, options, effort(), "", nullptr, tuner,
          spec_, pipeline_};
      std::getline(pinned, request.pinned, '+');
      if (first != nullptr && first != &open && first->steps == open.steps)
        request.baseline = &first->sequences.front().offers[sequence.steps.size()];
      const bool theirs = open.contender->takes_whole(spec_.op) || open.contender->takes(*step);
      const bool foreign = theirs && open.row.role == Row::Role::plugin;
      StepOffer offer = theirs ? open.contender->offer(request) : step->own_offers(options).front();
      if (!offer.refusal.empty() && foreign) throw Declined(offer.refusal);
      if (!offer.refusal.empty()) return offer.refusal;
      if (!theirs)
        offer.notes = {pipeline_.whole ? kOthersAreOurs : open.contender->stand_in_note(step->facts())};
      const auto reserved = open.row.role == Row::Role::own ? session_.arena.idle_workspace() : nullptr;
      sequence.add(step, std::move(offer), foreign, reserved);
    }
    sequence.kernel = open.row.kernel;
    if (open.steps == pipeline_.steps) sequence.whole = pipeline_.whole;
    open.sequences.push_back(std::move(sequence));
    return "";
  }

  void qualify(PendingRow& open) {
    qualify(open, method_.dependent_launch);
    if (!open.running() || !has_alone_figure(open)) return;
    if (method_.dependent_launch) pipeline_.whole ? part_layers(open) : qualify(open, false);
    open.row.variant_alone = open.sequences.back().variant();
  }

  // Behind an ordinary kernel a layer's own kernels still overlap each other, so it is alone in a graph where
  // only the layers are apart. Where they are so anyway, one graph gives both times.
  void part_layers(PendingRow& open) {
    const Replay& chained = open.timings.front().replay;
    if (chained.launches == 1) return;
    Replay alone = session_.timer.record(chained.kernel, chained.rotation, chained.launches, /*apart=*/true);
    if (!alone.was_parted) return;
    open.sequences.push_back(open.sequences.front());
    open.sequences.back().follow_latest_graph();
    open.timings.push_back({std::move(alone)});
  }

  // Checks one more sequence of the row, and records its graph for the race.
  void qualify(PendingRow& open, bool dependent_launch) {
    if (const std::string refusal = enter(open, dependent_launch); !refusal.empty()) {
      open.row.verdict = {Status::skip, refusal};
      return;
    }
    const LaunchSequence& sequence = open.sequences.back();
    open.row.variant = open.sequences.front().variant();
    if (prepares(sequence)) prepare_all(sequence, *memory_, instruments_);
    const Finding finding = checker_->check(sequence);
    if (open.sequences.size() == 1 || !finding.passed()) record(open, sequence, finding);
    if (!open.running()) return;
    if (&open == baseline() && spec_.tolerance && spec_.tolerance->against == Against::cublaslt)
      checker_->keep_as_baseline(sequence);
    if (session_.options.on_passed) session_.options.on_passed(passed_work(sequence));
    if (!timed_) return;
    now_running_(sequence.kernel);
    std::vector<Launch> launches = sequence.rotation(*memory_, rotation_.copies);
    if (open.row.role == Row::Role::plugin) launches = audited(std::move(launches));
    open.timings.push_back({session_.timer.record_for(sequence.kernel, launches, kGraphUs)});
    open.sequences.back().follow_latest_graph();
  }

  [[nodiscard]] PassedWork passed_work(const LaunchSequence& sequence) const {
    PassedWork work{sequence.rotation(*memory_, 1).front()};
    for (const std::string& name : sequence.steps.back()->facts().writes) {
      work.results.emplace_back(memory_->tensors().data(name),
                                round_up(memory_->layout().regions.at(name).bytes(), 16));
    }
    return work;
  }

  void record(PendingRow& open, const LaunchSequence& sequence, const Finding& finding) {
    open.row.verdict = finding.verdict;
    if (&sequence != &open.sequences.front())
      open.row.verdict.reason.insert(0, fmt::format("alone, as {}: ", sequence.variant()));
    std::vector<std::string>& notes = open.row.verdict.notes;
    std::for_each(sequence.offers.rbegin(), sequence.offers.rend(), [&](const StepOffer& offer) {
      std::ranges::copy_if(offer.notes, std::back_inserter(notes),
                           [&](const std::string& note) { return std::ranges::count(notes, note) == 0; });
    });
    notes.insert(notes.end(), memory_->notes().begin(), memory_->notes().end());
    if (session_.options.dump_directory.empty() || !finding.save) return;
    DumpWriter dump(cuda_backend(), spec_.id, sequence.kernel);
    finding.save(dump);
    dump.claim(kRunFailureKey, finding.verdict.reason);
    try {
      if (!dump.is_empty())
        notes.push_back("saved as " + dump.write(session_.options.dump_directory).string());
    } catch (const CannotRun& error) {
      notes.push_back(fmt::format("not saved: {}", error.what()));
    }
  }

  RaceConditions race_all() {
    const ProfilerRange range("timing");
    std::vector<std::vector<Timed*>> contenders;
    for (PendingRow* open : running()) {
      contenders.emplace_back();
      for (Timed& timed : open->timings) contenders.back().push_back(&timed);
    }
    const Work work = pipeline_.work_of(pipeline_.steps);
    return race(contenders, method_, {may_reach_cap(work.flop, work.bytes), pins_.steady}, instruments_);
  }

  void find_steps_times() {
    for (PendingRow* open : running()) {
      if (open->steps.size() < 2) continue;
      attempt({open}, [&] {
        open->row.steps =
            time_steps(open->sequences.back(), open->timings.back(), *memory_, method_.cache, instruments_);
      });
    }
  }

  // The contenders shared their buffers in the race, so each replays its own graph once more, by itself.
  void check_again() {
    now_running_("");
    const bool inputs_were_changed = memory_->repair_inputs().has_value();
    const std::vector<PendingRow*> raced = running();
    for (PendingRow* open : raced) attempt({open}, [&] { check_again(*open); });
    if (!inputs_were_changed || running().size() < raced.size()) return;
    for (PendingRow* open : raced)
      open->row.verdict = {Status::error,
                           "the inputs changed during timing, and no contender changed them again"};
  }

  void check_again(PendingRow& open) {
    for (std::size_t index = 0; index < open.sequences.size() && open.running(); ++index) {
      const LaunchSequence& sequence = open.sequences[index];
      Finding finding = checker_->check_replay(sequence, open.timings[index].replay.launch());
      if (finding.passed()) continue;
      finding.verdict.reason.insert(0, "right at first, but not after timing: ");
      overturn(open, sequence, finding);
    }
  }

  void retry_doubtful() {
    Contenders joined;
    for (const PendingRow& open : rows_) {
      if (!open.steps.empty()) joined.push_back(open.contender);
    }
    checker_.reset();  // and with it, what it expects of the case's own values
    if (running().empty()) return;
    Retrial retrial(spec_, joined, *memory_, session_.gpu.info, instruments_);
    for (PendingRow* open : running()) {
      if (is_in_doubt(open->row, pipeline_, session_.options.depth))
        attempt({open}, [&] { retry(*open, retrial); });
    }
  }

  void retry(PendingRow& open, Retrial& retrial) {
    for (std::size_t index = 0; index < open.sequences.size() && open.running(); ++index) {
      const LaunchSequence& sequence = open.sequences[index];
      const Finding finding =
          retrial.run(*open.contender, sequence, timed_ ? &open.timings[index].replay : nullptr);
      if (!finding.passed()) overturn(open, sequence, finding);
    }
    if (is_weak(open.row.verdict))
      open.row.verdict.notes.emplace_back("it also passed on other values, where the check is not weak");
  }

  void overturn(PendingRow& open, const LaunchSequence& sequence, const Finding& finding) {
    record(open, sequence, finding);
    for (const StepOffer& offer : sequence.offers) {
      if (offer.forget) offer.forget();
      search_misled_ = search_misled_ || offer.forget;
    }
  }

  void fill_figures(const RaceConditions& conditions) {
    const PendingRow* first = baseline();
    const Samples* theirs = first == nullptr ? nullptr : &first->timings.front().samples;
    const bool from_memory = method_.cache == CacheState::cold && !rotation_.cache_resident;
    for (PendingRow* open : running()) {
      Row& row = open->row;
      const Timed& timed = open->timings.front();
      add_figures(row, timed.samples, pipeline_.work_of(open->steps), from_memory, session_.gpu);
      if (theirs != nullptr && open != first) add_speedup(row, timed.samples, *theirs);
      if (has_alone_figure(*open))
        add_alone_figures(row, open->timings.back().samples,
                          first == nullptr || open == first ? nullptr : &first->timings.back().samples);
      if (timed.watts) row.energy_uj = *timed.watts * row.time_us->median;
      row.cache_resident = rotation_.cache_resident;
      row.steady = conditions.steady;
      row.disturbed = conditions.disturbed;
    }
  }

  DeviceSession& session_;
  const Case& spec_;
  const NowRunning& now_running_;
  std::vector<std::string> left_out_;
  const TimingMethod& method_ = session_.options.timing;
  const Instruments instruments_{session_.timer, session_.watch, session_.nvml, now_running_};
  Pipeline pipeline_ = operation_named(spec_.op).pipeline(spec_);
  const bool timed_ = session_.options.depth == RunDepth::timed && !pipeline_.is_empty();
  Pins pins_;
  Rotation rotation_;
  std::optional<CaseMemory> memory_;
  std::optional<Checker> checker_;
  std::vector<PendingRow> rows_;
  bool search_misled_ = false;
};

class CudaRunner : public Runner {
 public:
  CudaRunner(const Gpu& gpu, const RunOptions& options) : session_{gpu, options} {
    session_.arena.claim_places();
  }
  ~CudaRunner() override { cuda_backend().release_memory(); }

  std::vector<Row> run(const Case& spec, const NowRunning& now_running,
                       const std::vector<std::string>& left_out) override {
    const ProfilerRange range(spec.id);
    CaseRun first(session_, spec, now_running, left_out);
    std::vector<Row> rows = first.run();
    if (!first.search_misled()) return rows;
    std::vector<std::string> without_search = left_out;
    without_search.emplace_back(kSearching);
    return CaseRun(session_, spec, now_running, without_search).run();
  }

 private:
  DeviceSession session_;
};

}  // namespace

std::unique_ptr<Runner> make_runner(const Gpu& gpu, const RunOptions& options) {
  use_gpu(gpu);
  return std::make_unique<CudaRunner>(gpu, options);
}

}  // namespace fp8bench
