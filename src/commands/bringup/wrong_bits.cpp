#include "commands/bringup/wrong_bits.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace fp8bench::bringup {
namespace {

using enum CheckStatus;

constexpr std::size_t kSmsNamed = 8;

Check check_known_answers(const GpuRecord& gpu) {
  Check check{"known_answers", gpu.known_answers.empty() ? skip : pass};
  std::int64_t checked = 0;
  for (const KnownAnswer& answer : gpu.known_answers) {
    checked += answer.checked;
    const CheckStatus status = answer.status == Status::pass   ? pass
                               : answer.status == Status::skip ? undecided
                                                               : fail;
    if (status <= check.status) continue;
    check.status = status;
    check.detail = fmt::format("{} ({}): {}", status == fail ? "wrong known answer" : "untested known answer",
                               answer.name, answer.reason);
  }
  if (check.status <= pass) {
    check.detail = fmt::format("{} tests of {} values in all", gpu.known_answers.size(), checked);
  }
  return check;
}

std::string describe(const Mismatch& wrong) {
  return fmt::format("row {}, column {}, input set {}: 0x{:08X} for 0x{:08X}{}", wrong.row, wrong.column,
                     wrong.seed, wrong.found_bits, wrong.expected_bits,
                     wrong.sm ? fmt::format(", computed on SM {}", *wrong.sm) : "");
}

std::vector<std::string> describe_culprits(const Corruption& found) {
  std::vector<std::string> culprits;
  for (const FaultySm& sm : found.faulty_sms) {
    if (culprits.size() == kSmsNamed) {
      culprits.push_back(fmt::format("so are {} more SMs", found.faulty_sms.size() - kSmsNamed));
      break;
    }
    culprits.push_back(fmt::format("SM {} is faulty ({} of its {} tiles were wrong)", sm.sm, sm.wrong_tiles,
                                   sm.computed_tiles));
  }
  if (!found.faulty_places.empty()) {
    culprits.push_back(fmt::format("memory is faulty (errors stay in {} of the output's tiles on any SM; {})",
                                   found.faulty_place_count, describe(found.faulty_places.front().first)));
  }
  if (found.untraced_tiles > 0) {
    const bool alone = culprits.empty() && found.example;
    culprits.push_back(fmt::format("wrong tiles that follow neither an SM nor an address: {}{}",
                                   found.untraced_tiles, alone ? " (" + describe(*found.example) + ")" : ""));
  }
  return culprits;
}

Check check_corruption(const Corruption& found) {
  std::vector<std::string> parts = describe_culprits(found);
  const bool clean = parts.empty() && found.mismatches == 0;
  parts.push_back(
      fmt::format("{} of {} values were wrong in {} passes", found.mismatches, found.compared, found.passes));
  return {"corruption", clean ? pass : fail, (clean ? "" : "in the burn, ") + joined(parts, "; ")};
}

Check check_coverage(const GpuRecord& gpu) {
  const Corruption& found = *gpu.corruption;
  const std::string covered =
      fmt::format("{} of {} SMs took part", found.sms_covered, gpu.inventory.sm_count);
  if (found.sms_covered < gpu.inventory.sm_count) {
    return {"coverage", fail, fmt::format("only {}; idle: {}", covered, fmt::join(found.idle_sms, ", "))};
  }
  if (found.least_sms_per_tile < 2) {
    return {"coverage", warn, "some tile never left its SM, so an SM's fault could pass for one of memory"};
  }
  return {"coverage", pass,
          fmt::format("{}, and each tile met {} or more", covered, found.least_sms_per_tile)};
}

Check check_memory(const MemoryTest& found, std::int64_t bytes) {
  if (found.wrong_words == 0) {
    return {"memory", pass,
            fmt::format("{:.1f} GB held their values in {} sweeps", static_cast<double>(bytes) / 1e9,
                        found.sweeps)};
  }
  std::vector<std::string> places;
  for (const MemoryFault& fault : found.faults) {
    places.push_back(fmt::format("bytes {} to {} (bits 0x{:08X} of a word, {})", fault.first_byte,
                                 fault.last_byte, fault.bits, counted(fault.wrong_words, "time")));
  }
  if (found.fault_count > std::ssize(found.faults))
    places.push_back(fmt::format("{} more places", found.fault_count - std::ssize(found.faults)));
  return {"memory", fail, fmt::format("memory is faulty at {} of the {} tested", joined(places), bytes)};
}

// A program that holds memory and runs nothing is not noticed in any other way.
Check check_memory_coverage(const GpuRecord& gpu, std::int64_t bytes, double wanted_share) {
  const double share = static_cast<double>(bytes) / static_cast<double>(gpu.inventory.memory_bytes);
  const std::string detail = fmt::format("{:.0f}% of the card's memory was tested", 100 * share);
  constexpr double kLeastOfWanted = 0.6, kRoundingShare = 0.01;
  if (gpu.shared || share + kRoundingShare >= kLeastOfWanted * wanted_share)
    return {"memory_coverage", pass, detail};
  return {"memory_coverage", warn, "only " + detail + ", since the rest was not free"};
}

bool is_wrong(const LoadResult& load) { return load.first_pass == Status::fail || load.mismatches > 0; }

std::string describe(const LoadResult& load) {
  if (!is_wrong(load)) return fmt::format("the load `{}` could not run: {}", load.name, load.reason);
  if (load.mismatches == 0) return fmt::format("the load `{}` was wrong: {}", load.name, load.reason);
  return fmt::format(
      "under the load `{}`, {} ({} wrong in {} passes)", load.name,
      load.faulty_sm ? fmt::format("SM {} is faulty", *load.faulty_sm) : "errors were traced to no one SM",
      counted(load.mismatches, "word"), load.passes);
}

Check check_other_loads(const std::vector<LoadResult>& loads) {
  std::vector<std::string> names, findings;
  for (const LoadResult& load : loads) {
    names.push_back(load.name);
    if (is_wrong(load) || load.first_pass != Status::pass) findings.push_back(describe(load));
  }
  if (findings.empty())
    return {"other_loads", pass, "every bit was right under these loads: " + joined(names)};
  return {"other_loads", std::ranges::any_of(loads, is_wrong) ? fail : undecided, joined(findings, "; ")};
}

// Without these two, a check that had gone blind would give an injected run a PASS.
Check check_injected_sm(const Corruption& found, int injected_sm) {
  const bool named = std::ranges::count(found.faulty_sms, injected_sm, &FaultySm::sm) > 0;
  return {"injection", named ? pass : fail,
          fmt::format("the fault injected into SM {} was {}traced to it", injected_sm, named ? "" : "not ")};
}

Check check_injected_bit(const MemoryTest& found, std::int64_t offset) {
  const bool named = std::ranges::any_of(found.faults, [&](const MemoryFault& fault) {
    return fault.first_byte <= offset && offset <= fault.last_byte;
  });
  return {"injection", named ? pass : fail,
          fmt::format("the bit that was flipped in byte {} was {}found", offset, named ? "" : "not ")};
}

}  // namespace

std::vector<Check> check_values(const GpuRecord& gpu, const NodeReport& report) {
  const Injection& injection = report.injection;
  std::vector<Check> checks{check_known_answers(gpu)};
  if (gpu.corruption) {
    checks.insert(checks.end(), {check_corruption(*gpu.corruption), check_coverage(gpu)});
    if (injection.sm) checks.push_back(check_injected_sm(*gpu.corruption, *injection.sm));
  }
  if (!gpu.loads.empty()) checks.push_back(check_other_loads(gpu.loads));
  if (gpu.memory_tested_bytes)
    checks.push_back(check_memory_coverage(gpu, *gpu.memory_tested_bytes, report.memory_share.value_or(0)));
  if (gpu.memory) {
    checks.push_back(check_memory(*gpu.memory, gpu.memory_tested_bytes.value_or(0)));
    if (injection.memory_offset) checks.push_back(check_injected_bit(*gpu.memory, *injection.memory_offset));
  }
  return checks;
}

bool gave_wrong_bits(const GpuRecord& gpu) {
  return (gpu.corruption && check_corruption(*gpu.corruption).status == fail) ||
         std::ranges::count(gpu.known_answers, Status::fail, &KnownAnswer::status) > 0 ||
         std::ranges::any_of(gpu.loads, is_wrong) || (gpu.memory && gpu.memory->wrong_words > 0) ||
         (gpu.links && !gpu.links->wrong_copies.empty());
}

}  // namespace fp8bench::bringup
