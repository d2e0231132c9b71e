// The writing half of json.hpp.
#include <cmath>

#include "core/names.hpp"
#include "record/json.hpp"

namespace fp8bench {
namespace {

// A figure that does not apply is left out.
void figure(JsonWriter& json, std::string_view name, std::optional<double> value) {
  if (value && std::isfinite(*value)) json.member(name, *value);
}

void text_if_any(JsonWriter& json, std::string_view name, const std::string& text) {
  if (!text.empty()) json.member(name, text);
}

void write_json(JsonWriter& json, const Accuracy& accuracy) {
  json.begin_object();
  if (accuracy.match) json.member("match", name_of(*accuracy.match));
  text_if_any(json, "arithmetic", accuracy.arithmetic);
  json.member("checked", accuracy.checked).member("mismatches", accuracy.mismatches);
  if (accuracy.non_finite != 0) json.member("non_finite", accuracy.non_finite);
  figure(json, "kernel_error", accuracy.kernel_error);
  figure(json, "quantization_error", accuracy.quantization_error);
  figure(json, "bound_width", accuracy.bound_width);
  figure(json, "flushed_share", accuracy.flushed_share);
  figure(json, "saturated_share", accuracy.saturated_share);
  json.end();
}

void write_json(JsonWriter& json, const TimeUs& time) {
  json.begin_object().member("median", time.median).member("low", time.low).member("high", time.high);
  json.member("samples", time.samples).end();
}

void write_json(JsonWriter& json, const Row& row) {
  json.begin_object().member("id", row.id);
  write_json(json.key("case"), row.fields);
  json.member("kernel", row.kernel).member("variant", row.variant);
  json.member("status", name_of(row.verdict.status)).member("reason", row.verdict.reason);
  if (!row.verdict.notes.empty()) json.member("notes", row.verdict.notes);
  if (row.verdict.accuracy) write_json(json.key("accuracy"), *row.verdict.accuracy);
  if (row.time_us) write_json(json.key("time_us"), *row.time_us);
  figure(json, "sm_clock_mhz", row.sm_clock_mhz);
  figure(json, "tflops", row.tflops);
  figure(json, "gbps", row.gbps);
  figure(json, "speedup", row.speedup);
  figure(json, "speedup_low", row.speedup_low);
  figure(json, "speedup_high", row.speedup_high);
  text_if_any(json, "variant_alone", row.variant_alone);
  if (row.time_alone_us) write_json(json.key("time_alone_us"), *row.time_alone_us);
  figure(json, "speedup_alone", row.speedup_alone);
  figure(json, "speedup_alone_low", row.speedup_alone_low);
  figure(json, "speedup_alone_high", row.speedup_alone_high);
  figure(json, "roofline_share", row.roofline_share);
  figure(json, "energy_uj", row.energy_uj);
  if (row.cache_resident) json.member("cache_resident", true);
  if (row.steady) json.member("steady", true);
  if (row.disturbed) json.member("disturbed", true);
  json.end();
}

void write_json(JsonWriter& json, const TimingMethod& timing) {
  json.begin_object().member("cache", name_of(timing.cache)).member("mode", name_of(timing.mode));
  json.member("dependent_launch", timing.dependent_launch).member("min_samples", timing.min_samples);
  json.member("max_time_s", timing.max_time_s).member("cublaslt_search", timing.cublaslt_search);
  json.member("steady", timing.steady).end();
}

}  // namespace

void write_json(JsonWriter& json, const CaseFields& fields) {
  json.begin_object();
  for (const auto& field : fields) {
    std::visit([&](const auto& value) { json.member(field.first, value); }, field.second);
  }
  json.end();
}

void write_json(JsonWriter& json, const ToolInfo& tool) {
  json.begin_object().member("version", tool.version).member("commit", tool.commit);
  text_if_any(json, "cuda", tool.cuda);
  text_if_any(json, "cublaslt", tool.cublaslt);
  json.end();
}

void write_json(JsonWriter& json, const DeviceInfo& device) {
  json.begin_object().member("name", device.name);
  if (device.sm != 0) json.member("sm", device.sm);
  if (device.sm_count != 0) json.member("sm_count", device.sm_count);
  text_if_any(json, "uuid", device.uuid);
  text_if_any(json, "driver", device.driver);
  figure(json, "power_limit_w", device.power_limit_w);
  if (device.ceilings) {
    json.key("ceilings").begin_object();
    figure(json, "fp8_tflops", device.ceilings->fp8_tflops);
    figure(json, "memory_gbps", device.ceilings->memory_gbps);
    json.end();
  }
  json.end();
}

void write_report_members(JsonWriter& json, const Report& report) {
  json.member("schema", kReportSchema).member("kind", report.kind).member("complete", report.complete);
  if (report.disturbed()) json.member("disturbed", true);
  text_if_any(json, "name", report.name);
  text_if_any(json, "started", report.started);
  figure(json, "duration_s", report.duration_s);
  text_if_any(json, "config_digest", report.config_digest);
  if (!report.content_digests.empty()) {
    json.key("content_digests").begin_object();
    for (const auto& [name, digest] : report.content_digests) json.member(name, digest);
    json.end();
  }
  if (!report.filters.empty()) json.member("filters", report.filters);
  if (report.shard) {
    json.key("shard").begin_object();
    json.member("index", report.shard->index).member("count", report.shard->count).end();
  }
  write_json(json.key("tool"), report.tool);
  write_json(json.key("device"), report.device);
  if (report.timing) write_json(json.key("timing"), *report.timing);
  json.key("results").begin_array();
  for (const Row& row : report.rows) write_json(json, row);
  json.end();
}

std::string row_to_json(const Row& row) {
  JsonWriter json(0);
  write_json(json, row);
  return json.take();
}

std::string report_to_json(const Report& report) {
  JsonWriter json;
  write_report_members(json.begin_object(), report);
  return json.end().take();
}

}  // namespace fp8bench
