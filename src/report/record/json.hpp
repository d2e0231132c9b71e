// Reports as JSON text. Readers throw InputError with the place and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "report/record/record.hpp"

namespace fp8bench {

std::string report_to_json(const Report& report);
// `source` names the text in messages.
Report report_from_json(std::string_view text, const std::string& source);
Report load_report(const std::filesystem::path& path);

// A report of any kind, read but not yet parsed.
struct SavedReport {
  std::string path;
  std::string text;
  std::string kind;  // "run", "check", "bringup", ...
};

// Refuses what has no "schema" and "kind", and a newer schema.
SavedReport read_saved_report(const std::filesystem::path& path);

}  // namespace fp8bench
