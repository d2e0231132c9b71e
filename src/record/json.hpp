// Reports and rows as JSON text. Readers throw InputError with the place and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "gate/gate.hpp"
#include "record/json_writer.hpp"
#include "record/record.hpp"

namespace fp8bench {

inline constexpr int kReportSchema = 1;

// One line, without a line break.
std::string row_to_json(const Row& row);
Row row_from_json(std::string_view text);

std::string report_to_json(const Report& report);
// `source` names the text in messages. `comparison`, if given, receives that of a run with a baseline.
Report report_from_json(std::string_view text, const std::string& source,
                        std::optional<Comparison>* comparison = nullptr);
Report load_report(const std::filesystem::path& path);

// A report of any kind, read but not yet parsed.
struct SavedReport {
  std::string path;
  std::string text;
  std::string kind;  // "run", "check", "bringup", ...
};

// Refuses what has no "schema" and "kind", and a newer schema.
SavedReport read_saved_report(const std::filesystem::path& path);

// Parts for other documents. Each writes one value.
void write_json(JsonWriter& json, const CaseFields& fields);
void write_json(JsonWriter& json, const ToolInfo& tool);
void write_json(JsonWriter& json, const DeviceInfo& device);
// The members of a report or a comparison, into an open object.
void write_report_members(JsonWriter& json, const Report& report);
void write_comparison_members(JsonWriter& json, const Comparison& comparison);

}  // namespace fp8bench
