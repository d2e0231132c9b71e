#include "commands/bringup/json.hpp"

#include <fmt/format.h>

#include "commands/bringup/load.hpp"
#include "commands/bringup/rating.hpp"
#include "commands/bringup/speed.hpp"
#include "report/record/json_fields.hpp"

namespace fp8bench::bringup {

void fields(Either<Check> auto& it, auto& field) {
  field("name", it.name)("status", it.status)("detail", it.detail);
}

void fields(Either<Inventory> auto& it, auto& field) {
  field("index", it.index)("name", it.name)("uuid", it.uuid)("serial", it.serial);
  field("pci_address", it.pci_address)("sm", it.sm)("sm_count", it.sm_count)("memory_bytes", it.memory_bytes);
  field("driver", it.driver)("power_limit_w", it.power_limit_w)("ecc", it.ecc)("mig", it.mig);
  field("default_power_limit_w", it.default_power_limit_w)("max_sm_clock_mhz", it.max_sm_clock_mhz);
  field("peak_memory_gbps", it.peak_memory_gbps);
}

void fields(Either<Counters> auto& it, auto& field) {
  field("corrected_ecc_errors", it.corrected_ecc_errors);
  field("uncorrectable_ecc_errors", it.uncorrectable_ecc_errors);
  field("row_remap_pending", it.row_remap_pending)("row_remap_failed", it.row_remap_failed);
  field("lifetime_corrected_ecc_errors", it.lifetime_corrected_ecc_errors);
  field("lifetime_uncorrectable_ecc_errors", it.lifetime_uncorrectable_ecc_errors);
  field("sram_threshold_exceeded", it.sram_threshold_exceeded);
  field("corrected_remapped_rows", it.corrected_remapped_rows);
  field("uncorrectable_remapped_rows", it.uncorrectable_remapped_rows);
  field("channel_repair_pending", it.channel_repair_pending)("tpc_repair_pending", it.tpc_repair_pending);
  field("recovery_action", it.recovery_action);
}

void fields(Either<KnownAnswer> auto& it, auto& field) {
  field("name", it.name)("status", it.status)("checked", it.checked)("reason", it.reason);
}

void fields(Either<Mismatch> auto& it, auto& field) {
  field("seed", it.seed)("row", it.row)("column", it.column);
  field("expected_bits", it.expected_bits)("found_bits", it.found_bits)("sm", it.sm);
}

void fields(Either<FaultySm> auto& it, auto& field) {
  field("sm", it.sm)("wrong_tiles", it.wrong_tiles)("computed_tiles", it.computed_tiles);
}

void fields(Either<FaultyPlace> auto& it, auto& field) {
  field("wrong_tiles", it.wrong_tiles)("sms", it.sms)("first", it.first);
}

void fields(Either<Corruption> auto& it, auto& field) {
  field("passes", it.passes)("compared", it.compared)("mismatches", it.mismatches);
  field("sms_covered", it.sms_covered)("idle_sms", it.idle_sms)("least_sms_per_tile", it.least_sms_per_tile);
  field("faulty_sms", it.faulty_sms)("faulty_place_count", it.faulty_place_count);
  field("faulty_places", it.faulty_places)("untraced_tiles", it.untraced_tiles)("example", it.example);
}

void fields(Either<MemoryFault> auto& it, auto& field) {
  field("first_byte", it.first_byte)("last_byte", it.last_byte)("wrong_words", it.wrong_words)("bits",
                                                                                               it.bits);
}

void fields(Either<MemoryTest> auto& it, auto& field) {
  field("sweeps", it.sweeps)("operand_moves", it.operand_moves)("wrong_words", it.wrong_words);
  field("fault_count", it.fault_count)("faults", it.faults);
}

void fields(Either<LoadResult> auto& it, auto& field) {
  field("name", it.name)("first_pass", it.first_pass).if_set("reason", it.reason)("passes", it.passes);
  field("mismatches", it.mismatches)("sm_clock_mhz", it.sm_clock_mhz)("faulty_sm", it.faulty_sm);
}

void fields(Either<Links> auto& it, auto& field) {
  field("pcie_generation", it.pcie_generation)("pcie_width", it.pcie_width);
  field("max_pcie_generation", it.max_pcie_generation)("max_pcie_width", it.max_pcie_width);
  field("pcie_replays", it.pcie_replays)("nvlinks", it.nvlinks).if_set("lost_nvlinks", it.lost_nvlinks);
  field("fabric", it.fabric)("xids", it.xids)("to_host_gbps", it.to_host_gbps);
  field("from_host_gbps", it.from_host_gbps)("to_peer_gbps", it.to_peer_gbps);
  field.if_set("wrong_copies", it.wrong_copies);
}

void fields(Either<Series> auto& it, auto& field) {
  field("time_s", it.time_s)("tflops", it.tflops)("sm_clock_mhz", it.sm_clock_mhz);
  field("power_w", it.power_w)("temperature_c", it.temperature_c);
  for (const auto list : kSeriesLists)
    field.require((it.*list).size() == it.time_s.size(), "must have lists of one length");
}

// The long members come last, since the reader copies an object's members whenever it makes room for more.
void fields(Either<GpuRecord> auto& it, auto& field) {
  field.derived("verdict", grade_of(it.checks)).derived("reasons", reasons_of(it.checks));
  field.derived("tflops", sustained(it.series.tflops)).derived("share_of_unchecked", share_of_unchecked(it));
  field.derived("share_of_peak_tflops", share_of_peak_tflops(it));
  field.derived("share_of_peak_gbps", share_of_peak_gbps(it));
  field("inventory", it.inventory)("shared", it.shared)("disturbed", it.disturbed);
  field("worker_pid", it.worker_pid);
  field("stage", it.stage)("ending", it.ending)("ending_detail", it.ending_detail)("method", it.method);
  field("memory_gbps", it.memory_gbps)("unchecked_tflops", it.unchecked_tflops)("slowdowns", it.slowdowns);
  field.if_set("hardware_slowdown_readings", it.hardware_slowdown_readings);
  field.if_set("software_thermal_readings", it.software_thermal_readings);
  field("counters_before", it.counters_before)("counters_after", it.counters_after);
  field("memory_tested_bytes", it.memory_tested_bytes)("memory", it.memory).or_default("loads", it.loads);
  field("links", it.links);
  field("corruption", it.corruption)("checks", it.checks)("known_answers", it.known_answers);
  field("series", it.series);
}

void fields(Either<NodeReport> auto& it, auto& field) {
  field.derived("verdict", grade_of(it)).derived("reasons", reasons_of(it.checks));
  field.derived("injected", it.injection.any()).or_default("not_tested", it.not_tested);
  field("complete", it.complete)("node", it.node)("started", it.started)("duration_s", it.duration_s);
  field("tool", it.tool)("injected_sm", it.injection.sm)("expected_gpus", it.expected_gpus);
  field("injected_memory_offset", it.injection.memory_offset).if_set("expected_model", it.expected_model);
  field("seed", it.seed)("memory_share", it.memory_share).if_set("peer_copy_failure", it.peer_copy_failure);
  field("usable_gpus", it.usable_gpus)("unusable_gpus", it.unusable_gpus)("why_no_gpu", it.why_no_gpu);
  field.if_set("mixed", it.mixed)("checks", it.checks)("gpus", it.gpus);
}

void fields(Either<SpeedGroup> auto& it, auto& field) {
  field("name", it.name)("power_limit_w", it.power_limit_w)("method", it.method)("gpus", it.gpus);
  field("tflops", it.tflops)("memory_gbps", it.memory_gbps);
  field.require(it.tflops > 0 && it.memory_gbps > 0, "must have speeds above 0");
}

void fields(Either<FleetGpu> auto& it, auto& field) {
  field("node", it.node)("index", it.index)("verdict", it.verdict)("rank", it.rank)("outlier", it.outlier);
  field("tflops", it.tflops)("tflops_share", it.tflops_share);
  field("memory_gbps", it.memory_gbps)("memory_share", it.memory_share)("reasons", it.reasons);
  field("name", it.name)("power_limit_w", it.power_limit_w)("method", it.method);
  field("uuid", it.uuid)("file", it.file).if_set("started", it.started);
  field("serial", it.card.serial).if_set("pci_address", it.card.pci_address);
}

void fields(Either<FleetNode> auto& it, auto& field) {
  field("node", it.node)("verdict", it.verdict)("reasons", it.reasons)("file", it.file)
      .if_set("started", it.started);
}

void fields(Either<Fleet> auto& it, auto& field) {
  field.derived("verdict", grade_of(it)).or_default("mixed", it.mixed)("reports", it.reports);
  field("injected_reports", it.injected_reports)("superseded_gpus", it.superseded_gpus);
  field("nodes", it.nodes)("missing_nodes", it.missing_nodes)("troubled_nodes", it.troubled_nodes);
  field("groups", it.groups).or_default("replaced_gpus", it.replaced_gpus)("gpus", it.gpus);
}

namespace {

std::string file_text(std::string_view kind, const auto& record, int levels) {
  FieldWriter field = begin_file(kind);
  fields(record, field);
  return json_text(field.json, levels);
}

}  // namespace

std::string to_json(const NodeReport& report) { return file_text(kNodeKind, report, 3); }

std::string to_json(const GpuRecord& gpu) { return json_text(json_of(gpu)); }

std::string to_json(const Fleet& fleet) { return file_text(kFleetKind, fleet, 2); }

std::string to_json(const Baseline& baseline) {
  return json_text(begin_file(kBaselineKind)("groups", baseline).json, 3);
}

NodeReport node_from_json(std::string_view text, const std::string& source) {
  return from_json_text<NodeReport>(text, source);
}

GpuRecord gpu_from_json(std::string_view text) { return from_json_text<GpuRecord>(text); }

Fleet fleet_from_json(std::string_view text, const std::string& source) {
  return from_json_text<Fleet>(text, source);
}

Baseline baseline_from(const SavedReport& saved) {
  Baseline baseline;
  if (saved.kind == kNodeKind) {
    baseline = survey_fleet({digest_of(saved, /*mixed=*/true)}, {.mixed = true}).groups;
  } else if (saved.kind == kFleetKind || saved.kind == kBaselineKind) {
    naming(saved.path, [&] { FieldReader(parse_json(saved.text), "report")("groups", baseline); });
  } else {
    throw InputError(
        fmt::format("{}: a report of kind \"{:.40}\" is no baseline for a bring-up; `fp8bench fleet "
                    "--write-baseline` makes one",
                    saved.path, saved.kind));
  }
  if (baseline.empty())
    throw InputError(saved.path + ": it has the speeds of no healthy GPU, so it is no baseline");
  return baseline;
}

}  // namespace fp8bench::bringup
