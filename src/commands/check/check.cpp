#include "commands/check/check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"
#include "commands/check/near_misses.hpp"
#include "commands/check/staging.hpp"
#include "config/describe.hpp"
#include "formats/dump/writer.hpp"
#include "numerics/judge/rules.hpp"
#include "ops/operation.hpp"
#include "report/record/roles.hpp"

namespace fp8bench {
namespace {

// Tables leave the arithmetic out, and it is what a check is asked for.
std::string what_matched(const Accuracy& accuracy) {
  const std::string lead = fmt::format("all {} elements", accuracy.checked);
  if (accuracy.match == Match::exact)
    return fmt::format("{} have the bits of `{}`", lead, accuracy.arithmetic);
  if (!accuracy.bound_width) return fmt::format("{} are within rounding of `{}`", lead, accuracy.arithmetic);
  return fmt::format("{} are within the `{}`, which would reject a gain of over {:.2g}%", lead,
                     accuracy.arithmetic, 100 * *accuracy.bound_width);
}

// Unlike a run, a file cannot be tried again on other values.
void refuse_if_weak(Verdict& verdict, const Reading& reading) {
  if (!is_weak(verdict)) return;
  verdict.status = Status::error;
  verdict.reason =
      reading.advice_if_weak.empty()
          ? "undecided: no known arithmetic matches, and the bound that holds would also accept a 2% gain. "
            "Claim "
            "--accumulate precise or --match rounding, or check with zero-mean data or a shorter K"
          : "undecided: the bound that holds would also accept a 2% gain. " + reading.advice_if_weak;
}

// A tensor that nothing used may be an input that a right kernel applied, or a result that a wrong one
// spoilt. So beside it neither a pass nor a failure can be trusted.
void refuse_for_unused(Verdict& verdict, const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 8;
  if (names.empty()) return;
  std::vector<std::string> named(
      names.begin(), names.begin() + static_cast<std::ptrdiff_t>(std::min(names.size(), kMostNamed)));
  const std::string flag = names.size() > kMostNamed ? "NAME,..." : shortened(joined(named, ","), 200);
  for (std::string& name : named) name = quoted_text(name);
  if (names.size() > kMostNamed) named.push_back(fmt::format("{} more", names.size() - kMostNamed));
  verdict.reason = fmt::format(
      "undecided: nothing used the tensor{} {}. Rename what belongs to the operation, and leave the rest out "
      "with --ignore {}. The other tensors give {}",
      names.size() > 1 ? "s" : "", joined_with(named, "and"), flag,
      verdict.status == Status::pass ? "a pass" : "no pass: " + verdict.reason);
  verdict.status = Status::error;
}

void refuse_if_unjudged(Verdict& verdict) {
  if (verdict.status != Status::pass) return;
  const Accuracy& accuracy = *verdict.accuracy;
  if (accuracy.checked == 0)
    return leave_undecided(verdict, "undecided: every element is padding, so none was judged");
  if (accuracy.non_finite >= accuracy.checked)
    leave_undecided(verdict,
                    "undecided: the inputs make every element NaN or infinite, so no value was compared");
}

// The lower, the better the reading explains the result.
std::pair<int, Match> rank(const Verdict& verdict) {
  if (verdict.status != Status::pass) return {verdict.status == Status::error ? 1 : 2, Match::none};
  return {0, verdict.accuracy->match.value_or(Match::none)};
}

// Each step in turn, until one does not pass.
Verdict judge_steps(const Steps& steps, const Tensors& tensors, const Claim& claim, Staging& staging) {
  if (steps.empty()) return {.notes = {"the result is empty"}, .accuracy = Accuracy{.match = Match::exact}};
  std::vector<std::string> notes;
  for (auto step = steps.begin(); step + 1 != steps.end(); ++step) {
    Verdict verdict = staging.judge(**step, tensors, claim);
    const std::string kernel = (*step)->facts().kernel;
    if (verdict.status != Status::pass) {
      verdict.reason.insert(0, "in the " + kernel + ": ");
      return verdict;
    }
    notes.push_back(fmt::format("the {} is {} ({})", kernel, name_of(*verdict.accuracy->match),
                                verdict.accuracy->arithmetic));
  }
  Verdict verdict = staging.judge(*steps.back(), tensors, claim);
  verdict.notes.insert(verdict.notes.end(), notes.begin(), notes.end());
  return verdict;
}

// Shapes cannot tell a square tensor's order, so a failure names the other one if that explains it.
void name_other_order(Verdict& verdict, const Reading& reading, const Claim& claim, Staging& staging) {
  for (const OtherOrder& other : reading.other_orders) {
    const bool explains =
        other.explains ? other.explains()
                       : judge_steps(reading.steps, other.tensors, claim, staging).status == Status::pass;
    if (!explains) continue;
    for (const auto& [name, tensor] : other.tensors.bound) {
      const ScaleLayout layout = tensor.operand.scale_layout;
      if (layout == reading.tensors.bound.at(name).operand.scale_layout) continue;
      if (verdict.accuracy->cause.empty()) verdict.accuracy->cause = "scale_layout";
      verdict.reason += fmt::format(
          "; the result is right if {0} is {1}. If that is how it was saved, claim --scale-layout {1}", name,
          name_of(layout));
      return;
    }
    const auto has = [&](const char* name) { return std::ranges::count(other.transposed, name) > 0; };
    if (verdict.accuracy->cause.empty())
      verdict.accuracy->cause = has("w")       ? "w_transposed"
                                : has("input") ? "input_transposed"
                                               : "scales_transposed";
    const std::string names = other.transposed.empty() ? "none" : joined(other.transposed, ",");
    verdict.reason +=
        fmt::format("; the result is right with --transposed {}, if that is how it was saved", names);
    return;
  }
}

std::string expected_tensors() {
  std::vector<std::string> lists;
  for (const auto& [op, tensors] : tensors_of_dumps()) lists.push_back(fmt::format("{} has {}", op, tensors));
  return joined(lists, "; ");
}

}  // namespace

FileCheck::FileCheck(const SafetensorsFile& file, const Metadata& flags, Backend& home)
    : file_(file), home_(home), flags_(flags) {
  const StatedClaim stated = read_claim(flags, file.metadata());
  claim_ = stated.claim;
  DumpReader dump(file, home, claim_.ignored);
  naming(file.label(), [&] {
    std::vector<const Operation*> order = operations();
    std::stable_partition(order.begin(), order.end(), [&](const Operation* operation) {
      return claim_.op ? operation->name == claim_.op : operation->recognizes(dump);
    });
    for (const Operation* operation : order) {
      if (!readings_.empty()) break;
      dump.expect(fmt::format("{} has {}; `fp8bench check --help` lists every operation's", operation->name,
                              operation->dump_tensors));
      readings_ = operation->read(dump, claim_);
    }
    if (readings_.empty()) throw InputError("the tensors to check are missing: " + expected_tensors());
    if (const std::string& found = readings_.front().spec.op; flags.contains("op") && found != claim_.op)
      throw InputError(fmt::format("--op is {}, but these are the tensors of {}", *claim_.op, found));
    for (const auto& [key, error] : stated.errors) {
      // Producers have their own names for their operations.
      if (applies(*key) && key->name != "op") throw InputError(error);
    }
    refuse_near_misses();
    if (claim_.required == Match::none && !claim_.tolerance)
      throw InputError("with --match none nothing would judge the result: add --tolerance");
    if (claim_.input_tolerance >= 1) throw InputError("--input-tolerance is a fraction, and must be under 1");
    if (claim_.tolerance) claim_.tolerance->against = claim_.against.value_or(readings_.front().against);
  });
  std::ranges::copy_if(claim_.ignored, std::back_inserter(ignored_),
                       [&](const std::string& name) { return file.find(name) != nullptr; });
  unused_ = dump.unused();
  if (file.metadata().contains(kRunFailureKey) && !claim_.ignored.contains(kRunFailureKey))
    run_failure_ = file.metadata().at(kRunFailureKey);
  for (const std::string& name : claim_.transposed.value_or(std::set<std::string>{})) {
    if (!dump.has(name)) claimed_but_absent_.push_back(name);
  }
}

bool FileCheck::is_large() const {
  constexpr double kManyFlop = 0x1p29;
  constexpr int64_t kManyElements = int64_t{1} << 24;
  const Reading& reading = readings_.front();
  if (reading.steps.empty()) return false;
  const double flop = reading.steps.back()->facts().flop;
  return flop > 0 ? flop > kManyFlop : reading.spec.m * reading.spec.k > kManyElements;
}

Row FileCheck::judge(Backend& backend) const {
  Staging staging(backend, home_);
  Row best;
  const Reading* taken = &readings_.front();
  for (const Reading& reading : readings_) {
    Verdict verdict = judge_steps(reading.steps, reading.tensors, claim_, staging);
    refuse_if_weak(verdict, reading);
    if (!reading.steps.empty()) refuse_if_unjudged(verdict);
    if (verdict.status == Status::pass && !reading.leaves_out.empty())
      refuse_for_unused(verdict, {reading.leaves_out});
    if (&reading != &readings_.front() && rank(verdict) >= rank(best.verdict)) continue;
    taken = &reading;
    best = row_for(reading);
    best.verdict = std::move(verdict);
    if (rank(best.verdict).second == Match::exact) break;
  }
  if (best.verdict.status == Status::fail) name_other_order(best.verdict, *taken, claim_, staging);
  refuse_for_unused(best.verdict, unused_);
  if (!run_failure_.empty()) {
    leave_undecided(best.verdict, fmt::format("undecided: its tensors are right, but the run that saved it "
                                              "failed it for what a dump cannot show: {}. "
                                              "--ignore {} judges the tensors alone",
                                              shortened(run_failure_, 400), kRunFailureKey));
  }
  std::vector<std::string>& notes = best.verdict.notes;
  notes.insert(notes.end(), taken->notes.begin(), taken->notes.end());
  if (best.verdict.status == Status::pass && best.verdict.accuracy->checked > 0 &&
      best.verdict.accuracy->match != Match::none) {
    notes.insert(notes.begin(), what_matched(*best.verdict.accuracy));
  }
  for (std::string& note : notes_on_what_is_unused()) notes.push_back(std::move(note));
  return best;
}

Row FileCheck::row_for(const Reading& reading) const {
  const auto stated = [&](std::string_view key, const std::string& otherwise) {
    const auto entry = file_.metadata().find(key);
    return entry == file_.metadata().end() || entry->second.empty() ? otherwise : entry->second;
  };
  return {.id = stated(kCaseKey, case_id(reading.spec)),
          .fields = known_fields(reading),
          .kernel = stated(kKernelKey, "external"),
          .variant = stated(kProducerKey, ""),
          .role = role_by_name(stated(kKernelKey, "external"))};
}

// A case's other keys have defaults, which would here state what nobody knows.
CaseFields FileCheck::known_fields(const Reading& reading) const {
  std::set<std::string> known = reading.evident_keys;
  known.insert({"op", "m", "n", "k", "shape", "dtype", "format", "weight_format", "granularity",
                "weight_granularity", "group_size", "bias"});
  CaseFields fields = describe(reading.spec);
  std::erase_if(fields, [&](const auto& field) {
    const auto is_claimed_so = [&](const config::Key* key) {
      return key->name == field.first && key->claim->text(claim_) == value_text(field.second);
    };
    return !known.contains(field.first) && std::ranges::none_of(claim_keys(), is_claimed_so);
  });
  return fields;
}

bool FileCheck::applies(const config::Key& key) const {
  const Reading& reading = readings_.front();
  return key.is_claim_of(operation_named(reading.spec.op)) ||
         std::ranges::any_of(reading.steps, [&](const auto& step) {
           return key.is_claim_of(operation_named(step->facts().op));
         });
}

void FileCheck::refuse_near_misses() const {
  const Metadata& metadata = file_.metadata();
  for (const auto& [name, value] : metadata) {
    if (claim_.ignored.contains(name) || std::ranges::count(claim_keys(), name, &config::Key::name) > 0)
      continue;
    if (name == kCaseKey || name == kKernelKey || name == kPoisonedKey || name == kProducerKey) continue;
    for (const config::Key* key : claim_keys()) {
      if (flags_.contains(key->name) || metadata.contains(key->name)) continue;
      const bool is_of_every_case = key->is_in_configs() && !key->of_some_ops;
      const bool is_near = applies(*key) ? is_misspelling(name, *key) || is_paraphrase(name, value, *key)
                                         : is_of_every_case && is_misspelling(name, *key);
      if (!is_near) continue;
      throw InputError(
          fmt::format("the metadata's key {} is no claim; did you mean '{}'? If not, name it in --ignore",
                      quoted_text(name), key->name));
    }
  }
}

std::vector<std::string> FileCheck::notes_on_what_is_unused() const {
  std::vector<std::string> notes;
  for (const config::Key* key : claim_keys()) {
    if (flags_.contains(key->name) && !applies(*key)) {
      notes.push_back(fmt::format("{} was not checked: it applies to {}, and this is {}", key->flag(),
                                  key->claimed_of(), readings_.front().spec.op));
    }
  }
  for (const std::string& name : claimed_but_absent_)
    notes.push_back(fmt::format("--transposed {} was not used: there is no such tensor", name));
  if (!ignored_.empty()) notes.push_back("left out by --ignore: " + joined(ignored_));
  return notes;
}

}  // namespace fp8bench
