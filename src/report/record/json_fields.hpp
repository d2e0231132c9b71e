// The JSON keys of a run's record, for documents and workers' messages that hold a part of it.
#pragma once

#include <algorithm>

#include "base/json/fields.hpp"
#include "report/record/roles.hpp"

namespace fp8bench {

void fields(Either<ToolInfo> auto& it, auto& field) {
  field.or_default("version", it.version).or_default("commit", it.commit);
  field.if_set("cuda", it.cuda).if_set("cublaslt", it.cublaslt);
  field.if_set("pytorch", it.pytorch).if_set("triton", it.triton);
}

void fields(Either<Ceilings> auto& it, auto& field) {
  field.or_default("fp8_tflops", it.fp8_tflops).or_default("memory_gbps", it.memory_gbps);
}

void fields(Either<DeviceInfo> auto& it, auto& field) {
  field("name", it.name).if_set("sm", it.sm).if_set("sm_count", it.sm_count);
  field.if_set("uuid", it.uuid).if_set("driver", it.driver);
  field("power_limit_w", it.power_limit_w)("ceilings", it.ceilings).if_set("tensor_cores", it.tensor_cores);
}

void fields(Either<TimingMethod> auto& it, auto& field) {
  field.or_default("cache", it.cache).or_default("mode", it.mode);
  field.or_default("dependent_launch", it.dependent_launch);
  field.or_default("min_samples", it.min_samples).or_default("max_time_s", it.max_time_s);
  // A report without these keys was measured without them.
  field.or_else("cublaslt_search", it.cublaslt_search, false).or_else("steady", it.steady, false);
}

void fields(Either<Shard> auto& it, auto& field) {
  field.or_default("index", it.index).or_default("count", it.count);
  field.require(it.index >= 1 && it.index <= it.count, "must have an index from 1 to its count");
}

void fields(Either<Accuracy> auto& it, auto& field) {
  field("match", it.match).if_set("arithmetic", it.arithmetic);
  field.or_default("checked", it.checked).or_default("mismatches", it.mismatches);
  field.if_set("non_finite", it.non_finite);
  field("kernel_error", it.kernel_error)("quantization_error", it.quantization_error);
  field.if_set("of_whole_layer", it.of_whole_layer);
  field("bound_width", it.bound_width);
  field("flushed_share", it.flushed_share)("saturated_share", it.saturated_share);
  field.if_set("cause", it.cause);
}

void fields(Either<TimeUs> auto& it, auto& field) {
  field("median", it.median);
  field.or_else("low", it.low, it.median)
      .or_else("high", it.high, it.median)
      .or_default("samples", it.samples);
  const auto is_nan = [](double sample) { return std::isnan(sample); };
  field.require(std::none_of(it.samples.begin(), it.samples.end(), is_nan), "has a null in \"samples\"");
}

void fields(Either<StepTime> auto& it, auto& field) { field("name", it.name)("time_us", it.time_us); }

void fields(Either<Row> auto& it, auto& field) {
  field("id", it.id).or_default("case", it.fields)("kernel", it.kernel).or_default("variant", it.variant);
  for (const char* key : {"rows", "active_experts"}) {
    const auto count = field_or<std::int64_t>(it.fields, key, -1);
    field.derived(key, count < 0 ? std::nullopt : std::optional(count));
  }
  field.or_else("role", it.role, role_by_name(it.kernel))
      .or_else("control", it.control, is_control_by_name(it));
  field("status", it.verdict.status).or_default("reason", it.verdict.reason);
  field.if_set("notes", it.verdict.notes)("accuracy", it.verdict.accuracy);
  field.if_set("sampled", it.verdict.sampled);
  if constexpr (!std::is_const_v<std::remove_reference_t<decltype(it)>>) {
    // The earliest reports say so only in a note.
    it.verdict.sampled |= std::ranges::any_of(
        it.verdict.notes, [](const std::string& note) { return note.starts_with("predicted from "); });
  }
  field("time_us", it.time_us)("sm_clock_mhz", it.sm_clock_mhz)("tflops", it.tflops)("gbps", it.gbps);
  field("speedup", it.speedup)("speedup_low", it.speedup_low)("speedup_high", it.speedup_high);
  field.if_set("variant_alone", it.variant_alone)("time_alone_us", it.time_alone_us);
  field("speedup_alone", it.speedup_alone);
  field("speedup_alone_low", it.speedup_alone_low)("speedup_alone_high", it.speedup_alone_high);
  field.if_set("steps", it.steps);
  field("roofline_share", it.roofline_share)("energy_uj", it.energy_uj);
  field.if_set("cache_resident", it.cache_resident).if_set("steady", it.steady);
  field.if_set("disturbed", it.disturbed).if_set("declined", it.declined);
  field.if_set("variant_value", it.variant_value).if_set("winner", it.winner);
}

// All but the header and the rows.
void fields(Either<Report> auto& it, auto& field) {
  field("complete", it.complete).derived("disturbed", it.disturbed() ? std::optional(true) : std::nullopt);
  field.if_set("name", it.name).if_set("started", it.started).or_default("duration_s", it.duration_s);
  field.if_set("labels", it.labels).if_set("command", it.command).if_set("versus", it.versus);
  field.if_set("config_digest", it.config_digest).if_set("content_digests", it.content_digests);
  field.if_set("filters", it.filters)("shard", it.shard);
  field.or_default("tool", it.tool)("device", it.device)("timing", it.timing);
  field.if_set("fell_back", it.fell_back).if_set("notes", it.notes);
}

// The "schema" and "kind" that open every saved file.
FieldWriter begin_file(std::string_view kind);

FieldWriter report_fields(const Report& report);

}  // namespace fp8bench
