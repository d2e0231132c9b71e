// Which existing files an output may replace.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace fp8bench {

// Throws InputError if the file holds JSON other than a result of this `kind`: a config, say, or another
// command's report.
void require_replaceable(const std::filesystem::path& path, std::string_view kind);

// For a file that is one part of a larger job, such as "shard 2/8" or "the report of node gpu7". Otherwise,
// and where there is no such file, it is empty.
std::string part_held_by(const std::filesystem::path& path);

// The same for a report's text.
std::string part_held_in(std::string_view text);

}  // namespace fp8bench
