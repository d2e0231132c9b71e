// The reading half of json.hpp. Unknown keys are passed over, and a known one must have a possible value.
#include <fmt/format.h>

#include "core/errors.hpp"
#include "os/files.hpp"
#include "record/json.hpp"
#include "record/json_members.hpp"
#include "record/row_index.hpp"
#include "text/encoding.hpp"
#include "text/escape.hpp"

namespace fp8bench {
namespace {

using Event = Json::parse_event_t;

constexpr std::size_t kMaxReportBytes = std::size_t{4} << 30;
constexpr int kMaxDepth = 32;

FieldValue field_value(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  const auto is_whole = [](const Json& item) { return item.is_number_integer(); };
  if (!json.is_array() || !std::all_of(json.begin(), json.end(), is_whole)) return json.dump();
  std::vector<std::int64_t> numbers;
  for (const Json& item : json) numbers.push_back(item.get<std::int64_t>());
  return numbers;
}

}  // namespace

void refuse(std::string_view key, std::string_view cause) {
  throw InputError(fmt::format("\"{}\" {}", key, shortened(printable(cause), 200)));
}

Members::Members(const Json& object, std::string_view name) : object_(object) {
  if (!object.is_object()) refuse(name, "must be an object");
}

const Json* Members::find(const char* key) const {
  const auto found = object_.find(key);
  return found == object_.end() || found->is_null() ? nullptr : &*found;
}

void Members::require(std::initializer_list<const char*> keys) const {
  for (const char* key : keys) {
    if (find(key) == nullptr) refuse(key, "is missing");
  }
}

void read(const Json& json, const char* key, std::string& text) {
  if (!json.is_string()) refuse(key, "must be text");
  text = json.get_ref<const std::string&>();
}

void read(const Json& json, const char* key, bool& flag) {
  if (!json.is_boolean()) refuse(key, "must be true or false");
  flag = json.get<bool>();
}

void read(const Json& json, const char* key, double& number) {
  if (!json.is_number() || json.get<double>() < 0) refuse(key, "must be a number, 0 or more");
  number = json.get<double>();
}

void read(const Json& json, const char* key, CaseFields& fields) {
  if (!json.is_object()) refuse(key, "must be an object");
  fields.reserve(json.size());
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    if (!value.is_null()) fields.emplace_back(name, field_value(value));
  }
}

void read(const Json& json, const char* key, std::map<std::string, std::string>& texts) {
  if (!json.is_object()) refuse(key, "must be an object");
  for (const auto& [name, text] : json.get_ref<const Json::object_t&>()) read(text, key, texts[name]);
}

static void read(const Json& json, const char* key, Accuracy& accuracy) {
  const Members members(json, key);
  members.get("match", accuracy.match).get("arithmetic", accuracy.arithmetic);
  members.get("checked", accuracy.checked).get("mismatches", accuracy.mismatches);
  members.get("non_finite", accuracy.non_finite).get("bound_width", accuracy.bound_width);
  members.get("kernel_error", accuracy.kernel_error).get("quantization_error", accuracy.quantization_error);
  members.get("flushed_share", accuracy.flushed_share).get("saturated_share", accuracy.saturated_share);
}

static void read(const Json& json, const char* key, TimeUs& time) {
  const Members members(json, key);
  if (members.find("median") == nullptr) refuse(key, "has no \"median\"");
  members.get("median", time.median);
  time.low = time.high = time.median;
  members.get("low", time.low).get("high", time.high).get("samples", time.samples);
}

void read(const Json& json, const char* key, ToolInfo& tool) {
  const Members members(json, key);
  members.get("version", tool.version).get("commit", tool.commit);
  members.get("cuda", tool.cuda).get("cublaslt", tool.cublaslt);
}

static void read(const Json& json, const char* key, Ceilings& ceilings) {
  Members(json, key).get("fp8_tflops", ceilings.fp8_tflops).get("memory_gbps", ceilings.memory_gbps);
}

static void read(const Json& json, const char* key, DeviceInfo& device) {
  const Members members(json, key);
  if (members.find("name") == nullptr) refuse(key, "has no \"name\"");
  members.get("name", device.name).get("sm", device.sm).get("sm_count", device.sm_count);
  members.get("uuid", device.uuid).get("driver", device.driver);
  members.get("power_limit_w", device.power_limit_w).get("ceilings", device.ceilings);
}

static void read(const Json& json, const char* key, TimingMethod& timing) {
  const Members members(json, key);
  members.get("cache", timing.cache).get("mode", timing.mode);
  members.get("dependent_launch", timing.dependent_launch);
  members.get("min_samples", timing.min_samples).get("max_time_s", timing.max_time_s);
  // A report without these keys was measured without them.
  timing.cublaslt_search = timing.steady = false;
  members.get("cublaslt_search", timing.cublaslt_search).get("steady", timing.steady);
}

static void read(const Json& json, const char* key, Shard& shard) {
  Members(json, key).get("index", shard.index).get("count", shard.count);
  if (shard.index < 1 || shard.index > shard.count) refuse(key, "must have an index from 1 to its count");
}

namespace {

Row read_row(const Json& json) {
  const Members members(json, "results");
  members.require({"id", "kernel", "status"});
  Row row;
  members.get("id", row.id).get("case", row.fields).get("kernel", row.kernel).get("variant", row.variant);
  members.get("status", row.verdict.status).get("reason", row.verdict.reason);
  members.get("notes", row.verdict.notes).get("accuracy", row.verdict.accuracy);
  members.get("time_us", row.time_us).get("sm_clock_mhz", row.sm_clock_mhz);
  members.get("tflops", row.tflops).get("gbps", row.gbps).get("roofline_share", row.roofline_share);
  members.get("speedup", row.speedup).get("speedup_low", row.speedup_low);
  members.get("speedup_high", row.speedup_high).get("cache_resident", row.cache_resident);
  members.get("variant_alone", row.variant_alone).get("time_alone_us", row.time_alone_us);
  members.get("speedup_alone", row.speedup_alone).get("speedup_alone_low", row.speedup_alone_low);
  members.get("speedup_alone_high", row.speedup_alone_high).get("energy_uj", row.energy_uj);
  members.get("steady", row.steady).get("disturbed", row.disturbed);
  return row;
}

// Copying a tree recurses, so a deep one would overflow the stack.
void require_shallow(std::string_view text) {
  std::int64_t depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > kMaxDepth) {
      throw InputError(fmt::format("nested over {} deep", kMaxDepth));
    }
  }
}

// `visit`, if given, sees each part with the top-level key that it is under, and returns whether to keep it.
// It must keep no long list of objects, which the library would search again after each one.
Json parse(std::string_view text, const std::function<bool(int, Event, const std::string&, Json&)>& visit) {
  std::string section;
  const Json::parser_callback_t callback = [&](int depth, Event event, Json& part) {
    if (depth == 1 && event == Event::key) section = part.get<std::string>();
    return visit(depth, event, section, part);
  };
  try {
    return Json::parse(text.begin(), text.end(), visit ? callback : nullptr);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    const std::string cause = shortened(printable(message.substr(message.find("] ") + 2)), 200);
    throw InputError(fmt::format("not valid JSON, so damaged or not a report: {}", cause));
  }
}

// Reads no further than "schema" and "kind", which usually come first.
std::string checked_kind(std::string_view text) {
  struct SeenBoth {};
  Json header = Json::object();
  try {
    parse(text, [&](int depth, Event event, const std::string& section, Json& part) {
      const bool wanted = depth == 1 && (section == "schema" || section == "kind");
      if (wanted && event == Event::value) header[section] = part;
      if (header.size() == 2) throw SeenBoth();
      return wanted || (depth == 0 && event == Event::object_start);
    });
  } catch (const SeenBoth&) {
  }
  const Members members(header, "report");
  if (members.find("schema") == nullptr) throw InputError("not an fp8bench report: it has no \"schema\"");
  int schema = 0;
  members.get("schema", schema);
  if (schema > kReportSchema) {
    throw InputError(fmt::format("its schema {} is newer than this program's {}; use a newer fp8bench",
                                 schema, kReportSchema));
  }
  if (schema < 1) refuse("schema", "must be 1 or more");
  members.require({"kind"});
  std::string kind;
  members.get("kind", kind);
  return kind;
}

// Each row leaves the tree as soon as it is read, so memory holds no second copy of the report.
// The same goes for a comparison's changes, which are passed over unless `changes` is given.
Json parse_taking_rows(std::string_view text, std::vector<Row>& rows, std::vector<RowChange>* changes) {
  require_shallow(text);
  return parse(text, [&](int depth, Event event, const std::string& section, Json& part) {
    if (section == "comparison" && changes != nullptr) {
      if (depth != 3 || event != Event::object_end) return true;
      read(part, "changes", changes->emplace_back());
      return false;
    }
    if (section != "results") return event != Event::object_start || depth < 2 || section == "device";
    const bool whole = event == Event::object_end || event == Event::array_end || event == Event::value;
    if (depth != 2 || !whole) return true;
    try {
      rows.push_back(read_row(part));
    } catch (const InputError& error) {
      throw InputError(fmt::format("results[{}]: {}", rows.size(), error.what()));
    }
    return false;
  });
}

Report read_report(std::string_view text, std::optional<Comparison>* comparison) {
  Report report{.kind = checked_kind(text)};
  if (report.kind != "run" && report.kind != "check") {
    refuse("kind", fmt::format("is \"{}\", but a report of `run` or `check` is needed", report.kind));
  }
  std::vector<RowChange> changes;
  const Json json = parse_taking_rows(text, report.rows, comparison != nullptr ? &changes : nullptr);
  const Members members(json, "report");
  members.require({"complete", "device", "results"});
  if (!members.find("results")->is_array()) refuse("results", "must be a list");
  members.get("complete", report.complete).get("name", report.name).get("started", report.started);
  members.get("duration_s", report.duration_s).get("config_digest", report.config_digest);
  members.get("filters", report.filters).get("shard", report.shard).get("tool", report.tool);
  members.get("device", report.device).get("timing", report.timing);
  members.get("content_digests", report.content_digests);
  if (comparison != nullptr) {
    members.get("comparison", *comparison);
    if (*comparison) (*comparison)->changes = std::move(changes);
  }
  if (const Row* row = RowIndex(report.rows).first_repeated()) {
    refuse("results", fmt::format("holds {} on {} twice", row->kernel, row->id));
  }
  return report;
}

// PowerShell saves redirected output as UTF-16. A report in UTF-8 may be huge, and is not copied.
std::string report_text(const std::filesystem::path& path) {
  std::string text = read_file(path, kMaxReportBytes);
  if (text.substr(0, 4).find('\0') == std::string::npos) return text;
  return decode_text(text).value_or(text);
}

[[noreturn]] void rethrow_from(const std::string& source, const InputError& error) {
  throw InputError(fmt::format("{}: {}", source, error.what()));
}

}  // namespace

Json parse_json(std::string_view text) {
  require_shallow(text);
  return parse(text, nullptr);
}

Row row_from_json(std::string_view text) { return read_row(parse_json(text)); }

Report report_from_json(std::string_view text, const std::string& source,
                        std::optional<Comparison>* comparison) try {
  return read_report(text, comparison);
} catch (const InputError& error) {
  rethrow_from(source, error);
}

Report load_report(const std::filesystem::path& path) { return report_from_json(report_text(path), path); }

SavedReport read_saved_report(const std::filesystem::path& path) {
  SavedReport saved{path, report_text(path)};
  try {
    saved.kind = checked_kind(saved.text);
  } catch (const InputError& error) {
    rethrow_from(path, error);
  }
  return saved;
}

}  // namespace fp8bench
